"""A task's state. Its `step` says what comes next, and its `status` is what people see."""

from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.actions import dispatch
from crewdock_api.projects import brokers
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import ActionRow, SessionRow, TaskRow, TaskStep
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts import flow
from crewdock_contracts.actions import PlannedTask
from crewdock_contracts.events import TaskChanged, TaskStatus
from crewdock_contracts.evidence import Evidence
from crewdock_contracts.limits import CORRECTIONS
from crewdock_contracts.queries import Discard
from crewdock_contracts.subjects import DISCARD

ACTIVE = ("preparing", "working", "gating")
FINISHED = ("merged", "cancelled")
MERGING = ("sync", "regate", "integrate")
"""One task of a session at a time is in these steps."""

_STATUS: dict[TaskStep, TaskStatus] = {
    "setup": "preparing",
    "base": "preparing",
    "catch_up": "preparing",
    "work": "working",
}


async def of_session(reader: Reader, session_id: str) -> Sequence[TaskRow]:
    return await reader.all(
        sa.select(TaskRow).filter_by(session_id=session_id).order_by("position")
    )


def add(tx: Tx, session_id: str, planned: PlannedTask, position: int) -> TaskRow:
    task_id = new_id("tsk")
    task = TaskRow(
        id=task_id,
        project_id=tx.project.id,
        session_id=session_id,
        position=position,
        title=planned.title,
        description=planned.description,
        module=planned.module,
        agent=flow.dev_agent(planned.module),
        thread=task_id,
        depends_on=[],
        step="setup",
        waived=[],
        corrections=0,
        evidence=Evidence(),
    )
    show(tx, tx.add(task), "queued")
    return task


def show(tx: Tx, task: TaskRow, status: TaskStatus, detail: str | None = None) -> bool:
    """True when that is news."""
    if (task.status, task.detail) == (status, detail):
        return False
    task.status, task.detail = status, detail
    tx.log(task.session_id, view(TaskChanged, task, task_id=task.id), thread=task.thread)
    return True


def go_to(tx: Tx, task: TaskRow, step: TaskStep) -> None:
    task.step, task.under_way, task.step_if_waived = step, None, None
    show(tx, task, _STATUS.get(step, "gating"))


def block(tx: Tx, task: TaskRow, why: str, *, if_waived: TaskStep | None = None) -> None:
    """It gives up its agent, and its place in the line for the session's branch."""
    task.step = "line" if task.step in MERGING else task.step
    task.under_way, task.step_if_waived = None, if_waived
    show(tx, task, "blocked", why)


def correct(
    tx: Tx, task: TaskRow, text: str, why: str, *, if_waived: TaskStep | None = None
) -> None:
    task.instruction = text
    if task.corrections < CORRECTIONS:
        task.corrections += 1
        return go_to(tx, task, "work")
    task.step = "work"
    return block(tx, task, f"After {CORRECTIONS} corrections, {why}", if_waived=if_waived)


async def finish(tx: Tx, task: TaskRow, status: TaskStatus, detail: str | None = None) -> None:
    action = await tx.find(ActionRow, task.under_way) if task.under_way else None
    if action and action.status == "executing":
        dispatch.cancel(tx, action)
    task.under_way, task.step_if_waived = None, None
    show(tx, task, status, detail)
    if status == "merged":
        discard = Discard(site=brokers.site_of(tx.api, tx.project), checkout=task.id)
        tx.after_commit(lambda: brokers.ask(tx.api, tx.project, DISCARD, discard))


async def release_all(tx: Tx, session: SessionRow) -> None:
    """Their checkouts and branches stay, so that no work is lost."""
    for task in await of_session(tx, session.id):
        if task.status not in FINISHED:
            why = f" It was blocked: {task.detail}" if task.status == "blocked" else ""
            await finish(tx, task, "cancelled", f"The session was closed.{why}")
