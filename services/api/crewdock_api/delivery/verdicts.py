"""What a gate's report means for a task, and the evidence that a pull request carries."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import sqlalchemy as sa

from crewdock_api.delivery import corrections, gating, rules, tasks
from crewdock_api.delivery.machines import happenings as h
from crewdock_api.projects import spend
from crewdock_api.record.tables import PlanRow, PullRequestRow, SessionRow, TaskRow, UserRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import GateFinished, GateWaived
from crewdock_contracts.evidence import Check, Evidence, GateReport, Waiver
from crewdock_contracts.findings import Finding

T = TypeVar("T")


async def judge(tx: Tx, task: TaskRow, report: GateReport) -> h.BaseTried | h.Passed | h.Faulted:
    if task.step == "base":
        return _judge_base(tx, task, report)
    alone, evidence = task.step == "gate", task.evidence.model_copy(update={"head": report})
    if alone:
        evidence = evidence.answered(task.summary or "")
    if evidence.verdict == "failed":
        evidence = await _with_excuses(tx, task, evidence)
    failed = evidence.verdict == "failed"
    task.evidence = evidence.asked(task.agent) if failed else evidence
    _log(tx, task, "task" if alone else "integration", report, failed)
    if not failed:
        has_news = task.commit != task.base and not (task.catch_up_with or evidence.reviews)
        return h.Passed(to_review=alone and tx.project.review and has_news)
    what = "your commit" if alone else "your work together with what is already merged"
    why = f"the gate still fails: {corrections.what_fails(evidence)}."
    return h.Faulted(corrections.correction(evidence, what), why)


async def _with_excuses(reader: Reader, task: TaskRow, evidence: Evidence) -> Evidence:
    """A task is not held to account for what was waived or explained earlier in its session."""
    earlier = await excuses(reader, task.session_id)
    return evidence.model_copy(
        update={
            "waivers": _each_once([*evidence.waivers, *earlier.waivers]),
            "explanations": _each_once([*evidence.explanations, *earlier.explanations]),
        }
    )


async def excuses(reader: Reader, session_id: str) -> Evidence:
    """The session's waivers, and the reasons that were given for work that is merged."""
    all_tasks = await tasks.of_session(reader, session_id)
    requests = sa.select(PullRequestRow).filter_by(session_id=session_id, kind="code")
    waived = [*(t.evidence for t in all_tasks), *(r.evidence for r in await reader.all(requests))]
    explained = [task.evidence for task in all_tasks if task.status == "merged"]
    return Evidence(
        waivers=_each_once([waiver for each in waived for waiver in each.waivers]),
        explanations=_each_once([e for each in explained for e in each.explanations if e.reason]),
    )


def _each_once(items: list[T]) -> list[T]:
    return [item for index, item in enumerate(items) if item not in items[:index]]


def _judge_base(tx: Tx, task: TaskRow, report: GateReport) -> h.BaseTried:
    task.evidence = task.evidence.model_copy(update={"base": report})
    _log(tx, task, "base", report, bool(report.failures))
    if not (cannot_start := [check for check in report.checks if check.could_not_start]):
        return h.BaseTried()
    why = "A command cannot start in this image. Mend the architecture, then retry."
    return h.BaseTried(f"{why}\n\n{rules.findings(cannot_start)}")


def _log(
    tx: Tx,
    task: TaskRow,
    stage: Literal["base", "task", "integration"],
    report: GateReport,
    failed: bool,
) -> None:
    finished = GateFinished(
        stage=stage,
        failed=failed,
        report=report,
        task_id=task.id,
        headline=None if stage == "base" else task.evidence.headline,
        verdict=None if stage == "base" else task.evidence.verdict,
    )
    tx.log(task.session_id, finished, thread=task.thread)


async def waive(tx: Tx, task: TaskRow, reason: str, by: Actor) -> None:
    """Records the waiver of the gate that blocks the task. One of the base's excuses no failure."""
    evidence, author = task.evidence, (await tx.get(UserRow, by.id)).name
    if task.step == "base" and evidence.base:
        commit = evidence.base.commit
        waiver = Waiver(commit=commit, by=by.id, author=author, reason=reason, covers=[])
        task.evidence = evidence.model_copy(update={"waivers": [*evidence.waivers, waiver]})
    elif evidence.head:
        commit, task.evidence = evidence.head.commit, evidence.waived(by.id, author, reason)
    else:
        raise Refusal("wrong_state", "It was not a gate that blocked this task.")
    tx.log(task.session_id, GateWaived(commit=commit, reason=reason, task_id=task.id), by)


async def evidence_of(tx: Tx, plan: PlanRow, merged: Sequence[TaskRow]) -> Evidence:
    """The last task to be merged was gated on the branch's head, against the session's base."""
    assert plan.base is not None
    last = await tx.get(TaskRow, plan.last_task_id or "")
    ungated = await gating.ungated(tx, await tx.get(SessionRow, plan.session_id), last)
    return (await excuses(tx, plan.session_id)).model_copy(
        update={
            "base": GateReport(commit=plan.base, checks=_before(plan.base, merged)),
            "head": last.evidence.head and _saying_ungated(last.evidence.head, ungated),
            "left_out": _each_once([file for task in merged for file in task.evidence.left_out]),
            "reviews": [review for task in merged for review in task.evidence.reviews],
            "cost_usd": await spend.cost_usd(tx, plan.session_id),
        }
    )


def _saying_ungated(report: GateReport, modules: list[str]) -> GateReport:
    """For work that is proposed before its plan is done."""
    why = "Its task was not merged, and its tests were not run on this commit."
    found = [Finding(kind="untested", module=name, name="tests", detail=why) for name in modules]
    return report.model_copy(update={"findings": [*report.findings, *found]})


def _before(base: str, merged: Sequence[TaskRow]) -> list[Check]:
    """Each module's tests before its first task, which may have started after another's merge."""
    reports = [(task.module, task.evidence.base) for task in merged if task.evidence.base]
    first = dict(reversed(reports)) | {name: r for name, r in reports if r.commit == base}
    later = "Run at {}, where this module's first task started.\n{}"
    return [
        check
        if report.commit == base
        else check.model_copy(update={"output": later.format(report.commit[:12], check.output)})
        for report in first.values()
        for check in report.checks
    ]
