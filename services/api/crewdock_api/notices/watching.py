"""Finds the sessions that have news. One transaction marks it as told and queues its notices."""

import contextlib
from typing import Any

import sqlalchemy as sa

from crewdock_api.actions.facts import ActionSettled
from crewdock_api.context import Api
from crewdock_api.notices import reading
from crewdock_api.notices.rules import wording
from crewdock_api.notices.rules.occasions import Watch, advance
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import (
    LogRow,
    NoticeAddressRow,
    NoticeRow,
    NoticeWatchRow,
    SessionRow,
)
from crewdock_api.record.transaction import Tx
from crewdock_api.turns.facts import TurnEnded
from crewdock_contracts.errors import Refusal
from crewdock_contracts.flow import Flow
from crewdock_contracts.notices import Notice
from crewdock_contracts.resources import Session

INTERVAL_SECONDS = 2
OPEN_INTERVAL_SECONDS = 30

_WATCHED = (
    sa.select(SessionRow.id, NoticeWatchRow)
    .join_from(SessionRow, LogRow)
    .outerjoin(NoticeWatchRow, NoticeWatchRow.session_id == SessionRow.id)
    .where(SessionRow.project_id.in_(sa.select(NoticeAddressRow.project_id)))
)
_OPEN = _WATCHED.where(SessionRow.status == "open")
_STIRRED = _WATCHED.where(
    NoticeWatchRow.seen_seq.is_distinct_from(LogRow.last_seq) | NoticeWatchRow.held.is_not(None)
)
_ONE = _STIRRED.where(SessionRow.id == sa.bindparam("session"))


async def begin(tx: Tx, flow: Flow) -> None:
    """With a project's first address: where its sessions stand now is not news."""
    ids = sa.select(SessionRow.id).filter_by(project_id=tx.project.id)
    await tx.sql.execute(sa.delete(NoticeWatchRow).where(NoticeWatchRow.session_id.in_(ids)))
    for session, occasion in await reading.occasions(tx, flow, await tx.all(ids)):
        watch = Watch(told=(occasion,) if occasion else ())
        _store(tx.add(NoticeWatchRow(session_id=session.id)), session, watch)


async def look(api: Api, fact: ActionSettled | TurnEnded) -> None:
    """Queues a notice, if its session has come to rest with news."""
    if isinstance(fact, TurnEnded):
        await _look_at(api, _ONE, session=fact.turn.session_id)
    elif fact.action.turn_id is None:
        await _look_at(api, _ONE, session=fact.action.session_id)


async def sweep(api: Api) -> None:
    await _look_at(api, _STIRRED)


async def sweep_open(api: Api) -> None:
    """A role, or another session's hold on a lead, changes progress and leaves the log as it is."""
    await _look_at(api, _OPEN)


async def _look_at(api: Api, sessions: sa.Select[Any, Any], **values: str) -> None:
    """Reads first without a lock, so that a session which is at work is never held up."""
    async with api.read() as reader:
        rows = dict((await reader.sql.execute(sessions, values)).all())
        found = await reading.occasions(reader, api.flow, [*rows])
    for session, occasion in found:
        if _needs_noting(rows[session.id], session, occasion):
            with contextlib.suppress(Refusal):  # The project may be gone by now.
                async with api.project(session.project_id) as tx:
                    await _note(api, tx, session.id)


def _needs_noting(row: NoticeWatchRow | None, session: Session, occasion: str | None) -> bool:
    watch = _watch_in(row)
    is_noted = _seen_seq(session) in (None, row and row.seen_seq)
    return not is_noted or advance(watch, occasion, now())[0] != watch


async def _note(api: Api, tx: Tx, session_id: str) -> None:
    [(session, occasion)] = await reading.occasions(tx, api.flow, [session_id])
    row = await tx.find(NoticeWatchRow, session_id)
    watch, is_news = advance(_watch_in(row), occasion, now())
    _store(row or tx.add(NoticeWatchRow(session_id=session_id)), session, watch)
    if is_news:
        public_url = api.settings.public_url
        await _queue(tx, wording.about_session(public_url, tx.project.name, session, now()))


async def _queue(tx: Tx, notice: Notice) -> None:
    addresses = sa.select(NoticeAddressRow.id).filter_by(project_id=tx.project.id)
    for address_id in await tx.all(addresses):
        tx.add(NoticeRow(id=new_id("msg"), address_id=address_id, content=notice, due_at=now()))


def _seen_seq(session: Session) -> int | None:
    """None keeps a working session in sight, since it can come to rest without an event."""
    return None if session.progress.state == "working" else session.last_seq


def _watch_in(row: NoticeWatchRow | None) -> Watch:
    return Watch(tuple(row.told), row.held, row.held_since) if row else Watch()


def _store(row: NoticeWatchRow, session: Session, watch: Watch) -> None:
    row.told, row.held, row.held_since = [*watch.told], watch.held, watch.held_since
    row.seen_seq = _seen_seq(session)
