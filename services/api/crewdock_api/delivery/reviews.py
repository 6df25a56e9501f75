"""What a person can do about a pull request: comment, waive, or merge."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from crewdock_api.actions import pipeline
from crewdock_api.actions.facts import settling
from crewdock_api.actions.kind import Proposal
from crewdock_api.delivery import corrections, kinds, pull_requests
from crewdock_api.delivery.facts import SentBack
from crewdock_api.delivery.machines import pull_request as machine
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import (
    ActionRow,
    AgentRow,
    CommentRow,
    PullRequestRow,
    SessionRow,
    UserRow,
)
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions.service import reopen
from crewdock_contracts.actions import GitMerge
from crewdock_contracts.base import Actor
from crewdock_contracts.effects import Merged
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Commented, GateFinished, GateWaived
from crewdock_contracts.evidence import GateReport, Waiver
from crewdock_contracts.requests import AddComment
from crewdock_runtime.text import clean


async def comment(tx: Tx, row: PullRequestRow, said: AddComment, by: UserRow) -> CommentRow:
    return (await send_back(tx, row, [said], by.name, Actor(kind="user", id=by.id)))[0]


async def send_back(
    tx: Tx, row: PullRequestRow, said: Sequence[AddComment], author: str, by: Actor
) -> list[CommentRow]:
    """A review returns to an agent as one correction, which does not count against any three."""
    if row.status not in ("merged", "closed") and (obstacle := await _find_somebody(tx, row, by)):
        raise obstacle
    kept = keep(tx, row, said, author, by)
    path = next((each.path for each in said if each.path), None)
    sent_back = SentBack(row, correction_for(said, row.commit), by, path, comments=kept)
    await pull_requests.apply(tx, row, machine.Commented(), if_sent_back=sent_back)
    return kept


def keep(
    tx: Tx, row: PullRequestRow, said: Sequence[AddComment], author: str, by: Actor
) -> list[CommentRow]:
    for each in said:
        tx.log(row.session_id, Commented(pull_request_id=row.id, text=each.text), by)
    # Comments are listed by their time, and those of one review keep their order.
    times = [now() + timedelta(microseconds=place) for place in range(len(said))]
    return [tx.add(_row(row, each, author, at)) for each, at in zip(said, times, strict=True)]


def _row(row: PullRequestRow, said: AddComment, author: str, at: datetime) -> CommentRow:
    stored = CommentRow(id=new_id("cmt"), author=author, created_at=at, **dict(said))
    stored.pull_request_id, stored.commit = row.id, said.commit or row.commit
    stored.quote = said.quote and clean(said.quote)
    return stored


def correction_for(said: Sequence[AddComment], commit: str) -> str:
    told = [
        f"A reviewer commented on the pull request{_place(each, commit)}:\n\n"
        + (f"> {clean(each.quote)}\n\n" if each.quote else "")
        + each.text
        for each in said
    ]
    return "\n\n".join([*told, "Your summary goes to the reviewer as the answer."])


def _place(said: AddComment, commit: str) -> str:
    if not said.path:
        return ""
    place = f"{said.path}:{said.line}" if said.line else said.path
    if said.side == "old":
        return f" at the removed line {place}"
    is_earlier = said.commit and not commit.startswith(said.commit)
    return f" at {place}, as commit {said.commit} has it" if is_earlier else f" at {place}"


async def waive(tx: Tx, row: PullRequestRow, reason: str, by: Actor) -> None:
    evidence, author = row.evidence, (await tx.get(UserRow, by.id)).name
    if evidence.head:
        row.evidence = evidence.waived(by.id, author, reason)
    else:
        waiver = Waiver(commit=row.commit, by=by.id, author=author, reason=reason, covers=[])
        row.evidence = evidence.model_copy(update={"waivers": [*evidence.waivers, waiver]})
    tx.log(row.session_id, GateWaived(commit=row.commit, reason=reason, pull_request_id=row.id), by)
    waived = machine.Waived(kinds.is_withheld(tx, row), evidence.verdict == "failed")
    await pull_requests.apply(tx, row, waived, by=by)


async def merge(tx: Tx, row: PullRequestRow, commit: str, by: Actor) -> ActionRow:
    """Works after the session has closed, which is when most pull requests are read."""
    payload = GitMerge(
        commit=commit, into=row.base_branch, message=f"Merge: {row.title}", pull_request_id=row.id
    )
    session = await tx.get(SessionRow, row.session_id)
    return await pipeline.propose(tx, Proposal(session, kinds.Merge(), payload, by))


@settling("git_merge")
async def follow_merge(tx: Tx, action: ActionRow) -> None:
    """Records a pull request as merged, or sends its conflict back."""
    asked = GitMerge(**action.payload)
    row = await tx.find(PullRequestRow, asked.pull_request_id) if asked.pull_request_id else None
    # Once it has moved on, what became of an earlier commit is not news about it.
    if row is None or row.commit != asked.commit or action.status == "rejected":
        return None
    if action.status != "executed":
        return await pull_requests.apply(tx, row, machine.NotMerged(action.error))
    merged = Merged.model_validate(action.result)
    if merged.report:
        _record_gate(tx, row, merged.report, merged.refused)
    if not (merged.conflicts or merged.refused):
        return await pull_requests.apply(tx, row, machine.Merged(merged.where))
    why = f"It conflicts with {row.base_branch} in {', '.join(merged.conflicts)}."
    if merged.refused:
        failing = corrections.what_fails(row.evidence)
        why = f"Together with what {row.base_branch} has gained, it fails: {failing}."
    obstacle = await _find_somebody(tx, row, action.proposed_by)
    path = next(iter(merged.conflicts), None)
    sent_back = SentBack(row, why, path=path, conflicts_with=merged.commit)
    conflicted = machine.Conflicted(why, obstacle.detail if obstacle else None)
    return await pull_requests.apply(tx, row, conflicted, if_sent_back=sent_back)


def _record_gate(tx: Tx, row: PullRequestRow, report: GateReport, failed: bool) -> None:
    """Its evidence is now that of the merge, so that a waiver covers what stopped it."""
    row.evidence = row.evidence.model_copy(update={"head": report})
    finished = GateFinished(
        stage="integration",
        failed=failed,
        report=report,
        pull_request_id=row.id,
        headline=row.evidence.headline,
        verdict=row.evidence.verdict,
    )
    tx.log(row.session_id, finished)


async def _find_somebody(tx: Tx, row: PullRequestRow, by: Actor) -> Refusal | None:
    """Work on code needs no lead, so a closed session can take it up again."""
    if row.author is None:
        reopen(tx, await tx.get(SessionRow, row.session_id), by)
    return await why_nobody_can(tx, row)


async def why_nobody_can(tx: Tx, row: PullRequestRow) -> Refusal | None:
    """Why no agent can work on the pull request now, if that is so."""
    if (await tx.get(SessionRow, row.session_id)).status != "open":
        return Refusal("session_closed", "Its session is closed. Reopen the session.")
    if row.author and not await tx.find(AgentRow, (row.session_id, row.author)):
        detail = f"Its author, {row.author}, is not active. Hand over to it."
        return Refusal("agent_not_active", detail)
    return None
