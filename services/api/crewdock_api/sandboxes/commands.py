"""Commands and file changes in a task's sandbox, or in the project's container."""

from typing import Any

from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.record.tables import ActionRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Tx
from crewdock_api.sandboxes.environment import environments_of
from crewdock_api.sandboxes.state import container_of, is_ready, require_running
from crewdock_contracts.actions import Background, Terminal, WriteFile
from crewdock_contracts.effects import PROJECT_CHECKOUT, ChangeFile, ReadJob, RunCommand
from crewdock_contracts.errors import Refusal


class RunTerminal(Kind[Terminal]):
    type = "terminal"

    def summary(self, payload: Terminal) -> str:
        return f"Run {'in the background: ' * payload.background}{payload.command}"

    async def situation(self, tx: Tx, proposal: Proposal, payload: Terminal) -> dict[str, Any]:
        return {"command": payload.command, "sandboxed": await _is_sandboxed(tx, proposal)}

    async def begin(self, tx: Tx, action: ActionRow, payload: Terminal) -> RunCommand:
        return RunCommand(terminal=payload, **await sandbox_of(tx, action))


class ReadBackground(Kind[Background]):
    type = "background"

    def summary(self, payload: Background) -> str:
        return f"{'Stop' if payload.stop else 'Read'} the background job {payload.job}"

    async def begin(self, tx: Tx, action: ActionRow, payload: Background) -> ReadJob:
        checkout, started = (
            action.task_id or PROJECT_CHECKOUT,
            await tx.find(ActionRow, payload.job),
        )
        is_own = started and (started.session_id, started.task_id) == (
            action.session_id,
            action.task_id,
        )
        if not (started and is_own and started.payload.get("background")):
            raise Refusal("not_found", "No background command was started here under that id.")
        return ReadJob(checkout=checkout, background=payload)


class Write(Kind[WriteFile]):
    type = "write_file"
    sets_texts_apart = True

    def summary(self, payload: WriteFile) -> str:
        return f"{'Edit' if payload.content is None else 'Write'} {payload.path}"

    async def situation(self, tx: Tx, proposal: Proposal, payload: WriteFile) -> dict[str, Any]:
        return {"path": payload.path, "sandboxed": await _is_sandboxed(tx, proposal)}

    async def begin(self, tx: Tx, action: ActionRow, payload: WriteFile) -> ChangeFile:
        await _require_sandbox(tx, action)
        return ChangeFile(checkout=action.task_id or PROJECT_CHECKOUT, change=payload)


async def sandbox_of(tx: Tx, action: ActionRow) -> dict[str, Any]:
    """The checkout and the environment in which it runs."""
    await _require_sandbox(tx, action)
    if action.task_id is None:
        return {"checkout": PROJECT_CHECKOUT, "environment": None}
    task = await tx.get(TaskRow, action.task_id)
    environments = await environments_of(tx, await tx.get(SessionRow, task.session_id))
    return {"checkout": task.id, "environment": environments.get(task.module)}


async def _is_sandboxed(tx: Tx, proposal: Proposal) -> bool:
    has_its_own = proposal.task_id is not None and proposal.session.route == "direct"
    is_there = has_its_own or (await container_of(tx)).status == "running"
    return tx.project.mode == "container" and is_there


async def _require_sandbox(tx: Tx, action: ActionRow) -> None:
    if not (action.task_id and await is_ready(tx, action.session_id)):
        await require_running(tx)
