"""Turns that wait for a decision, with a scripted model."""

import asyncio

import pytest

from tests.support.crew import refusal
from tests.support.model import Reply
from tests.support.talk import (
    DONE,
    FILES,
    MODULES,
    PLAN,
    READ,
    assert_settled,
    column,
    dev_session,
    run,
    say,
)
from tests.support.waiting import eventually


@pytest.fixture
async def suspended(crew):
    crew.model.script("dev-lead", Reply(calls=[PLAN, READ]))
    session = await crew.session(files=FILES, modules=MODULES)
    await session.accept("dev-lead")
    await session.until("agent.status", status="awaiting_approval")
    return session


async def test_a_suspended_turn_holds_no_engine_and_goes_on_once_approved(crew, suspended):
    async def engine_is_free():
        return await crew.stack.engine.metric("crewdock_live_turns") == 0

    await eventually(engine_is_free)
    assert refusal(await suspended.send("dev-lead")) == (409, "awaiting_approval")

    await suspended.approve(await suspended.pending("propose_execution_plan"))
    await suspended.until_done("dev-lead")

    plan, read = await column(suspended, "tool.result", "content", "dev-lead")
    assert "approved" in plan
    assert read == FILES["README.md"]
    statuses = await column(suspended, "agent.status", "status", "dev-lead")
    assert statuses == ["working", "awaiting_approval", "working", "idle"]


async def test_a_rejection_reaches_the_model_with_its_reason(crew, suspended):
    await suspended.reject(await suspended.pending("propose_execution_plan"), reason="Too big.")
    await suspended.until_done("dev-lead")

    assert "Too big." in crew.model.requests[1].last_results[0].text
    assert await column(suspended, "tool.result", "status") == ["rejected", "ok"]


async def test_a_decision_after_stop_is_read_with_the_next_message(crew, suspended):
    await suspended.stop("dev-lead")
    await suspended.reject(await suspended.pending("propose_execution_plan"), reason="Too big.")

    await say(suspended, "Well?", "dev-lead")

    assert "Too big." in crew.model.requests[1].user_texts[-2]
    assert await column(suspended, "turn.started", "kind") == ["kickoff", "message"]
    await assert_settled(suspended, "dev-lead")


async def test_a_pending_action_of_a_closed_session_can_still_be_decided(crew, suspended):
    action = await suspended.pending("propose_execution_plan")
    await suspended.close()

    assert (await suspended.reject(action))["status"] == "rejected"

    await assert_settled(suspended, "dev-lead")
    assert len(crew.model.requests) == 1


async def test_a_command_that_waited_when_its_session_closed_runs_once_approved(crew):
    crew.model.script("dev-calc", run("echo late"))
    session = await dev_session(crew)
    await session.project.put("/permissions", ask=["Terminal(echo)"])
    await session.plan(("Subtract", "calc"))
    action = await session.pending("terminal")
    await session.close()

    await session.approve(action)

    assert (await session.ended(action))["result"]["output"].endswith("late\n")


async def test_a_dev_agent_waits_for_one_command_and_is_denied_another(crew):
    crew.model.script("dev-calc", Reply(calls=[run("echo asked"), run("rm calc.sh")]), DONE)
    session = await dev_session(crew)
    await session.project.put("/permissions", ask=["Terminal(echo)"], deny=["Terminal(rm)"])
    await session.plan(("Subtract", "calc"))
    await session.until("agent.status", "dev-calc", status="awaiting_approval")

    await session.approve(await session.pending("terminal"))
    await session.until_done("dev-calc")

    assert crew.model.requests[1].last_results[0].text == "Exit code 0.\nasked\n"
    assert await column(session, "tool.result", "status") == ["ok", "denied", "ok"]


@pytest.mark.parametrize("decide", ["approve", "reject"])
async def test_a_decision_that_lands_just_as_the_turn_suspends_wakes_it_once(
    bare_crew, start_engine, decide
):
    bus = await start_engine()
    bare_crew.model.script("dev-lead", PLAN)
    session = await bare_crew.session(files=FILES, modules=MODULES)
    trap = bus.trap(session, 3, deadly=False)  # The briefing, the proposal, then the suspension.
    await session.accept("dev-lead")
    await asyncio.wait_for(trap.sprung.wait(), 60)

    await getattr(session, decide)(await session.pending("propose_execution_plan"))
    trap.opened.set()
    await session.until_done("dev-lead")

    assert len(bare_crew.model.requests) == {"approve": 1, "reject": 2}[decide]
    assert await column(session, "agent.status", "status", "dev-lead") == ["working", "idle"]
    await assert_settled(session, "dev-lead")
