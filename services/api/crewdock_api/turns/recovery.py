"""Finds turns whose engine has died, or that no engine has heard of."""

import asyncio
import contextlib
import time

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.record.columns import now
from crewdock_api.record.tables import TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import lifecycle, stopping
from crewdock_contracts.base import Empty
from crewdock_contracts.errors import NobodyListens, Refusal
from crewdock_contracts.events import AgentError
from crewdock_contracts.limits import ENGINE_DEATHS
from crewdock_contracts.subjects import CHECK_ENGINE, ENGINE
from crewdock_contracts.turns import HEARTBEAT_SECONDS, address_of

INTERVAL_SECONDS = 1

_INTERRUPTED = AgentError(
    reason="turn_interrupted",
    message="The engine that ran this turn stopped answering. The turn goes on from the log.",
    origin="infra",
)
_GIVEN_UP = AgentError(
    reason="turn_abandoned",
    message=f"{ENGINE_DEATHS} engines in a row died on this turn without finishing a step.",
    origin="infra",
)


class Recovery:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._last_look = self._able_since = time.monotonic()

    async def look(self) -> None:
        gone = await _gone_engines(self._api)
        is_overdue = (TurnRow.deadline < now()) & (TurnRow.state != "suspended")
        is_orphaned = (TurnRow.state == "running") & TurnRow.engine.in_(gone)
        async with self._api.read() as reader:
            turns = await reader.all(sa.select(TurnRow).where(is_overdue | is_orphaned))
        if not self._could_have_heard():
            return
        has_engine = bool(self._api.presences.present("engine"))
        for turn in turns:
            if has_engine or turn.state != "pending":
                with contextlib.suppress(Refusal):
                    async with self._api.project(turn.project_id) as tx:
                        await _look_after(self._api, tx, turn.id, gone)

    def _could_have_heard(self) -> bool:
        """While this api, the bus or the database was away, no engine could renew a lease."""
        moment = time.monotonic()
        is_able = self._api.bus.connected and not self._api.database.shortage()
        if not is_able or moment - self._last_look > 2 * HEARTBEAT_SECONDS:
            self._able_since = moment
        self._last_look = moment
        # A connection to a frozen NATS looks healthy for longer than a lease lasts.
        able_s = min(moment - self._able_since, self._api.presences.hearing_s())
        return able_s > 2 * HEARTBEAT_SECONDS


async def _gone_engines(api: Api) -> list[str]:
    """One that is only slow or paused still has its connection, and keeps its whole lease."""

    async def is_gone(engine: str) -> bool:
        try:
            await api.bus.ask(CHECK_ENGINE, Empty(), address_of(engine))
        except Refusal as refusal:
            return isinstance(refusal, NobodyListens)
        return False

    silent = api.presences.fallen_silent(ENGINE, for_s=api.settings.lease_seconds / 3)
    answers = await asyncio.gather(*map(is_gone, silent))
    return [engine for engine, answer in zip(silent, answers, strict=True) if answer]


async def _look_after(api: Api, tx: Tx, turn_id: str, gone: list[str]) -> None:
    turn = await lifecycle.locked_turn(tx, turn_id)
    if turn and turn.state == "running" and turn.engine in gone:
        await _take_from_the_dead(tx, turn)
    elif turn and turn.deadline < now():
        await _when_overdue(api, tx, turn)


async def _when_overdue(api: Api, tx: Tx, turn: TurnRow) -> None:
    match turn.state:
        case "stopping":
            await lifecycle.end(tx, turn, stopping.STOPPED)
        case "pending":
            lifecycle.offer_to_engines(tx, turn)
            # It may be waiting because engines are swamped, and more notices would not help.
            turn.deadline += lifecycle.ANNOUNCE_AGAIN
        case "running" if not _may_yet_renew(api, turn):
            await _take_from_the_dead(tx, turn)


def _may_yet_renew(api: Api, turn: TurnRow) -> bool:
    """An engine that is still heard gets a second lease: a frozen replica may have its renewals."""
    late_s = (now() - turn.deadline).total_seconds()
    return api.presences.is_present(turn.engine or "") and late_s < api.settings.lease_seconds


async def _take_from_the_dead(tx: Tx, turn: TurnRow) -> None:
    turn.deaths += 1
    if turn.deaths >= ENGINE_DEATHS:
        await stopping.cancel_commands(tx, turn)
        await lifecycle.end(tx, turn, _GIVEN_UP)
    else:
        lifecycle.note(tx, turn, _INTERRUPTED)
        await lifecycle.revoke_lease(tx, turn)
        lifecycle.offer_to_engines(tx, turn)
