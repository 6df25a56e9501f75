"""The two promises that are given in seconds. Each figure is the worst of its tries."""

import asyncio
import contextlib

import docker

from bench.rig import seconds
from bench.table import Row
from bench.workload import WAIT
from tests.support.crew import module, ok
from tests.support.waiting import eventually


async def _stop_a_command(project):
    session = await project.session()
    await session.plan(("Sleep", "app"))
    await session.until("action.proposed", action_type="terminal")

    async def sleepers():
        return await asyncio.to_thread(_processes, project, "sleep 600")

    async def all_gone():
        return not await sleepers()

    async def stop():
        await session.stop("dev-app")
        await session.until("agent.status", "dev-app", status="idle")
        await eventually(all_gone, "the command's processes to end")

    await eventually(sleepers, "the command to run")
    taken_s = await seconds(stop())
    await session.close()
    return taken_s


def _processes(project, command):
    """In any of the project's containers."""
    found = []
    with contextlib.closing(docker.from_env()) as client:
        for each in client.api.containers(filters={"label": f"dev.crewdock.project={project.id}"}):
            with contextlib.suppress(docker.errors.APIError):
                found += client.api.top(each)["Processes"] or []
    return [row for row in found if row[-1] == command]


async def stop(rig):
    project = await rig.project()
    await project.put("/architecture", modules=[module("app")])
    await (await project.session()).start_container()
    worst_s = max([await _stop_a_command(project) async for _ in rig.rounds(10, quick=3)])
    ok(await project.http.delete(project.path))
    yield Row(
        "Stop, to a command's processes gone and the agent idle", worst_s, 2, "s", "the limit"
    )


async def _take_over(project, dying, survivor):
    async def holds(engine):
        return await engine.metric("crewdock_live_turns")

    async def kill():
        await dying.kill()
        await eventually(lambda: holds(survivor), "the other engine to go on")

    session = await project.session()
    ok(await session.send("architect", WAIT))
    await eventually(lambda: holds(dying), "the turn to start")
    await survivor.start()
    taken_s = await seconds(kill())
    await session.close()
    return taken_s


async def takeover(rig):
    project, first = await rig.project(), rig.stack.engine
    second = await rig.stack.add("engine")
    await second.terminate()
    pairs = [(first, second), (second, first)] * 2
    worst_s = max([await _take_over(project, *pairs[n]) async for n in rig.rounds(len(pairs))])
    yield Row("An engine killed, to its turn going on in another", worst_s, 5, "s", "the limit")
