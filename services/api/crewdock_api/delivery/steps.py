"""Starts the step that a task has reached: an action of the server's, or its agent's turn."""

from typing import Any

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.delivery import gating, kinds
from crewdock_api.delivery.commit_messages import message_of
from crewdock_api.delivery.machines.task import only_carries_on
from crewdock_api.record.tables import ActionRow, AgentRow, PlanRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions.service import activate
from crewdock_api.turns import lifecycle, stopping
from crewdock_contracts.actions import GitCommit, GitMerge, RunGate, RunSetup
from crewdock_contracts.base import Input
from crewdock_contracts.events import TurnKind
from crewdock_contracts.flow import DEV_LEAD, REVIEWER


async def start(tx: Tx, task: TaskRow) -> ActionRow | None:
    """Gives the action, if a person has to decide on it first."""
    session = await tx.get(SessionRow, task.session_id)
    if task.step in ("work", "review"):
        await _give_to_agent(tx, session, task)
        return None
    proposal = Proposal(session, *await _action(tx, session, task), task_id=task.id)
    task.under_way = proposal.id  # It may end at once, inside `propose`.
    action = await pipeline.propose(tx, proposal)
    if action.status != "pending":
        return None
    task.under_way = action.id
    return action


async def abort(tx: Tx, task: TaskRow, under_way: str) -> None:
    action = await tx.find(ActionRow, under_way)
    if action and action.status == "executing":
        await pipeline.cancel(tx, action)
    if (await tx.get(SessionRow, task.session_id)).status == "closed":
        return  # Closing ends every turn, and says why.
    for waiting in await lifecycle.queue_of(tx, task.session_id, _agent_at(task)):
        if waiting.task_id == task.id:
            await tx.delete(waiting)
    turn = await lifecycle.live_turn(tx, task.session_id, _agent_at(task))
    if turn and turn.task_id == task.id:
        await stopping.halt(tx, turn)


def _agent_at(task: TaskRow) -> str:
    return REVIEWER if task.step == "review" else task.agent


async def _give_to_agent(tx: Tx, session: SessionRow, task: TaskRow) -> None:
    agent, thread, told = _agent_at(task), task.thread, task.instruction or ""
    giver = DEV_LEAD if session.route == "team" else None
    if agent == REVIEWER:  # In a thread of its own, so that it has not heard the author's case.
        thread, told, giver = f"review-{task.id}", "", task.agent
    if await tx.find(AgentRow, (session.id, agent)) is None:
        await activate(tx, session, agent, giver)
    kind: TurnKind = "message" if only_carries_on(told) else "correction" if told else "kickoff"
    given = lifecycle.new_input(session.id, agent, kind, told)
    given.thread, given.task_id, task.under_way = thread, task.id, given.id
    await lifecycle.submit(tx, given)


async def _action(tx: Tx, session: SessionRow, task: TaskRow) -> tuple[Kind[Any], Input]:
    plan, own = await tx.get(PlanRow, session.id), await gating.suites(tx, session, [task.module])
    if task.step == "permit":
        return kinds.permit_for(tx.project, task.module, own[0].environment)
    if task.step == "setup":
        return kinds.Setup(), RunSetup(branch=task.branch, start_from=session.branch, suites=own)
    if task.step == "commit":
        message = message_of(task.commit_subject or task.title, task.summary or "")
        return kinds.Commit(), GitCommit(branch=task.branch, message=message)
    assert task.base is not None
    assert plan.head is not None
    if task.step == "base":
        return kinds.Gate(), RunGate(commit=task.catch_up_with or task.base, suites=own)
    if task.step == "catch_up":
        assert task.catch_up_with is not None
        incoming = task.takes_in or task.catch_up_with
        return kinds.Merge(), GitMerge(commit=incoming, into=task.branch, message=task.title)
    assert task.commit is not None
    if task.step == "gate":
        return kinds.Gate(), await gating.gate_of(tx, session, task)
    if task.step == "sync":
        message = f"Merge the session's branch into: {task.title}"
        return kinds.Merge(), GitMerge(commit=plan.head, into=task.branch, message=message)
    if task.step == "regate":
        return kinds.Gate(), await gating.gate_as_merged(tx, session, task)
    return kinds.Merge(), GitMerge(commit=task.commit, into=session.branch, message=task.title)
