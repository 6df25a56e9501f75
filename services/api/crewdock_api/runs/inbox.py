"""The sessions that wait for a person or are under way, however many others have ended.

The database picks the candidates, so that no finished session is read. Their progress then decides.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from crewdock_api.delivery import rules
from crewdock_api.delivery.machines.task import FINISHED
from crewdock_api.record.tables import (
    ActionRow,
    EventRow,
    LogRow,
    PlanRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
)
from crewdock_api.record.transaction import Reader, view
from crewdock_api.runs import reading, views
from crewdock_contracts.flow import Flow
from crewdock_contracts.resources import Inbox, InboxEntry, Page, Session

_IS_CODE = PullRequestRow.kind == "code"


def _having(table: Any, *conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return SessionRow.id.in_(sa.select(table.session_id).where(*conditions))


def _with_code(*statuses: str) -> sa.ColumnElement[bool]:
    """A pull request in one of these states holds all of the session's work."""
    return _having(
        PullRequestRow,
        _IS_CODE,
        PullRequestRow.status.in_(statuses),
        PlanRow.session_id == PullRequestRow.session_id,
        PlanRow.head == PullRequestRow.commit,
    )


_IS_OPEN = SessionRow.status == "open"
_UNFINISHED = TaskRow.status.not_in(FINISHED)
_UNCHANGED = _having(PlanRow, PlanRow.unchanged.is_(True)) & ~_having(PullRequestRow, _IS_CODE)
_MAY_HAVE_RESULT = _with_code("open", "merged", "closed") | _UNCHANGED
# A pull request can wait for approval, or be opened, after its session has closed.
_IS_OPENING = _having(
    ActionRow, ActionRow.status.in_(["pending", "executing"]), ActionRow.type == "open_pr"
)
_IS_LIVE = (_IS_OPEN & reading.BUSY) | _IS_OPENING
_IS_UNSETTLED = (
    _IS_LIVE
    | (_IS_OPEN & (_having(TaskRow, _UNFINISHED) | ~_MAY_HAVE_RESULT))
    | _with_code("blocked")
)
_LAST_EVENT = (EventRow.session_id == SessionRow.id) & (EventRow.seq == LogRow.last_seq)
_ACTIVE_AT = sa.func.coalesce(EventRow.at, SessionRow.created_at)


async def of(reader: Reader, flow: Flow, among: sa.Select[SessionRow], limit: int) -> Inbox:
    dated = among.add_columns(_ACTIVE_AT).join(LogRow, LogRow.session_id == SessionRow.id)
    dated = dated.outerjoin(EventRow, _LAST_EVENT).limit(limit + 1)
    unsettled = dated.where(_IS_UNSETTLED).order_by(_IS_LIVE.desc(), _ACTIVE_AT.desc())
    delivered = dated.where(_with_code("open")).order_by(_ACTIVE_AT.desc())
    first, second = [(await reader.sql.execute(query)).all() for query in (unsettled, delivered)]
    found = {row.id: (row, at) for row, at in (*first[:limit], *second[:limit])}
    lanes = await _lanes(reader, flow, found)
    return Inbox(
        needs_you=Page(items=lanes["needs_you"], more=len(first) > limit),
        working=Page(items=lanes["working"]),
        to_review=Page(items=lanes["to_review"], more=len(second) > limit),
    )


async def _lanes(
    reader: Reader, flow: Flow, found: Mapping[str, tuple[SessionRow, datetime]]
) -> dict[str, list[InboxEntry]]:
    rows = [row for row, _ in sorted(found.values(), key=itemgetter(1), reverse=True)]
    in_review = await _in_review(reader, [*found])
    lanes = defaultdict(list)
    for session in await views.summaries(reader, flow, rows):
        request = in_review.get(session.id)
        if lane := _lane_of(session, request):
            lanes[lane].append(_entry(session, request, found[session.id][1]))
    return lanes


async def _in_review(reader: Reader, ids: list[str]) -> dict[str, PullRequestRow]:
    query = sa.select(PullRequestRow).filter_by(kind="code", status="open")
    found = await reader.all(query.where(PullRequestRow.session_id.in_(ids)))
    return {request.session_id: request for request in found}


def _lane_of(session: Session, in_review: PullRequestRow | None) -> str | None:
    if session.progress.need:
        return "needs_you"
    if session.progress.state == "working":
        return "working"
    return "to_review" if in_review and session.progress.state == "delivered" else None


def _entry(session: Session, in_review: PullRequestRow | None, active_at: datetime) -> InboxEntry:
    return view(
        InboxEntry,
        session,
        title=session.title or rules.title_of(session.brief or "") or None,
        verdict=in_review and in_review.evidence.verdict,
        headline=in_review and in_review.evidence.headline,
        active_at=active_at,
    )
