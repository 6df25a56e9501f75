"""Stores what an engine sends under its lease: once, and only what is a turn's own to write."""

from collections.abc import Sequence

from pydantic import ValidationError

from crewdock_api.context import Api
from crewdock_api.record import long_texts, spending, steps
from crewdock_api.record.tables import TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import leases
from crewdock_contracts import events
from crewdock_contracts.base import SERVER
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Entry
from crewdock_contracts.flow import Flow
from crewdock_contracts.turns import Write, Written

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
        events.TaskAsked,
        events.TaskReported,
        events.TaskReviewed,
        events.ToolCall,
    )
}


async def append(api: Api, write: Write) -> Written:
    if written := await try_as_step(api, write):
        return written
    async with api.transaction() as tx:
        _, budget_left = await store(tx, api.flow, write)
    return Written(budget_left_usd=budget_left)


async def store(tx: Tx, flow: Flow, write: Write) -> tuple[TurnRow, float | None]:
    """Appends a write's entries unless it has been seen. Gives the locked turn and its budget."""
    turn, budget_left = await leases.lock(tx, write.lease)
    if write.number <= turn.writes:
        return turn, budget_left
    _check(flow, write, turn.agent, turn.thread)
    turn.writes, turn.deaths = write.number, 0 if _is_progress(write.entries) else turn.deaths
    for entry in write.entries:
        tx.append(turn.session_id, entry, turn.id)
    spent_usd = await spending.count(tx, turn, write.entries)
    return turn, None if budget_left is None else budget_left - spent_usd


async def try_as_step(api: Api, write: Write, *, unless_told: bool = False) -> Written | None:
    """A short cut for the commonest write: one agent's, in its own thread. None stores nothing."""
    entries = write.entries
    sources = {(entry.actor.id, entry.thread) for entry in entries if entry.actor != SERVER}
    if len(sources) != 1 or len({entry.thread for entry in entries}) != 1:
        return None
    if any(long_texts.has_any(entry.payload) for entry in entries):
        return None
    [(agent, thread)] = sources
    _check(api.flow, write, agent, thread)
    is_progress = _is_progress(entries)
    stored = await steps.store_step(
        api.database, write, agent, thread, is_progress=is_progress, unless_told=unless_told
    )
    if stored is None:
        return None
    await api.announce(stored.session_id, entries, stored.last_seq)
    return Written(budget_left_usd=stored.budget_left_usd)


def _is_progress(entries: Sequence[Entry]) -> bool:
    return any(entry.type in _PROGRESS for entry in entries)


def _check(flow: Flow, write: Write, agent: str, thread: str | None) -> None:
    """An engine cannot write what only a person or the api can have done."""
    subagents = flow.subagents_of(agent)
    names = {agent, *subagents}
    threads = {thread, *(f"{name}/{write.lease.turn_id}" for name in subagents)}
    for entry in write.entries:
        own_name = entry.actor == SERVER or (
            entry.actor.kind == "agent" and entry.actor.id in names
        )
        if not (own_name and entry.thread in threads and _is_a_turns_own(entry)):
            raise Refusal("forbidden", f"A turn of {agent} cannot write that {entry.type}.")
        try:
            entry.parsed()
        except ValidationError as error:
            raise Refusal("invalid", f"That is not a valid {entry.type}.") from error


def _is_a_turns_own(entry: Entry) -> bool:
    closing_notice = entry.type == events.AgentResponse.TYPE and (
        entry.payload.get("origin") == "server" or entry.payload.get("notice")
    )
    return entry.type in _A_TURNS_OWN and not closing_notice
