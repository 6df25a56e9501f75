"""Containers and commands, against the Docker SDK with nothing around it."""

import asyncio
import contextlib
from statistics import median

import docker

from bench.rig import following, seconds
from bench.table import Row
from tests.support.crew import module, ok
from tests.support.images import BUSYBOX


def bare_exec(api, container):
    command = api.exec_create(container, ["sh", "-c", "true"])
    api.exec_start(command)
    assert api.exec_inspect(command)["ExitCode"] == 0


def _bare_start(api):
    container = api.create_container(
        BUSYBOX, ["sleep", "600"], host_config=api.create_host_config(network_mode="none")
    )
    api.start(container)
    bare_exec(api, container)
    return container


async def _routed_session(rig):
    project = await rig.project()
    await project.put("/architecture", modules=[module("app")])
    return await project.session()


async def _handoff(rig):
    session = await _routed_session(rig)
    offer = await session.offer("infra")
    async with following(session) as until:

        async def hand_over():
            ok(await session.http.post(f"/handoffs/{offer['id']}/accept"))
            await until('"to_agent":"dev-lead"')

        taken_s = await seconds(hand_over())
    await session.until_done("infra")
    ok(await session.http.delete(session.project.path))
    return taken_s


async def start(rig):
    ours, bare = [], []
    with contextlib.closing(docker.from_env()) as client:
        async for _ in rig.rounds(32, quick=10):
            ours.append(await _handoff(rig))
            starting = asyncio.ensure_future(asyncio.to_thread(_bare_start, client.api))
            bare.append(await seconds(starting))
            client.api.remove_container(starting.result(), force=True)
    measure = "Infra's handoff accepted, to the Dev Lead offered"
    yield Row(
        measure, 1000 * median(ours[2:]), 1000 * median(bare[2:]), "ms", "create, start, exec", 1.4
    )


async def command(rig):
    session, ours, bare = await _routed_session(rig), [], []
    await session.start_container()
    container = (await session.project.container())["container_id"]

    async def propose():
        body = {"type": "terminal", "payload": {"command": "true"}}
        action = ok(await session.http.post(f"{session.path}/actions?wait_s=30", json=body))
        assert action["result"]["exit_code"] == 0

    with contextlib.closing(docker.from_env()) as client:
        async for _ in rig.rounds(125, quick=45):
            ours.append(await seconds(propose()))
            bare.append(await seconds(asyncio.to_thread(bare_exec, client.api, container)))
    ok(await session.http.delete(session.project.path))
    measure = "An auto-approved command, proposal to result"
    yield Row(measure, 1000 * median(ours[5:]), 1000 * median(bare[5:]), "ms", "an exec", 0.7)
