"""The pull request that proposes a session's branch."""

from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.facts import settling
from crewdock_api.actions.kind import Proposal
from crewdock_api.delivery import kinds, pull_requests, tasks, verdicts
from crewdock_api.delivery.body import body_of
from crewdock_api.delivery.machines.pull_request import Proposed
from crewdock_api.delivery.machines.task import FINISHED
from crewdock_api.record.tables import ActionRow, PlanRow, PullRequestRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_contracts.actions import OpenPr
from crewdock_contracts.errors import Refusal
from crewdock_contracts.evidence import Evidence


async def deliver_once(tx: Tx, session: SessionRow, plan: PlanRow) -> None:
    if await _has_work_to_deliver(tx, plan):
        plan.delivered = True
        await _deliver(tx, session, plan)


async def deliver_again(tx: Tx, session_id: str) -> ActionRow:
    plan = await tx.find(PlanRow, session_id)
    if plan is None or not await _has_work_to_deliver(tx, plan):
        raise Refusal("wrong_state", "This session's branch holds no work that is still to merge.")
    return await _deliver(tx, await tx.get(SessionRow, session_id), plan)


async def _has_work_to_deliver(reader: Reader, plan: PlanRow) -> bool:
    if plan.unchanged and not await pull_requests.unmerged(reader, plan.session_id, "code"):
        return False
    taken = sa.select(PullRequestRow.id).filter_by(session_id=plan.session_id, status="merged")
    return bool(plan.last_task_id) and not await reader.first(taken.filter_by(commit=plan.head))


async def _deliver(tx: Tx, session: SessionRow, plan: PlanRow) -> ActionRow:
    assert plan.head is not None
    own = await tasks.undelivered(tx, session.id)
    merged = [task for task in own if task.status == "merged"]
    cancelled = [task.title for task in own if task.status == "cancelled"]
    summaries = [(t.title, f"{t.summary or ''} {t.detail or ''}") for t in merged]
    assumptions = [each for task in merged for each in task.assumptions or ()]
    evidence = await verdicts.evidence_of(tx, plan, merged)
    closes = session.issue.number if session.issue else None
    body = body_of(evidence, summaries, assumptions, plan.template, closes, cancelled)
    title = _title(session, await tasks.of_session(tx, session.id), own)
    draft = await _draft(tx, session, evidence) if tx.project.forge else None
    payload = OpenPr(title=title, body=body, branch=session.branch, commit=plan.head, draft=draft)
    return await pipeline.propose(tx, Proposal(session, kinds.Open(), payload))


def _title(session: SessionRow, every: Sequence[TaskRow], own: Sequence[TaskRow]) -> str:
    """The session's title is that of its first wish, so a later pull request takes a task's."""
    if session.title and len(own) == len(every):
        return session.title
    return next((task for task in own if task.status == "merged"), every[-1]).title


async def _draft(reader: Reader, session: SessionRow, evidence: Evidence) -> bool | None:
    """It follows the verdict only when that turns, so that a person's own choice stands."""
    row = await pull_requests.unmerged(reader, session.id, "code")
    was_draft = bool(row and row.status != "closed" and row.evidence.verdict != "passed")
    is_draft = evidence.verdict != "passed"
    return None if is_draft == was_draft else is_draft


@settling("open_pr")
async def record(tx: Tx, action: ActionRow) -> None:
    """Records the session's pull request, or that a withheld one has reached the forge."""
    if action.status != "executed":
        return
    asked = OpenPr(**action.payload)
    wording = (asked.title, asked.body, asked.branch)
    if asked.branch == (await tx.get(SessionRow, action.session_id)).branch:
        plan = await tx.get(PlanRow, action.session_id)
        own = await tasks.undelivered(tx, plan.session_id)
        evidence = await verdicts.evidence_of(tx, plan, [t for t in own if t.status == "merged"])
        row = await pull_requests.opened(tx, action, "code", *wording)
        row.evidence = evidence
        for task in own:
            if task.status in FINISHED and row.commit == plan.head:
                task.pull_request_id = row.id
        await pull_requests.apply(tx, row, Proposed(gated=True))
    elif (withheld := await pull_requests.unmerged(tx, action.session_id, "infra")) and (
        withheld.commit == asked.commit
    ):
        pull_requests.log_status(tx, await pull_requests.opened(tx, action, "infra", *wording))
