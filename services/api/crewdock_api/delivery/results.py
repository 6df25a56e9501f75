"""Where a task goes once the action of its step has ended."""

from typing import Any, Literal

from crewdock_api.containers.state import container_of
from crewdock_api.delivery import rules, schedule, steps, tasks
from crewdock_api.record.tables import ActionRow, PlanRow, TaskRow, TaskStep
from crewdock_api.record.transaction import Tx
from crewdock_contracts.effects import CheckoutPrepared, Committed, Merged
from crewdock_contracts.events import GateFinished
from crewdock_contracts.evidence import Check, GateReport

Result = dict[str, Any]

_FIX = "Mend the cause, run the tests yourself, and call report_done again."
_NO_CHANGE = "It changed no file."
_RESOLVE = (
    "Other work has been merged, and it conflicts with yours in: {files}.\n"
    "Those files now hold conflict markers. Keep what both sides meant, remove every marker, "
    "run the tests, and call report_done again."
)


async def follow(tx: Tx, action: ActionRow) -> None:
    task = await tx.find(TaskRow, action.task_id) if action.task_id else None
    if task is None or task.under_way != action.id:
        return
    if await _lost_its_container(tx, task, action):
        tasks.go_to(tx, task, task.step)
    elif action.status != "executed":
        tasks.block(tx, task, f"{action.summary}: {action.status}. {action.error}")
    else:
        plan = await tx.get(PlanRow, task.session_id)
        await _AFTER[task.step](tx, plan, task, action.result or {})
    await schedule.advance(tx, task.session_id)


async def _lost_its_container(tx: Tx, task: TaskRow, action: ActionRow) -> bool:
    """A command that ended with its container says nothing about the code. The step runs again."""
    if task.step not in steps.NEED_THE_CONTAINER or action.status in ("denied", "rejected"):
        return False
    container = await container_of(tx)
    return container.status != "running" or container.action_id is not None


async def _after_setup(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    prepared = CheckoutPrepared.model_validate(result)
    task.base = prepared.base
    plan.base, plan.head = plan.base or prepared.base, plan.head or prepared.base
    if failed := [check for check in prepared.checks if check.status == "failed"]:
        offline = (await container_of(tx)).network == "none"
        hint = " The container has no network, which setup may need." if offline else ""
        tasks.block(tx, task, f"The setup command failed.{hint}\n\n{rules.findings(failed)}")
    else:
        tasks.go_to(tx, task, "base")


async def _after_base(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    report = GateReport.model_validate(result)
    task.evidence = task.evidence.model_copy(update={"base": report})
    cannot_start = [check for check in report.checks if check.could_not_start]
    _log_gate(tx, task, "base", report, report.failures)
    then: TaskStep = "catch_up" if task.catch_up_with else "work"
    if cannot_start:
        why = "A command cannot start in this image. Mend the architecture, then retry."
        tasks.block(tx, task, f"{why}\n\n{rules.findings(cannot_start)}", if_waived=then)
    else:
        tasks.go_to(tx, task, then)


async def _after_catch_up(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    merged = Merged.model_validate(result)
    if merged.conflicts:
        task.instruction = _RESOLVE.format(files=", ".join(merged.conflicts))
        return tasks.go_to(tx, task, "work")
    task.commit = merged.commit
    return tasks.go_to(tx, task, "gate")


async def _after_commit(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    committed = Committed.model_validate(result)
    if committed.conflicts:
        return _return_conflict(tx, task, committed.conflicts)
    task.commit, task.waived = committed.commit, []
    return tasks.go_to(tx, task, "gate")


async def _after_gate(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    await _judge(tx, task, GateReport.model_validate(result), "task", then="line")


async def _after_sync(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    merged = Merged.model_validate(result)
    task.base = plan.head
    if merged.conflicts:
        return _return_conflict(tx, task, merged.conflicts)
    task.commit = merged.commit
    return tasks.go_to(tx, task, "regate")


async def _after_regate(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    await _judge(tx, task, GateReport.model_validate(result), "integration", then="integrate")


async def _after_integrate(tx: Tx, plan: PlanRow, task: TaskRow, result: Result) -> None:
    merged = Merged.model_validate(result)
    before, plan.head = plan.head, merged.commit
    if merged.commit == task.commit:
        plan.last_task_id, plan.base = task.id, task.catch_up_with or plan.base
        await tasks.finish(tx, task, "merged", _NO_CHANGE if task.commit == before else None)
    else:  # Somebody else moved the branch, so what is on it has not been gated.
        tasks.go_to(tx, task, "sync")


async def _judge(
    tx: Tx, task: TaskRow, report: GateReport, stage: Literal["task", "integration"], then: TaskStep
) -> None:
    """A later task is not held to account for a failure that was waived for a merged one."""
    task.evidence = task.evidence.model_copy(update={"head": report})
    earlier = [t for t in await tasks.of_session(tx, task.session_id) if t.status == "merged"]
    excused = [task, *earlier] if stage == "integration" else [task]
    waived = {name for other in excused for name in other.waived}
    failed = [check for check in report.failures if rules.name_of(check) not in waived]
    _log_gate(tx, task, stage, report, failed)
    if not failed:
        return tasks.go_to(tx, task, then)
    what = "your commit" if stage == "task" else "your work together with what is already merged"
    text = f"The server checked {what} on a clean checkout, and it did not pass."
    why = f"the gate still fails: {rules.names_of(failed)}."
    return tasks.correct(
        tx, task, f"{text}\n\n{rules.findings(failed)}\n\n{_FIX}", why, if_waived="line"
    )


def _return_conflict(tx: Tx, task: TaskRow, paths: list[str]) -> None:
    files = ", ".join(paths)
    tasks.correct(tx, task, _RESOLVE.format(files=files), f"there is still a conflict in {files}.")


def _log_gate(
    tx: Tx,
    task: TaskRow,
    stage: Literal["base", "task", "integration"],
    report: GateReport,
    failed: list[Check],
) -> None:
    finished = GateFinished(stage=stage, failed=bool(failed), report=report, task_id=task.id)
    tx.log(task.session_id, finished, thread=task.thread)


_AFTER = {
    "setup": _after_setup,
    "base": _after_base,
    "catch_up": _after_catch_up,
    "commit": _after_commit,
    "gate": _after_gate,
    "sync": _after_sync,
    "regate": _after_regate,
    "integrate": _after_integrate,
}
