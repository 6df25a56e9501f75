"""A task's own sandbox: waited for, wanted while the task is unfinished, and ended with it."""

import contextlib

import sqlalchemy as sa

from crewdock_api.actions.facts import settling
from crewdock_api.context import Api
from crewdock_api.delivery import moves, tasks
from crewdock_api.delivery.facts import TaskFinished
from crewdock_api.delivery.machines import happenings as h
from crewdock_api.delivery.machines.task import FINISHED
from crewdock_api.projects import brokers
from crewdock_api.record.tables import ActionRow, ProjectRow, TaskRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import EndSandbox, TaskSandboxes, Waiting, Wanted
from crewdock_contracts.subjects import END_SANDBOX


async def end(api: Api, finished: TaskFinished) -> None:
    """Ends a cancelled task's sandbox. That of a merged one goes with its checkout."""
    if finished.task.status == "cancelled":
        asked = EndSandbox(site=brokers.site_of(api, finished.project), checkout=finished.task.id)
        with contextlib.suppress(Refusal):  # The broker asks what is wanted when it is back.
            await brokers.ask(api, finished.project, END_SANDBOX, asked)


async def wanted(api: Api, asked: TaskSandboxes) -> Wanted:
    """A merged task that the broker still asks about has a checkout whose removal was lost."""
    named = sa.select(TaskRow, ProjectRow).join(ProjectRow, ProjectRow.id == TaskRow.project_id)
    named = named.where(ProjectRow.id == asked.project_id, TaskRow.id.in_(asked.sandboxes))
    async with api.read() as reader:
        found = (await reader.sql.execute(named.where(TaskRow.status != "cancelled"))).all()
    for task, project in found:
        if task.status == "merged" and not project.deleted:
            api.tasks.spawn(tasks.discard_checkout(api, TaskFinished(project, task)))
    return Wanted(sandboxes=sorted(task.id for task, _ in found if task.status not in FINISHED))


async def show_waiting(api: Api, waiting: Waiting) -> None:
    async with api.project(waiting.project_id) as tx:
        action = await tx.get(ActionRow, waiting.action_id)
        if action.status == "executing" and action.project_id == waiting.project_id:
            await _show(tx, action, waiting.detail)


@settling("terminal", "mcp_list", "mcp_call")
async def stop_waiting(tx: Tx, action: ActionRow) -> None:
    """Shows that its task no longer waits for a sandbox."""
    await _show(tx, action, None)


async def _show(tx: Tx, action: ActionRow, detail: str | None) -> None:
    task = await tx.find(TaskRow, action.task_id) if action.task_id else None
    if task and (detail or task.waits_for == "sandbox"):
        await moves.apply(tx, task, h.Held("sandbox" if detail else None, detail))
