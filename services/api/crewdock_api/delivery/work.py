"""What the end of a dev agent's turn means for its task."""

from collections.abc import Sequence

from crewdock_api.containers.state import container_of
from crewdock_api.delivery import schedule, tasks
from crewdock_api.record.tables import TaskRow, TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import lifecycle
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentError, Entry, TaskReported

_CONTAINER_GONE = AgentError(
    reason="container_not_running",
    message="The container is not running. The task goes on when it is.",
    origin="infra",
)
_CARRY_ON = "{} Your checkout is as you left it. Look at where things stand, and finish the task."


async def pause_without_container(tx: Tx, turn: TurnRow) -> None:
    """A model can do nothing about a stopped container but spend tokens on it."""
    if turn.task_id and (await container_of(tx)).status != "running":
        await lifecycle.end(tx, turn, _CONTAINER_GONE)
        raise Refusal("lease_lost", _CONTAINER_GONE.message)


async def close_turn(
    tx: Tx, turn: TurnRow, entries: Sequence[Entry], error: AgentError | None
) -> None:
    task = await tx.find(TaskRow, turn.task_id) if turn.task_id else None
    if task is None or task.status != "working":
        return
    reports = [TaskReported(**e.payload) for e in entries if e.type == TaskReported.TYPE]
    if error == _CONTAINER_GONE:
        task.instruction = _CARRY_ON.format("The container was down, and is running again.")
        tasks.go_to(tx, task, "work")
    elif not error and reports and reports[-1].claim == "done":
        task.summary = reports[-1].text
        tasks.go_to(tx, task, "commit")
    else:
        why = _why_unfinished(error, reports)
        task.instruction = _CARRY_ON.format(f"{why}\nA person has asked you to try again.")
        tasks.block(tx, task, why)
    await schedule.advance(tx, task.session_id)


def _why_unfinished(error: AgentError | None, reports: Sequence[TaskReported]) -> str:
    if error:
        return error.message
    if reports:
        return f"The agent reported that it is blocked: {reports[-1].text}"
    return "The agent ended its turn without reporting the task done or blocked."
