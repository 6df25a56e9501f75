"""Things that happen at the worst moment. The model is scripted, and so is Docker."""

import asyncio

import pytest

from crewdock_api.projects import repository
from crewdock_api.projects.facts import ImportOwed
from crewdock_api.record.tables import ProjectRow
from crewdock_contracts import subjects
from crewdock_contracts.errors import Refusal
from tests.support.crew import module
from tests.support.model import Call
from tests.support.work import (
    APP,
    DONE,
    FILES,
    clone,
    merge,
    pull_request,
    ready,
    task_when,
    writes,
)


async def test_an_action_whose_message_the_broker_refuses_fails_with_the_reason(crew):
    session = await ready(crew)

    async def refuse(order, handler):
        raise Refusal("invalid", "It knows no such effect.")

    with crew.stack.exchange.intercepting(subjects.EXECUTE, refuse):
        action = await session.do("container_stop")

    assert action["status"] == "failed"
    assert action["result"]["error"] == "The broker refused it. It knows no such effect."
    assert (await session.do("container_stop"))["status"] == "executed"


@pytest.mark.parametrize("branch_has_moved", [False, True])
async def test_work_that_is_being_merged_as_its_session_closes_reaches_the_default_branch(
    crew, tmp_path, branch_has_moved
):
    session, merges = await ready(crew), set()
    reached, go_on = asyncio.Event(), asyncio.Event()

    async def hold(message, handler):
        if message.action_id in merges:
            reached.set()
            await go_on.wait()
        return await handler(message)

    async def note_merges(order, handler):
        if order.effect.kind == "merge":
            merges.add(order.action_id)
        return await (handler(order) if branch_has_moved else hold(order, handler))

    crew.model.script("dev-app", writes({"a.txt": "a"}))
    with (
        crew.stack.exchange.intercepting(subjects.EXECUTE, note_merges),
        crew.stack.exchange.intercepting(subjects.REPORT_OUTCOME, hold),
    ):
        [task_id] = await session.plan(("Add a", "app"))
        await reached.wait()
        await session.close()
        go_on.set()

    await task_when(session, task_id, "merged")
    assert (await merge(session, await pull_request(session)))["status"] == "merged"
    assert (await clone(crew, session.project, tmp_path / "clone") / "a.txt").read_text() == "a"


async def test_a_gate_waits_for_the_grant_that_a_replaced_container_had(crew):
    with crew.stack.sandboxes.stalled_pull() as (image, pulled):
        session = await ready(crew, modules=[APP, module("other", image)])
        await session.do("container_network", network="egress")
        crew.model.script("dev-app", Call("write_file", {"path": "a.txt", "content": "a"}))
        held = crew.model.hold("dev-app", DONE)
        await session.plan(("Add a", "app"))
        await held.reached.wait()
        gates = await session.events("action.proposed", action_type="run_gate")

        await session.approve(await session.propose("container_start", image=image))
        held.release()
        await session.until("dev.blocked_by_container")
        pulled.set()

    await session.until("dev.blocked_by_network")
    assert (await session.project.container())["network"] == "none"
    assert await session.events("action.proposed", action_type="run_gate") == gates

    await session.approve(await session.pending("container_network"))
    await pull_request(session)
    assert crew.stack.sandboxes.of(session.project.id)["gate-1"].reach.everything


async def test_no_second_import_starts_beside_a_slow_one(crew):
    session, api = await crew.session(files=FILES, modules=[APP]), crew.stack.api.inside
    asked, reached, go_on = [], asyncio.Event(), asyncio.Event()

    async def slowly(about, handler):
        asked.append(about)
        reached.set()
        await go_on.wait()
        return await handler(about)

    with crew.stack.exchange.intercepting(subjects.ENSURE_REPOSITORY, slowly):
        await session.accept("infra")
        await reached.wait()
        for _ in range(3):
            await repository.ensure_owed(api)
        in_need = asyncio.create_task(repository.imported(api, session.project.id))
        await session.until("tool.result", "infra")  # It looks at the repository next.
        async with api.read() as reader:
            as_a_sweep_saw_it = ImportOwed(await reader.get(ProjectRow, session.project.id))
        go_on.set()
        assert (await in_need).imported
        await session.until_done("infra")
        await repository.import_once(api, as_a_sweep_saw_it)

    assert len(asked) == len(await session.events("repository.ready")) == 1
