"""Starts the step that a task has reached: an action of the server's, or its agent's turn.

setup → base → work → commit → gate → line → sync → regate → integrate

The session's branch is merged into the task's and gated there, so what finally moves the session's
branch is a fast-forward to a commit that has passed. A task that resolves a pull request's conflict
has `catch_up` after `base`, and its agent works only if that leaves something to resolve.
"""

from collections.abc import Collection

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Proposal
from crewdock_api.artifacts.architecture import confirmed_modules
from crewdock_api.delivery import tasks
from crewdock_api.record.tables import AgentRow, PlanRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Tx, view
from crewdock_api.sessions.service import activate
from crewdock_api.turns import lifecycle
from crewdock_contracts import flow
from crewdock_contracts.actions import GitCommit, GitMerge, RunGate, RunSetup
from crewdock_contracts.base import Input
from crewdock_contracts.evidence import Suite
from crewdock_contracts.policy import ActionType

NEED_THE_CONTAINER = ("setup", "base", "work", "gate", "regate")


async def start(tx: Tx, session: SessionRow, plan: PlanRow, task: TaskRow) -> None:
    if task.step == "work":
        return await _give_to_agent(tx, session, task)
    proposal = Proposal(session, *await _action(tx, session, plan, task), task_id=task.id)
    task.under_way = proposal.id  # It may end at once, inside `propose`.
    action = await pipeline.propose(tx, proposal)
    if action.status == "pending":
        task.under_way = action.id
        tasks.show(tx, task, task.status, f"Waits for approval: {action.summary}")
    return None


async def _give_to_agent(tx: Tx, session: SessionRow, task: TaskRow) -> None:
    if await tx.find(AgentRow, (session.id, task.agent)) is None:
        await activate(tx, session, task.agent, flow.DEV_LEAD)
    given = lifecycle.new_input(
        session.id,
        task.agent,
        "correction" if task.instruction else "kickoff",
        task.instruction or "",
    )
    given.thread, given.task_id, task.under_way = task.thread, task.id, given.id
    await lifecycle.submit(tx, given)


async def _action(
    tx: Tx, session: SessionRow, plan: PlanRow, task: TaskRow
) -> tuple[ActionType, Input]:
    own = await _suites(tx, [task.module])
    if task.step == "setup":
        return "run_setup", RunSetup(branch=task.branch, start_from=session.branch, suites=own)
    if task.step == "commit":
        message = f"{task.title}\n\n{task.summary or ''}".strip()
        return "git_commit", GitCommit(branch=task.branch, message=message)
    assert task.base is not None
    assert plan.head is not None
    if task.step == "base":
        return "run_gate", RunGate(commit=task.catch_up_with or task.base, suites=own)
    if task.step == "catch_up":
        assert task.catch_up_with is not None
        return "git_merge", GitMerge(
            commit=task.catch_up_with, into=task.branch, message=task.title
        )
    assert task.commit is not None
    if task.step == "gate":
        since = task.catch_up_with or task.base
        return "run_gate", RunGate(commit=task.commit, base=since, suites=own)
    if task.step == "sync":
        message = f"Merge the session's branch into: {task.title}"
        return "git_merge", GitMerge(commit=plan.head, into=task.branch, message=message)
    if task.step == "regate":
        merged = [t.module for t in await tasks.of_session(tx, session.id) if t.status == "merged"]
        suites = await _suites(tx, [*merged, task.module])
        began = task.catch_up_with or plan.base
        return "run_gate", RunGate(commit=task.commit, base=began, suites=suites)
    return "git_merge", GitMerge(commit=task.commit, into=session.branch, message=task.title)


async def _suites(tx: Tx, names: Collection[str]) -> list[Suite]:
    """Read anew for each step, so that a mended command counts when a task is retried."""
    modules = await confirmed_modules(tx, tx.project.id)
    return [
        view(Suite, modules[name], module=name) if name in modules else Suite(module=name)
        for name in dict.fromkeys(names)
    ]
