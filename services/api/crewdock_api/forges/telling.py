"""Keeps what Crewdock says on the forge in step with a session's log. It needs only the record."""

import contextlib
from collections.abc import AsyncIterator
from datetime import datetime
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.facts import settling
from crewdock_api.actions.kind import Proposal
from crewdock_api.context import Api
from crewdock_api.delivery import tasks
from crewdock_api.forges import issues, kinds
from crewdock_api.forges.rules import briefs, posts, words
from crewdock_api.record.columns import now
from crewdock_api.record.tables import (
    ActionRow,
    HeardRow,
    LogRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
    TieRow,
)
from crewdock_api.record.transaction import Tx
from crewdock_api.runs import views
from crewdock_contracts.actions import ForgeComment, ForgeStatus
from crewdock_contracts.errors import Refusal
from crewdock_contracts.resources import Session

INTERVAL_SECONDS = 2
Post = ForgeComment | ForgeStatus

_DUE = (
    sa.select(SessionRow.project_id, SessionRow.id)
    .join_from(TieRow, SessionRow)
    .join(LogRow)
    .where((LogRow.last_seq > TieRow.told_seq) | (TieRow.retry_at <= sa.bindparam("now")))
)


@settling("open_pr", "open_infra_pr")
async def tie(tx: Tx, action: ActionRow) -> None:
    """From now on, its session's verdicts are told to the forge."""
    if (action.result or {}).get("number") and not await tx.find(TieRow, action.session_id):
        tx.add(TieRow(session_id=action.session_id))


async def sweep(api: Api) -> None:
    async with api.read() as reader:
        due = (await reader.sql.execute(_DUE, {"now": now()})).all()
    for project_id, session_id in due:
        with contextlib.suppress(Refusal):
            async with api.project(project_id) as tx:
                await _tell(api, tx, await tx.get(SessionRow, session_id))


async def _tell(api: Api, tx: Tx, session: SessionRow) -> None:
    tied, [seen] = await tx.get(TieRow, session.id), await views.summaries(tx, api.flow, [session])
    link = f"{api.settings.public_url}/sessions/{session.id}"
    later = [await _post(tx, session, post) async for post in _wanted(tx, tied, seen, link)]
    tied.told_seq, tied.retry_at = seen.last_seq, min(filter(None, later), default=None)


async def _post(tx: Tx, session: SessionRow, post: Post) -> datetime | None:
    """Returns when to look again, if it is not due yet."""
    kind = kinds.Comment() if isinstance(post, ForgeComment) else kinds.Status()
    place, payload = "key" if isinstance(post, ForgeComment) else "commit", post.model_dump()
    query = sa.select(ActionRow).filter_by(session_id=session.id, type=kind.type)
    attempts = [
        posts.Attempt(_gist(action.payload) == _gist(payload), action.status, action.ended_at)
        for action in await tx.all(query.order_by(ActionRow.created_at.desc()))
        if action.payload[place] == payload[place]
    ]
    due_at = posts.due_at(attempts, now())
    if due_at is None or due_at > now():
        return due_at
    await pipeline.propose(tx, Proposal(session, kind, post))
    return None


def _gist(payload: dict[str, Any]) -> dict[str, Any]:
    """With the link, replicas that differ in their address would correct each other forever."""
    return payload | {"url": None, "text": words.without_link(payload.get("text", ""))}


async def _wanted(tx: Tx, tied: TieRow, seen: Session, link: str) -> AsyncIterator[Post]:
    if (forge := tx.project.forge) is None:
        return
    query = sa.select(PullRequestRow).filter_by(session_id=seen.id).order_by("created_at")
    requests = [row for row in await tx.all(query) if briefs.is_on(forge, row.url)]
    for row in requests:
        gated, verdict = row.evidence.head, row.evidence.verdict
        if gated and verdict and gated.commit == row.commit:
            headline = row.evidence.headline
            yield ForgeStatus(commit=row.commit, verdict=verdict, description=headline, url=link)
        async for answer in _answers(tx, row, seen):
            yield answer
    if tied.issue and seen.issue and briefs.is_on(forge, seen.issue.url):
        newest = await issues.newest_for(tx, seen.project_id, tied.issue)
        if newest and newest.id == seen.id:
            text = words.with_link(await _on_issue(tx, tied, seen, requests), link)
            yield ForgeComment(number=tied.issue, key=f"issue-{tied.issue}", text=text)


async def _on_issue(tx: Tx, tied: TieRow, seen: Session, requests: list[PullRequestRow]) -> str:
    if tied.refusal:
        return words.on_refusal(tied.refusal)
    result = None
    if code := next((row for row in reversed(requests) if row.kind == "code"), None):
        result = words.on_pull_request(code.url or "", code.status, code.evidence.headline)
    elif seen.progress.state == "no_change":
        result = words.summary_of((await tasks.merged_in(tx, seen.id))[-1].summary or "")
    return words.on_issue(seen.progress, result)


async def _answers(tx: Tx, row: PullRequestRow, seen: Session) -> AsyncIterator[ForgeComment]:
    """To each review, once its commit is on the forge, or once its agent cannot go on."""
    is_pushed = row.commit == seen.commit and row.status != "changes_requested"
    query = sa.select(HeardRow, TaskRow).join(TaskRow, TaskRow.id == HeardRow.task_id)
    for heard, task in await tx.sql.execute(query.where(HeardRow.pull_request_id == row.id)):
        is_stalled = task.status == "blocked" or task.waits_for == "answer"
        if row.number and (is_stalled or (task.status == "merged" and is_pushed)):
            commit = None if task.commit == task.base else task.commit
            text = words.on_review(task.status, task.detail, task.summary or "", commit)
            key = f"answer-{sha256(heard.key.encode()).hexdigest()[:20]}"
            yield ForgeComment(number=row.number, key=key, text=text, thread=heard.thread)
