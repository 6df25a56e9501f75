"""Reads what there is to tell of sessions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from crewdock_api.notices.rules.occasions import Efforts, occasion_of
from crewdock_api.record.tables import ActionRow, EventRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Reader
from crewdock_api.runs import views
from crewdock_contracts.events import AgentDone, GateFinished, TaskAsked
from crewdock_contracts.flow import Flow
from crewdock_contracts.policy import FORGE_POSTS
from crewdock_contracts.resources import Session

_AT_ONCE = 200


def _newest(*conditions: sa.ColumnElement[bool]) -> sa.Select[int]:
    return sa.select(EventRow.seq).where(*conditions).order_by(EventRow.seq.desc()).limit(1)


_IDS: sa.BindParameter[Any] = sa.bindparam("ids", expanding=True)
_LAST_END = _newest(
    EventRow.session_id == SessionRow.id, EventRow.type.in_([AgentDone.TYPE, GateFinished.TYPE])
)
_STEPS = sa.select(sa.func.count()).where(
    ActionRow.session_id == SessionRow.id,
    ActionRow.task_id.is_not(None)
    | ActionRow.status.in_(["denied", "rejected", "failed", "unknown"]),
    ActionRow.type.not_in(FORGE_POSTS),
)
_SESSIONS = sa.select(SessionRow, _LAST_END.scalar_subquery(), _STEPS.scalar_subquery()).where(
    SessionRow.id.in_(_IDS)
)
_LAST_QUESTION = _newest(
    TaskRow.id == sa.bindparam("task"),
    EventRow.session_id == TaskRow.session_id,
    EventRow.thread == TaskRow.thread,
    EventRow.type == TaskAsked.TYPE,
)


async def occasions(
    reader: Reader, flow: Flow, ids: Sequence[str]
) -> list[tuple[Session, str | None]]:
    found = []
    for start in range(0, len(ids), _AT_ONCE):
        rows = (await reader.sql.execute(_SESSIONS, {"ids": ids[start : start + _AT_ONCE]})).all()
        efforts = {row.id: Efforts(last_end_seq, steps) for row, last_end_seq, steps in rows}
        for session in await views.summaries(reader, flow, [row for row, *_ in rows]):
            its = await _with_its_question(reader, session, efforts[session.id])
            found.append((session, occasion_of(session, its)))
    return found


async def _with_its_question(reader: Reader, session: Session, efforts: Efforts) -> Efforts:
    need = session.progress.need
    if need is None or need.kind != "answer":
        return efforts
    seq = await reader.sql.scalar(_LAST_QUESTION, {"task": need.id})
    return replace(efforts, last_question_seq=seq)
