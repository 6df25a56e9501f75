"""Pull requests in the record, and the one that delivers a session's branch."""

from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.delivery import rules, tasks
from crewdock_api.projects import spend
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import ActionRow, PlanRow, PullRequestRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts.actions import OpenPr
from crewdock_contracts.effects import OpenPullRequest, PullRequestOpened
from crewdock_contracts.events import PullRequestChanged, PullRequestStatus
from crewdock_contracts.evidence import Check, Evidence, GateReport


async def unmerged(reader: Reader, session_id: str, kind: str) -> PullRequestRow | None:
    query = sa.select(PullRequestRow).filter_by(session_id=session_id, kind=kind)
    return await reader.first(query.where(PullRequestRow.status != "merged"))


async def opened(
    tx: Tx, action: ActionRow, kind: Literal["infra", "code"], effect: OpenPullRequest
) -> PullRequestRow:
    """A session has one unmerged pull request of each kind, which later proposals update."""
    pull_request = await unmerged(tx, action.session_id, kind) or PullRequestRow(
        id=new_id("pr"),
        project_id=tx.project.id,
        session_id=action.session_id,
        kind=kind,
        corrections=0,
    )
    for name, value in PullRequestOpened.model_validate(action.result):
        setattr(pull_request, name, value)
    pull_request.title, pull_request.body = effect.title, effect.body
    pull_request.branch = effect.branch
    return pull_request


def show(
    tx: Tx, pull_request: PullRequestRow, status: PullRequestStatus, detail: str | None = None
) -> None:
    pull_request.status, pull_request.detail = status, detail
    changed = view(PullRequestChanged, tx.add(pull_request), pull_request_id=pull_request.id)
    tx.log(pull_request.session_id, changed)


def is_withheld(tx: Tx, pull_request: PullRequestRow) -> bool:
    """Infra files in which the scan finds a secret are not pushed, unless a person insists."""
    return pull_request.kind == "infra" and bool(tx.project.forge) and pull_request.number is None


async def has_work_to_deliver(reader: Reader, plan: PlanRow) -> bool:
    taken = sa.select(PullRequestRow.id).filter_by(session_id=plan.session_id, status="merged")
    return bool(plan.last_task_id) and not await reader.first(taken.filter_by(commit=plan.head))


async def deliver(tx: Tx, session: SessionRow, plan: PlanRow) -> ActionRow:
    assert plan.head is not None
    merged = await _merged(tx, session.id)
    summaries = [f"- {t.title}: {t.summary or ''} {t.detail or ''}".strip() for t in merged]
    body = "\n".join([*summaries, "", rules.evidence_text(await _evidence(tx, plan, merged))])
    title = session.title or merged[0].title
    payload = OpenPr(title=title, body=body, branch=session.branch, commit=plan.head)
    return await pipeline.propose(tx, Proposal(session, "open_pr", payload))


class Open(Kind[OpenPr]):
    payload = OpenPr
    server_only = True

    def summary(self, payload: OpenPr) -> str:
        return f"Open the pull request “{payload.title}”"

    async def begin(self, tx: Tx, action: ActionRow, payload: OpenPr) -> OpenPullRequest:
        return OpenPullRequest(**dict(payload))

    async def settle(self, tx: Tx, action: ActionRow, payload: OpenPr) -> None:
        if action.status != "executed":
            return
        effect = OpenPullRequest(**dict(payload))
        if payload.branch == (await tx.get(SessionRow, action.session_id)).branch:
            plan = await tx.get(PlanRow, action.session_id)
            evidence = await _evidence(tx, plan, await _merged(tx, plan.session_id))
            pull_request = await opened(tx, action, "code", effect)
            pull_request.evidence = evidence
            show(tx, pull_request, "open")
        elif (infra := await unmerged(tx, action.session_id, "infra")) and (
            infra.commit == payload.commit
        ):
            show(tx, await opened(tx, action, "infra", effect), infra.status, infra.detail)


async def _merged(tx: Tx, session_id: str) -> list[TaskRow]:
    return [task for task in await tasks.of_session(tx, session_id) if task.status == "merged"]


async def _evidence(tx: Tx, plan: PlanRow, merged: Sequence[TaskRow]) -> Evidence:
    """The last task to be merged was gated with all the modules, on the branch's head."""
    assert plan.base is not None
    return Evidence(
        base=GateReport(commit=plan.base, checks=_before(plan.base, merged)),
        head=next(task.evidence.head for task in merged if task.id == plan.last_task_id),
        waivers=[waiver for task in merged for waiver in task.evidence.waivers],
        cost_usd=await spend.cost_usd(tx, plan.session_id),
    )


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
