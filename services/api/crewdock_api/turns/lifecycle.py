"""How a turn starts and ends. Kickoffs, corrections and messages all come through `submit`."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.log import entries_of
from crewdock_api.record.tables import InputRow, TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns.facts import LeaseRevoked, TurnEnded
from crewdock_api.turns.open_calls import missing_results
from crewdock_contracts import events
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.events import AgentError, Entry, Payload, TurnKind
from crewdock_contracts.resources import Accepted
from crewdock_contracts.subjects import LEASE_REVOKED, TURN_READY
from crewdock_contracts.turns import Lease, TurnRef

ANNOUNCE_AGAIN = timedelta(seconds=5)

_READ_AT_THE_END = [
    payload.TYPE
    for payload in (
        events.DelegationEnded,
        events.DelegationStarted,
        events.QuestionsAsked,
        events.StartAttempted,
        events.TaskReported,
        events.TaskReviewed,
        events.ToolCall,
        events.ToolResult,
    )
]
_LIVE = (
    sa.select(TurnRow)
    .where(TurnRow.session_id == sa.bindparam("session"), TurnRow.agent == sa.bindparam("name"))
    .with_for_update()
)


async def live_turn(tx: Tx, session_id: str, agent: str) -> TurnRow | None:
    return await tx.sql.scalar(_LIVE, {"session": session_id, "name": agent})


async def locked_turn(tx: Tx, turn_id: str) -> TurnRow | None:
    return await tx.first(sa.select(TurnRow).filter_by(id=turn_id).with_for_update())


def note(tx: Tx, turn: TurnRow, payload: Payload, by: Actor | None = None) -> None:
    """Logs an event of the turn, in its agent's name unless told otherwise."""
    entry = Entry.of(payload, by or Actor(kind="agent", id=turn.agent), turn.thread)
    tx.append(turn.session_id, entry, turn.id)


def new_input(
    session_id: str, agent: str, kind: TurnKind, text: str = "", by: Actor = SERVER
) -> InputRow:
    common = {"session_id": session_id, "agent": agent, "thread": agent}
    return InputRow(id=new_id("inp"), kind=kind, text=text, by=by, **common)


async def submit(tx: Tx, given: InputRow) -> Accepted:
    """Starts a turn if the agent has none, and else waits in the record for that one to end."""
    if await live_turn(tx, given.session_id, given.agent) is None:
        return Accepted(id=start(tx, [given]).id, queued=False)
    return enqueue(tx, given)


def enqueue(tx: Tx, given: InputRow) -> Accepted:
    tx.add(given)
    if given.kind != "kickoff":
        queued = events.MessageQueued if given.kind == "message" else events.CorrectionQueued
        payload = queued(queued_id=given.id, agent=given.agent, text=given.text)
        tx.log(given.session_id, payload, given.by, given.thread)
    return Accepted(id=given.id, queued=True)


async def cancel_input(tx: Tx, waiting: InputRow, by: Actor) -> None:
    tx.log(waiting.session_id, events.MessageCancelled(queued_id=waiting.id), by, waiting.thread)
    await tx.delete(waiting)


def start(tx: Tx, inputs: Sequence[InputRow]) -> TurnRow:
    """For an agent that has no live turn."""
    first = inputs[0]
    turn = TurnRow(
        id=new_id("trn"),
        project_id=tx.project.id,
        session_id=first.session_id,
        agent=first.agent,
        thread=first.thread,
        task_id=first.task_id,
        kind=first.kind,
        fence=0,
    )
    note(tx, tx.add(turn), events.TurnStarted(kind=turn.kind))
    for given in inputs:
        if given.kind != "kickoff":
            started = events.UserMessage if given.kind == "message" else events.CorrectionStarted
            note(
                tx, turn, started(queued_id=given.id, agent=given.agent, text=given.text), given.by
            )
    note(tx, turn, events.AgentStatus(status="working"))
    offer_to_engines(tx, turn)
    return turn


def offer_to_engines(tx: Tx, turn: TurnRow) -> None:
    """For a turn that no engine holds, or whose engine knows that it has let go."""
    fence_off(turn)
    turn.state, turn.deadline, turn.awaited_action_id = "pending", now() + ANNOUNCE_AGAIN, None
    tx.send(TURN_READY, TurnRef(turn_id=turn.id))


def fence_off(turn: TurnRow) -> None:
    """From the commit on, whoever held the turn can write nothing more."""
    turn.fence, turn.engine, turn.claim_id = turn.fence + 1, None, None


async def revoke_lease(tx: Tx, turn: TurnRow) -> None:
    if turn.engine:
        lease = Lease(turn_id=turn.id, session_id=turn.session_id, fence=turn.fence)
        fence_off(turn)
        await tx.state(LeaseRevoked(lease))


async def tell_engine(api: Api, revoked: LeaseRevoked) -> None:
    """Tells its engine to drop the turn."""
    await api.bus.tell(LEASE_REVOKED, revoked.lease)


async def end(tx: Tx, turn: TurnRow, error: AgentError | None) -> None:
    """The one place where a turn ends, whatever ended it."""
    await revoke_lease(tx, turn)
    entries = await entries_of(tx, turn, _READ_AT_THE_END)
    for result in await missing_results(tx, turn, entries):
        tx.append(turn.session_id, result, turn.id)
    if error:
        note(tx, turn, error)
    await tx.state(TurnEnded(turn, entries, error))
    stopped = error is not None and error.is_a_stop
    note(
        tx,
        turn,
        events.AgentDone(outcome="stopped" if stopped else "failed" if error else "completed"),
    )
    await tx.delete(turn)
    if inputs := next_inputs(await queue_of(tx, turn.session_id, turn.agent)):
        start(tx, inputs)
        for given in inputs:
            await tx.delete(given)
    else:
        note(tx, turn, events.AgentStatus(status="idle"))


async def queue_of(tx: Tx, session_id: str, agent: str) -> Sequence[InputRow]:
    query = sa.select(InputRow).filter_by(session_id=session_id, agent=agent)
    return [each for each in await tx.all(query.order_by(InputRow.position)) if not each.steers]


def next_inputs(queue: Sequence[InputRow]) -> Sequence[InputRow]:
    """The server's inputs go first, one a turn. Then all messages are read together."""
    return [waiting for waiting in queue if waiting.kind != "message"][:1] or queue
