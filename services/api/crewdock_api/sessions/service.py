"""Opening sessions, and activating agents in them."""

from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import AgentRow, LogRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentActivated, SessionReopened
from crewdock_contracts.requests import OpenSession

_OPEN = (
    sa.select(SessionRow)
    .filter_by(project_id=sa.bindparam("project"), status="open")
    .order_by(SessionRow.created_at)
)


def open_session(tx: Tx, request: OpenSession, by: Actor) -> SessionRow:
    session = SessionRow(
        id=new_id("ses"),
        project_id=tx.project.id,
        status="open",
        opened_by=by.id,
        created_at=now(),
        **dict(request),
    )
    tx.add(LogRow(session_id=session.id))
    return tx.add(session)


def reopen(tx: Tx, session: SessionRow, by: Actor) -> None:
    """For more work on its pull requests. Nothing that closing let go of comes back."""
    if session.status == "closed":
        session.status = "open"
        tx.log(session.id, SessionReopened(), by)


async def open_sessions(tx: Tx) -> Sequence[SessionRow]:
    """Oldest first."""
    return await tx.all(_OPEN, project=tx.project.id)


async def require_open(tx: Tx, session_id: str) -> SessionRow:
    session = await tx.get(SessionRow, session_id)
    if session.status != "open":
        raise Refusal("session_closed", "The session is closed. Open a new one.")
    return session


async def activate(tx: Tx, session: SessionRow, agent: str, handed_by: str | None) -> None:
    await tx.sql.merge(
        AgentRow(
            session_id=session.id,
            agent=agent,
            project_id=session.project_id,
            handed_by=handed_by,
            activated_at=now(),
        )
    )
    tx.log(session.id, AgentActivated(agent=agent), Actor(kind="agent", id=agent))


async def where_active(tx: Tx, agent: str) -> str | None:
    """The open session in which the agent is active. Closing a session deactivates its agents."""
    query = sa.select(AgentRow.session_id).filter_by(project_id=tx.project.id, agent=agent)
    return await tx.first(query.order_by(AgentRow.activated_at.desc()))
