"""Whole direct jobs, from the brief to the pull request. Each starts from a new commit."""

import asyncio
import contextlib
import shutil
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median

import docker

from bench.rig import following, peer_running, scratch, seconds, timed_by
from bench.sandbox import bare_exec
from bench.table import Row
from bench.workload import JOB, PAGE, SHOP, SMALL_JOB
from tests.support.crew import git, make_repository, module, ok
from tests.support.images import PYTHON
from tests.support.waiting import eventually

FILES = 30_000


@contextlib.asynccontextmanager
async def _shop(rig, files):
    with scratch() as folder:
        repository = await asyncio.to_thread(make_repository, folder / "shop", files)
        git(repository, "gc", "--quiet")
        project = await rig.project(repository=str(repository), mode="container")
        shop = module("shop", PYTHON, test_command="sh test.sh")
        await project.put("/architecture", modules=[shop])
        yield project, repository
        ok(await project.http.delete(project.path))


async def _job(rig, project, repository, brief):
    """Its seconds, and its events."""
    (repository / "NEWS").write_text(str(datetime.now(UTC)))
    git(repository, "add", "NEWS")
    git(repository, "commit", "--message=News")
    began = datetime.now(UTC)
    session = await project.session(brief=brief, route="direct", unattended=True)
    async with following(session) as until:
        delivered = await until('"type":"pull_request.', '"status":"blocked"')
    [task] = await session.items("/tasks")
    assert task["status"] == "merged", task
    await eventually(lambda: _is_at_rest(rig, project), "the job's sandboxes to be removed")
    return (_time_of(delivered) - began).total_seconds(), await session.events()


async def _is_at_rest(rig, project):
    """So that clearing up after one side does not slow the other."""
    with contextlib.closing(docker.from_env()) as client:
        labelled = {"label": f"dev.crewdock.project={project.id}"}
        if client.api.containers(all=True, filters=labelled):
            return False
    before_s = await _brokers_cpu_s(rig)
    await asyncio.sleep(1)
    return await _brokers_cpu_s(rig) - before_s < 0.1


async def _brokers_cpu_s(rig):
    return await rig.stack.broker.metric("process_cpu_seconds_total")


def _time_of(event):
    return datetime.fromisoformat(event["at"])


def _steps_s(events):
    times = [_time_of(event) for event in events if event["type"] == "tool.call"]
    return [(later - earlier).total_seconds() for earlier, later in pairwise(times)][1:]


async def _execs_s(client, container):
    return [await seconds(asyncio.to_thread(bare_exec, client.api, container)) for _ in range(15)]


async def job(rig):
    ours, theirs, steps, execs = [], [], [], []
    async with _shop(rig, SHOP) as (project, repository), contextlib.AsyncExitStack() as held:
        mini = rig.peer and held.enter_context(peer_running("mini", rig.stack.model_url, PYTHON))
        client = held.enter_context(contextlib.closing(docker.from_env()))
        bare = client.containers.run(PYTHON, ["sleep", "900"], detach=True, network_mode="none")
        held.callback(bare.remove, force=True)
        async for number in rig.rounds(12, quick=5):
            taken_s, events = await _job(rig, project, repository, JOB)
            ours.append(taken_s)
            steps.append(median(_steps_s(events)))
            execs.append(median(await _execs_s(client, bare.id)))
            copy = shutil.copytree(repository, repository.with_name(f"copy-{number}"))
            theirs.append(await timed_by(mini, JOB, str(copy)))
    ours, theirs, step, one_exec = (median(each[1:]) for each in (ours, theirs, steps, execs))
    yield Row("A direct job of 30 commands, brief to result", ours, theirs, "s", "mini-swe-agent")
    measure = "A dev agent's whole step with one command"
    yield Row(measure, 1000 * step, 1000 * one_exec, "ms", "an exec", 1.1)


async def large(rig):
    files = {f"lib/{n % 50}/{n % 1500}/{n}.txt": f"{n}\n{PAGE}" for n in range(FILES - len(SHOP))}
    ours, bare, cpu = [], [], []
    async with _shop(rig, SHOP | files) as (project, repository):
        async for number in rig.rounds(6, quick=3):
            before_s = await _brokers_cpu_s(rig)
            ours.append((await _job(rig, project, repository, SMALL_JOB))[0])
            cpu.append(await _brokers_cpu_s(rig) - before_s)
            adding = ("worktree", "add", "--detach", repository.with_name(f"worktree-{number}"))
            bare.append(await seconds(asyncio.to_thread(git, repository, *adding)))
    measure = f"A one-file job among {FILES:,} files"
    against = median(bare[1:]), "s", "`git worktree add`"
    yield Row(measure, median(ours[1:]), *against, 3)
    yield Row("The first such job", ours[0], *against, None)
    yield Row("The broker's CPU for one, with clearing up", median(cpu[1:]), *against, None)
