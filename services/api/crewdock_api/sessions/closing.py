"""Closing a session lets go of all that it holds. Its pending actions can still be decided."""

import sqlalchemy as sa

from crewdock_api.delivery import tasks
from crewdock_api.record.tables import AgentRow, HandoffRow, InputRow, SessionRow, TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import lifecycle, stopping
from crewdock_contracts.base import Actor
from crewdock_contracts.events import AgentError, SessionClosed

_ABANDONED = AgentError(reason="session_closed", message="The session was closed.", origin="policy")


async def close(tx: Tx, session: SessionRow, by: Actor) -> None:
    if session.status == "closed":
        return
    session.status = "closed"
    await tx.sql.execute(sa.delete(AgentRow).filter_by(session_id=session.id))
    offers = sa.update(HandoffRow).filter_by(session_id=session.id, status="pending")
    await tx.sql.execute(offers.values(status="abandoned"))
    for waiting in await tx.all(sa.select(InputRow).filter_by(session_id=session.id)):
        await lifecycle.cancel_input(tx, waiting, by)
    await tasks.release_all(tx, session)
    for turn in await tx.all(sa.select(TurnRow).filter_by(session_id=session.id).with_for_update()):
        await stopping.cancel_commands(tx, turn)
        await lifecycle.end(tx, turn, _ABANDONED)
    tx.log(session.id, SessionClosed(), by)
