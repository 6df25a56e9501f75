"""The load: each job is one session, which a person takes to its end over HTTP."""

import asyncio
import contextlib
import math

from tests.chaos.person import InDoubt, Refused
from tests.chaos.script import MODULES, SIDES
from tests.support.waiting import eventually

MOST_HELP = 12
_LOOK_EVERY_S = 1


def matching(events, type, by=None, **payload):
    return [
        event
        for event in events
        if event["type"] == type
        and by in (None, event["actor"]["id"])
        and payload.items() <= event["payload"].items()
    ]


class Job:
    """The person does what the session's `progress` asks for, and nothing else."""

    kind: str
    files: list
    """What its branch holds in the end."""
    tasks: int
    entries = ""
    """How its entries in the ledger begin."""

    def __init__(self, person, number, project_id=None):
        self.person, self.number, self.project_id = person, number, project_id
        self.name, self.path = f"{self.kind} {number}", None
        self.read, self.streamed = [], []
        self.accepted = []
        """The texts of the messages and the follow-ups that were answered 202."""
        self.helped = []
        """Why the product gave up, each time that the person had to step in."""
        self.stopped_by = "It ran out of time."

    async def _until(self, type, count=1, **payload):
        await self._attend_until(lambda _: len(matching(self.read, type, **payload)) >= count)
        return matching(self.read, type, **payload)[count - 1]["payload"]

    async def _attend_until(self, holds):
        """`holds` is given the session, which is not newer than the log that has been read."""
        while True:
            session = await self.person.get(self.path)
            await self.person.read_on(self.path, self.read)
            if holds(session):
                return session
            await self._attend(session["progress"])
            await asyncio.sleep(_LOOK_EVERY_S)

    async def _attend(self, progress):
        match progress["need"] or {}:
            case {"kind": "handoff", "id": id}:
                await self.person.post(f"/handoffs/{id}/accept")
            case {"kind": "action", "id": id}:
                await self._approve(id)
            case {"kind": "retry" | "message"}:
                self._note_help(progress["detail"])
                with contextlib.suppress(InDoubt):
                    await self.person.post_once(f"{self.path}/continue")
            case {"kind": _}:
                raise Refused(f"It cannot go on: {progress}")

    def _note_help(self, why):
        self.helped.append(why)
        if len(self.helped) > MOST_HELP:
            raise Refused(f"Trying again does not help: {why}")

    async def _approve(self, action_id):
        try:
            await self.person.post(f"/actions/{action_id}/approve")
        except Refused as refused:
            if "not_pending" not in str(refused):
                raise

    async def _merge(self, pull_request_id):
        path = f"/pull-requests/{pull_request_id}"
        while (request := await self.person.get(path))["status"] != "merged":
            if request["status"] == "open":
                await self._try_to_merge(path, request["commit"])
            elif request["status"] == "blocked":
                await self._attend({"need": {"kind": "retry"}, "detail": request["detail"]})
            else:
                await self._attend((await self.person.get(self.path))["progress"])
            await asyncio.sleep(_LOOK_EVERY_S)

    async def _try_to_merge(self, path, commit):
        with contextlib.suppress(InDoubt):
            action = await self.person.post_once(f"{path}/merge", commit=commit)
            await self._approve(action["id"])
            ended = await self._until("action.ended", action_id=action["id"])
            if ended["status"] != "executed":
                self._note_help(str((await self.person.get(f"/actions/{action['id']}"))["result"]))

    async def _delivered(self, tasks):
        def is_delivered(session):
            merged = matching(self.read, "task.status", status="merged")
            done = {e["payload"]["task_id"] for e in merged if e["seq"] <= session["last_seq"]}
            return len(done) >= tasks and session["progress"]["state"] == "delivered"

        return await self._attend_until(is_delivered)


class Team(Job):
    """A project of its own, from its architecture to two merged pull requests."""

    kind, tasks = "team", len(SIDES)
    files = ("Dockerfile", *(f"{side}/done" for side in SIDES))

    async def open(self, cluster):
        """A project or session whose answer was lost is left empty, as a person would leave it."""
        project = await self.person.post(
            "/projects", name=self.name, repository=str(cluster.repository)
        )
        self.project_id, path = project["id"], f"/projects/{project['id']}"
        await self.person.ask("PUT", f"{path}/architecture", json={"modules": MODULES})
        self.path = f"/sessions/{(await self.person.post(f'{path}/sessions'))['id']}"

    async def finish(self):
        await self.person.post(f"{self.path}/architecture/confirm")
        await self._until("turn.started", kind="kickoff")
        await self._remark("Infra has the work.")
        await self._until("task.status")
        await self._remark("The plan is approved.")
        for kind in ("code", "infra"):
            await self._merge(
                (await self._until("pull_request.status", kind=kind))["pull_request_id"]
            )

    async def _remark(self, text):
        """A message whose answer was lost may have arrived, so each attempt has its own text."""
        response = None
        while response is None:
            text += " Again."
            message = {"agent": "creative", "text": text, "if_busy": "queue"}
            response = await self.person.attempt("POST", f"{self.path}/messages", json=message)
        if response.status_code != 202:
            raise Refused(f"A message was answered {response.status_code}: {response.text}")
        self.accepted.append(text)


class Direct(Job):
    """An unattended change and a follow-up, in a project that other sessions work in too."""

    kind, tasks = "direct", 2

    def __init__(self, person, number, project_id):
        super().__init__(person, number, project_id)
        self.entries = f"job{number}_"
        self.files = [f"{self.entries}{part}.txt" for part in "ab"]
        self.brief, self.wish = (f"Please write {file}" for file in self.files)

    async def open(self, cluster):
        wish = {"brief": self.brief, "route": "direct", "unattended": True}
        session = await self.person.post_once(f"/projects/{self.project_id}/sessions", **wish)
        self.path = f"/sessions/{session['id']}"

    async def finish(self):
        await self._delivered(1)
        while not matching(self.read, "session.continued", text=self.wish):
            with contextlib.suppress(InDoubt):
                await self.person.post_once(f"{self.path}/continue", text=self.wish)
            await self.person.read_on(self.path, self.read)
        self.accepted.append(self.wish)
        await self._delivered(2)


class OnARunner(Direct):
    kind = "runner"


class Issue(Direct):
    """From a label on the forge, through a review there, to the merge."""

    kind = "issue"

    def __init__(self, person, number, project_id, repository):
        super().__init__(person, number, project_id)
        self.repository, self.issue = repository, None

    async def open(self, cluster):
        self.issue = await self.repository.open_issue(self.name, self.brief)
        await self.repository.label(self.issue)
        found = await eventually(self.sessions, "the issue's session", math.inf)
        self.path = f"/sessions/{found[0]['id']}"

    async def sessions(self):
        page = await self.person.get(f"/projects/{self.project_id}/sessions", limit=1000)
        return [each for each in page["items"] if (each["issue"] or {}).get("number") == self.issue]

    async def pulls(self, session):
        return [pull for pull in await self.repository.pulls() if pull.branch == session["branch"]]

    async def finish(self):
        session = await self._delivered(1)
        if not (pulls := await self.pulls(session)):
            raise Refused("It is delivered, and the forge has no pull request.")
        await self.repository.review(pulls[0].number, self.wish)
        await self._delivered(2)
        await self._merge(session["pull_request_id"])
