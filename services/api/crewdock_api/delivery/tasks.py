"""Tasks in the record."""

from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.delivery.facts import TaskFinished
from crewdock_api.projects import brokers
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import PullRequestRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts.actions import PlannedTask
from crewdock_contracts.events import TaskChanged
from crewdock_contracts.evidence import Evidence
from crewdock_contracts.flow import dev_agent
from crewdock_contracts.queries import Discard
from crewdock_contracts.subjects import DISCARD


async def of_session(reader: Reader, session_id: str) -> Sequence[TaskRow]:
    return await reader.all(
        sa.select(TaskRow).filter_by(session_id=session_id).order_by("position")
    )


async def merged_in(reader: Reader, session_id: str) -> list[TaskRow]:
    return [task for task in await of_session(reader, session_id) if task.status == "merged"]


async def undelivered(reader: Reader, session_id: str) -> Sequence[TaskRow]:
    """All but those of the session's merged pull requests."""
    merged = sa.select(PullRequestRow.id).filter_by(session_id=session_id, status="merged")
    gone = await reader.all(merged)
    return [t for t in await of_session(reader, session_id) if t.pull_request_id not in gone]


async def of_pull_request(reader: Reader, row: PullRequestRow) -> list[TaskRow]:
    """Those that it was proposed with, and until it is merged, those that it still lacks."""
    if row.kind != "code":
        return []
    return [
        task
        for task in await of_session(reader, row.session_id)
        if task.pull_request_id == row.id
        or (task.pull_request_id is None and "merged" not in (task.status, row.status))
    ]


def add(tx: Tx, session: SessionRow, planned: PlannedTask, position: int) -> TaskRow:
    task_id = new_id("tsk")
    task = TaskRow(
        id=task_id,
        project_id=tx.project.id,
        session_id=session.id,
        position=position,
        title=planned.title,
        description=planned.description,
        module=planned.module,
        agent=dev_agent(planned.module),
        thread=task_id,
        depends_on=[],
        status="queued",
        must_pass=planned.must_pass,
        step="permit" if session.route == "direct" else "setup",
        corrections=0,
        evidence=Evidence(),
    )
    log_status(tx, tx.add(task))
    return task


def log_status(tx: Tx, task: TaskRow) -> None:
    tx.log(task.session_id, view(TaskChanged, task, task_id=task.id), thread=task.thread)


async def discard_checkout(api: Api, finished: TaskFinished) -> None:
    """Removes a merged task's checkout. That of a cancelled one stays, so that no work is lost."""
    if finished.task.status == "merged":
        discard = Discard(site=brokers.site_of(api, finished.project), checkout=finished.task.id)
        await brokers.ask(api, finished.project, DISCARD, discard)
