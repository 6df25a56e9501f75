"""What a person can do about a task: retry it, cancel it, or waive its gate."""

from crewdock_api.delivery import rules, schedule, tasks
from crewdock_api.record.tables import TaskRow
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions.service import require_open
from crewdock_api.turns import lifecycle, stopping
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import GateWaived
from crewdock_contracts.evidence import Waiver


async def retry(tx: Tx, task: TaskRow) -> None:
    await _require_blocked(tx, task)
    cancelled = {
        t.id for t in await tasks.of_session(tx, task.session_id) if t.status == "cancelled"
    }
    task.depends_on = [other for other in task.depends_on if other not in cancelled]
    task.step = "setup" if task.step == "base" else task.step
    await _queue_again(tx, task)


async def waive(tx: Tx, task: TaskRow, reason: str, by: Actor) -> None:
    await _require_blocked(tx, task)
    report = task.evidence.base if task.step == "base" else task.evidence.head
    if task.step_if_waived is None or report is None:
        raise Refusal("wrong_state", "It was not a gate that blocked this task.")
    waivers = [*task.evidence.waivers, Waiver(commit=report.commit, by=by.id, reason=reason)]
    task.evidence = task.evidence.model_copy(update={"waivers": waivers})
    task.step, task.waived = task.step_if_waived, [rules.name_of(c) for c in report.failures]
    tx.log(task.session_id, GateWaived(commit=report.commit, reason=reason, task_id=task.id), by)
    await _queue_again(tx, task)


async def cancel(tx: Tx, task: TaskRow) -> None:
    if task.status in tasks.FINISHED or task.step == "integrate":
        raise Refusal("wrong_state", "The task is merged, being merged or cancelled already.")
    await tasks.finish(tx, task, "cancelled", "A person cancelled it.")
    for waiting in await lifecycle.queue_of(tx, task.session_id, task.agent):
        if waiting.task_id == task.id:
            await tx.delete(waiting)
    turn = await lifecycle.live_turn(tx, task.session_id, task.agent)
    if turn and turn.task_id == task.id:
        await stopping.halt(tx, turn)
    await schedule.advance(tx, task.session_id)


async def _require_blocked(tx: Tx, task: TaskRow) -> None:
    await require_open(tx, task.session_id)
    if task.status != "blocked":
        raise Refusal("wrong_state", f"The task is {task.status}, not blocked.")


async def _queue_again(tx: Tx, task: TaskRow) -> None:
    task.corrections, task.step_if_waived = 0, None
    tasks.show(tx, task, "queued")
    await schedule.advance(tx, task.session_id)
