"""Claiming a lease, renewing it, and checking that it still holds."""

from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.projects import spend
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ProjectRow, TurnRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_api.turns.lifecycle import locked_turn
from crewdock_contracts import flow
from crewdock_contracts.errors import Refusal
from crewdock_contracts.turns import (
    Claimed,
    ClaimTurn,
    Heartbeat,
    Lease,
    Lost,
    Turn,
)

_HELD = (
    sa.select(TurnRow, spend.BUDGET_LEFT)
    .join(ProjectRow, ProjectRow.id == TurnRow.project_id)
    .where(TurnRow.id == sa.bindparam("turn"), TurnRow.fence == sa.bindparam("held"))
    .where(TurnRow.state == "running")
)
_HELD_AND_LOCKED = _HELD.with_for_update(of=TurnRow)


async def claim(api: Api, request: ClaimTurn) -> Claimed:
    async with api.transaction() as tx:
        turn = await locked_turn(tx, request.turn_id)
        if turn is None or (turn.state != "pending" and turn.claim_id != request.claim_id):
            return Claimed(turn=None)
        # A copy of a claim can come late, from a replica that was paused. It resets nothing.
        if turn.state == "pending":
            turn.state, turn.engine, turn.claim_id = "running", request.engine, request.claim_id
            turn.writes = 0
        if turn.state == "running":
            turn.deadline = now() + timedelta(seconds=api.settings.lease_seconds)
        query = sa.select(ProjectRow.models, spend.BUDGET_LEFT).filter_by(id=turn.project_id)
        models, budget_left = (await tx.sql.execute(query)).one()
    subagent = _model_for(flow.INFRA_WORKFLOWS, models)
    claimed = view(
        Turn,
        turn,
        lease=Lease(turn_id=turn.id, session_id=turn.session_id, fence=turn.fence),
        model=_model_for(turn.agent, models),
        subagent_models={flow.INFRA_WORKFLOWS: subagent} if subagent else {},
        budget_left_usd=budget_left,
    )
    return Claimed(turn=claimed)


def _model_for(agent: str, models: dict[str, str]) -> str | None:
    family = flow.DEV if flow.is_dev(agent) else agent
    return models.get(agent) or models.get(family) or models.get("*")


async def renew(api: Api, heartbeat: Heartbeat) -> Lost:
    """A turn that another transaction has locked is left for the next beat."""
    pairs = [(lease.turn_id, lease.fence) for lease in heartbeat.leases]
    held = sa.select(TurnRow.id).where(sa.tuple_(TurnRow.id, TurnRow.fence).in_(pairs))
    renewal = (
        sa.update(TurnRow)
        .where(TurnRow.id.in_(held.with_for_update(skip_locked=True)))
        .values(deadline=now() + timedelta(seconds=api.settings.lease_seconds))
    )
    async with api.transaction() as tx:
        await tx.sql.execute(renewal, execution_options={"synchronize_session": False})
        kept = set(await tx.all(held))
    return Lost(leases=[lease for lease in heartbeat.leases if lease.turn_id not in kept])


async def held(reader: Reader, lease: Lease) -> TurnRow:
    return (await _held(reader, lease, _HELD))[0]


async def lock(tx: Tx, lease: Lease) -> tuple[TurnRow, float | None]:
    """The turn, and what is left of its project's budget."""
    return await _held(tx, lease, _HELD_AND_LOCKED)


async def _held(
    reader: Reader, lease: Lease, query: sa.Select[TurnRow, float | None]
) -> tuple[TurnRow, float | None]:
    found = await reader.sql.execute(query, {"turn": lease.turn_id, "held": lease.fence})
    for turn, budget_left in found:
        return turn, budget_left
    raise Refusal("lease_lost", "The turn has ended, or has gone to another engine.")
