"""Commands and file changes in a project's sandbox."""

from typing import Any

from crewdock_api.actions.kind import Kind
from crewdock_api.containers.state import require_running
from crewdock_api.record.tables import ActionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.actions import Terminal, WriteFile
from crewdock_contracts.effects import PROJECT_CHECKOUT, ChangeFile, RunCommand


class RunTerminal(Kind[Terminal]):
    payload = Terminal

    def summary(self, payload: Terminal) -> str:
        return f"Run {payload.command}"

    async def facts(self, tx: Tx, payload: Terminal) -> dict[str, Any]:
        return {"command": payload.command}

    async def begin(self, tx: Tx, action: ActionRow, payload: Terminal) -> RunCommand:
        await require_running(tx)
        return RunCommand(checkout=action.task_id or PROJECT_CHECKOUT, terminal=payload)


class Write(Kind[WriteFile]):
    payload = WriteFile

    def summary(self, payload: WriteFile) -> str:
        return f"{'Edit' if payload.content is None else 'Write'} {payload.path}"

    async def facts(self, tx: Tx, payload: WriteFile) -> dict[str, Any]:
        return {"path": payload.path}

    async def begin(self, tx: Tx, action: ActionRow, payload: WriteFile) -> ChangeFile:
        await require_running(tx)
        return ChangeFile(checkout=action.task_id or PROJECT_CHECKOUT, change=payload)
