"""The one place where a pull request's state changes: asks its machine, and does its steps."""

from dataclasses import asdict
from typing import Literal

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Proposal
from crewdock_api.delivery import kinds
from crewdock_api.delivery.facts import SentBack
from crewdock_api.delivery.machines.pull_request import Happened, Proposed, PullRequest, advance
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import ActionRow, PlanRow, PullRequestRow, SessionRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts.actions import OpenPr, RunGate
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.effects import PullRequestOpened
from crewdock_contracts.events import PullRequestChanged


async def unmerged(reader: Reader, session_id: str, kind: str) -> PullRequestRow | None:
    query = sa.select(PullRequestRow).filter_by(session_id=session_id, kind=kind)
    return await reader.first(query.where(PullRequestRow.status != "merged"))


async def is_being_merged(reader: Reader, row: PullRequestRow) -> bool:
    """By Crewdock, whose own record of that says more."""
    ours = {"session_id": row.session_id, "type": "git_merge", "status": "executing"}
    return bool(await reader.first(sa.select(ActionRow.id).filter_by(task_id=None, **ours)))


async def opened(
    tx: Tx, action: ActionRow, kind: Literal["infra", "code"], title: str, body: str, branch: str
) -> PullRequestRow:
    """A session has one unmerged pull request of each kind, which later proposals update."""
    row = await unmerged(tx, action.session_id, kind) or PullRequestRow(
        id=new_id("pr"),
        project_id=tx.project.id,
        session_id=action.session_id,
        kind=kind,
        **asdict(PullRequest()),
    )
    result = PullRequestOpened.model_validate(action.result)
    row.title, row.body, row.branch, row.commit = title, body, branch, result.commit
    row.base_branch, row.base = result.base_branch, result.base
    row.number, row.url = result.number, result.url
    return row


async def apply(
    tx: Tx,
    row: PullRequestRow,
    happened: Happened,
    *,
    if_sent_back: SentBack | None = None,
    by: Actor = SERVER,
) -> None:
    before = PullRequest(row.status, row.detail, row.corrections)
    after, to_do = advance(before, happened)
    row.status, row.detail, row.corrections = after.status, after.detail, after.corrections
    if to_do or after != before or isinstance(happened, Proposed):
        log_status(tx, tx.add(row))
    if row.kind == "code" and after.status == "merged" and before.status != "merged":
        # The session's next pull request is compared with what this one has delivered.
        (await tx.get(PlanRow, row.session_id)).base = row.commit
    session = await tx.get(SessionRow, row.session_id)
    if "gate" in to_do:
        gate = RunGate(commit=row.commit, base=row.base, infra=True)
        await pipeline.propose(tx, Proposal(session, kinds.Gate(), gate))
    if "push" in to_do:
        push = OpenPr(title=row.title, body=row.body, branch=row.branch, commit=row.commit)
        await pipeline.propose(tx, Proposal(session, kinds.Open(), push, by))
    if "send_back" in to_do:
        assert if_sent_back is not None
        await tx.state(if_sent_back)


def log_status(tx: Tx, row: PullRequestRow) -> None:
    tx.log(row.session_id, view(PullRequestChanged, row, pull_request_id=row.id))
