"""Keeps jobs going while something disturbs the cluster, and then judges what is left."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from functools import partial
from traceback import format_exc

from tests.chaos import remains
from tests.chaos.checks import violations
from tests.chaos.jobs import Direct, Issue, OnARunner, Team
from tests.chaos.person import Person, Refused
from tests.chaos.script import FILES, PLAIN, WITH_A_SERVICE
from tests.support.triggers import TRIGGERS, OffTheLoop, next_second
from tests.support.waiting import eventually

FINISH_S = 240
"""How long the jobs that are under way may take once the last fault is healed."""
MOVING_EVENTS = 20
STILL_S = 120
CLEAR_S = 60
JUDGE_S = 600


@dataclass
class Trial:
    cluster: object
    tell: object = lambda line: None
    jobs: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    remains: list = field(default_factory=list)
    violations: list = field(default_factory=list)
    events_under_faults: int = 0

    async def run(self, disturbance, load):
        """`load` names a kind of job for each person, who starts another whenever one ends.

        They stop once the awaitable `disturbance` is over. It gives the faults that it made.
        """
        stack = self.cluster.stack
        async with contextlib.AsyncExitStack() as self._opened:
            self._clients = [
                await self._opened.enter_async_context(stack.client(stack.token, api.url))
                for api in stack.of("api")
            ]
            self._person, self._followers, self._calm = Person(self._clients), {}, False
            self._opened.callback(lambda: [task.cancel() for task in self._followers.values()])
            makers = {kind: await getattr(self, f"_for_{kind}")() for kind in dict.fromkeys(load)}
            await self._work_through(disturbance, [makers[kind] for kind in load])
            async with asyncio.timeout(JUDGE_S):
                await self._judge()
        return self

    async def until_moving(self):
        """Until the sessions have logged more, as they must once the faults so far are healed."""
        enough = self._events() + MOVING_EVENTS
        try:
            await eventually(lambda: self._events() >= enough, deadline_s=STILL_S)
        except AssertionError:
            self.violations.append(f"The sessions hardly moved for {STILL_S} s.")
            self.tell(self.violations[-1])

    def _events(self):
        return sum(max(len(job.read), len(job.streamed)) for job in self.jobs)

    async def _for_team(self):
        return Team

    async def _for_direct(self):
        repository = str(self.cluster.repository)
        project_id = await self._project(WITH_A_SERVICE, "egress", repository=repository)
        return partial(Direct, project_id=project_id)

    async def _for_runner(self):
        project_id = await self._project(PLAIN, mode="runner")
        token = (await self._person.post(f"/projects/{project_id}/runner-token"))["token"]
        runner = self.cluster.new_runner(token)
        self._opened.push_async_callback(runner.kill)
        await runner.start()
        await eventually(lambda: "Connected" in runner.log(), "the runner")
        return partial(OnARunner, project_id=project_id)

    async def _for_issue(self):
        repository = OffTheLoop(await asyncio.to_thread(self.cluster.forge.new_repository, FILES))
        project_id = await self._project(PLAIN, forge=repository.forge, triggers=TRIGGERS)
        await next_second()
        return partial(Issue, project_id=project_id, repository=repository)

    async def _project(self, module, network="none", **settings):
        project_id = (await self._person.post("/projects", name="Shared", **settings))["id"]
        architecture = {"modules": [module], "network": network}
        await self._person.ask("PUT", f"/projects/{project_id}/architecture", json=architecture)
        return project_id

    async def _work_through(self, disturbance, makers):
        async with asyncio.TaskGroup() as group:
            people = [group.create_task(self._keep_working(make)) for make in makers]
            self.faults = await disturbance or []
            self._calm, self.events_under_faults = True, self._events()
            for late in (await asyncio.wait(people, timeout=FINISH_S))[1]:
                late.cancel()

    async def _keep_working(self, make):
        while not self._calm:
            first = len(self.jobs) % len(self._clients)
            clients = self._clients[first:] + self._clients[:first]
            self.jobs.append(job := make(Person(clients), len(self.jobs) + 1))
            try:
                await job.open(self.cluster)
                following = Person(clients).follow(job.path, job.streamed)
                self._followers[job] = asyncio.create_task(following)
                await job.finish()
                job.stopped_by = None
            except Exception as error:  # The other jobs are still worth judging.
                job.stopped_by = str(error) if isinstance(error, Refused) else format_exc()
                await asyncio.sleep(1)
            self.tell(f"{job.name}: {job.stopped_by or 'finished'}")

    async def _judge(self):
        cluster, struck = self.cluster, {fault.target for fault in self.faults}
        self.violations += await _lasting(partial(remains.left_by_finished_work, cluster))
        for job in self.jobs:
            if job.path is None:
                self.violations.append(f"the_job_finished: {job.name}: {job.stopped_by}")
                continue
            self.remains.append(left := await self._at_rest(job, struck))
            self.violations += violations(left)
        self.violations += [f"a history was refused: {r.complaint}" for r in cluster.model.refusals]
        self.violations += [
            f"{name} exited by itself"
            for name, target in cluster.targets.items()
            if not getattr(target, "alive", True)
        ]
        await self._delete_projects()
        self.violations += await _lasting(partial(remains.left_by_deleted_projects, cluster))

    async def _at_rest(self, job, struck):
        """What is told to the forge after a merge adds to the log while it is read."""

        async def settled():
            session = await job.person.get(job.path)
            actions = (await job.person.get(f"{job.path}/actions", status="executing"))["items"]
            if session["busy"] or actions or len(job.streamed) < session["last_seq"]:
                return None
            left = await remains.remains_of(self.cluster, job, struck)
            return len(left.log) == session["last_seq"] == len(job.streamed) and left

        try:
            return await eventually(settled, deadline_s=5 if job.stopped_by else 90)
        except AssertionError:  # What has not come by now is left for the checks to name.
            return await remains.remains_of(self.cluster, job, struck)
        finally:
            self._followers[job].cancel()

    async def _delete_projects(self):
        for project in (await self._person.get("/projects", limit=1000))["items"]:
            await self._person.ask("DELETE", f"/projects/{project['id']}", ["not_found"])


async def _lasting(left):
    with contextlib.suppress(AssertionError):
        await eventually(lambda: asyncio.to_thread(lambda: not left()), deadline_s=CLEAR_S)
    return [f"nothing_is_left_behind: {each}" for each in await asyncio.to_thread(left)]
