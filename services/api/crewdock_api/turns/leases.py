"""Claiming, renewing and writing under a lease."""

from datetime import timedelta

import sqlalchemy as sa
from pydantic import ValidationError

from crewdock_api.context import Api
from crewdock_api.projects import spend
from crewdock_api.record.columns import now
from crewdock_api.record.tables import EventRow, ProjectRow, TurnRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_api.turns.lifecycle import locked_turn
from crewdock_contracts import events, flow
from crewdock_contracts.base import SERVER
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Entry
from crewdock_contracts.turns import (
    Claimed,
    ClaimTurn,
    Heartbeat,
    Lease,
    Lost,
    Turn,
    Write,
    Written,
)

_PROGRESS = {events.ModelReplied.TYPE, events.ToolResult.TYPE}
_A_TURNS_OWN = _PROGRESS | {
    payload.TYPE
    for payload in (
        events.AgentBriefed,
        events.AgentNote,
        events.AgentResponse,
        events.DelegationEnded,
        events.DelegationStarted,
        events.HistoryCompacted,
        events.LimitReached,
        events.ModelRetrying,
        events.QuestionsAsked,
        events.StartAttempted,
        events.TaskReported,
        events.ToolCall,
    )
}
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


async def store(tx: Tx, write: Write) -> tuple[TurnRow, float | None]:
    """Appends a write's entries unless it has been seen. Gives the locked turn and its budget."""
    turn, budget_left = await _held(tx, write.lease, _HELD_AND_LOCKED)
    if write.number <= turn.writes:
        return turn, budget_left
    turn.writes = write.number
    for entry in write.entries:
        tx.append(turn.session_id, _checked(turn, entry), turn.id)
        turn.deaths = 0 if entry.type in _PROGRESS else turn.deaths
    spent_usd = await spend.count(tx, turn.project_id, turn.session_id, write.entries)
    return turn, None if budget_left is None else budget_left - spent_usd


async def append(api: Api, write: Write) -> Written:
    async with api.transaction() as tx:
        turn, budget_left = await store(tx, write)
    last_seq = tx.last_seq.get(turn.session_id) or await _last_seq(api, turn, write)
    return Written(last_seq=last_seq, budget_left_usd=budget_left)


async def _last_seq(api: Api, turn: TurnRow, write: Write) -> int:
    """For a write that was stored before, and whose answer was lost."""
    last_type = [entry.type for entry in write.entries[-1:]]
    query = sa.select(sa.func.max(EventRow.seq)).filter_by(turn_id=turn.id)
    async with api.read() as reader:
        return await reader.first(query.where(EventRow.type.in_(last_type or _A_TURNS_OWN))) or 0


async def _held(
    reader: Reader, lease: Lease, query: sa.Select[TurnRow, float | None]
) -> tuple[TurnRow, float | None]:
    found = await reader.sql.execute(query, {"turn": lease.turn_id, "held": lease.fence})
    for turn, budget_left in found:
        return turn, budget_left
    raise Refusal("lease_lost", "The turn has ended, or has gone to another engine.")


def _checked(turn: TurnRow, entry: Entry) -> Entry:
    """An engine cannot write what only a person or the api can have done."""
    subagent = turn.agent == flow.INFRA and entry.actor.id == flow.INFRA_WORKFLOWS
    own_name = entry.actor.kind == "agent" and (entry.actor.id == turn.agent or subagent)
    own_thread = entry.thread in (turn.thread, f"{flow.INFRA_WORKFLOWS}/{turn.id}")
    closing_notice = entry.type == events.AgentResponse.TYPE and (
        entry.payload.get("origin") == "server" or entry.payload.get("notice")
    )
    own_type = entry.type in _A_TURNS_OWN and not closing_notice
    if not (own_type and own_thread and (own_name or entry.actor == SERVER)):
        raise Refusal("forbidden", f"A turn of {turn.agent} cannot write that {entry.type}.")
    try:
        entry.parsed()
    except ValidationError as error:
        raise Refusal("invalid", f"That is not a valid {entry.type}.") from error
    return entry
