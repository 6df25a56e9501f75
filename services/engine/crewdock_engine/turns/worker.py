"""Holds this engine's turns: claims them, keeps their leases, and lets them go."""

import asyncio
import contextlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from crewdock_contracts import flow
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.events import AgentError
from crewdock_contracts.subjects import CLAIM_TURN, HEARTBEAT
from crewdock_contracts.turns import HEARTBEAT_SECONDS, ClaimTurn, Heartbeat, Lease, Turn, TurnRef
from crewdock_engine.metrics import LIVE_TURNS
from crewdock_engine.turns.agent import Agent
from crewdock_engine.turns.endings import TurnFailed, TurnGone
from crewdock_engine.turns.loop import attempt
from crewdock_engine.turns.run import Engine, Run
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.tracing import span

HANDOVER_S = 3
"""After this, a turn is left to be found by its lease running out."""


@dataclass(frozen=True)
class _Held:
    run: Run
    task: asyncio.Task[None]


class Worker:
    def __init__(self, engine: Engine, roster: Mapping[str, Agent]) -> None:
        self._engine = engine
        self._roster = roster
        self._held: dict[Lease, _Held] = {}
        self._claiming: set[str] = set()
        self._tasks = Tasks()
        self._leaving = False
        LIVE_TURNS.set_function(lambda: len(self._held))

    async def claim(self, ready: TurnRef) -> None:
        if self._leaving:
            raise Unavailable("This engine is shutting down.")
        # A slow api announces a turn again and again. A claim for each would only slow it more.
        if ready.turn_id not in self._claiming and (turn := await self._claim(ready.turn_id)):
            await self._start(Run.of(self._engine, turn))

    async def drop(self, lease: Lease) -> None:
        """Cancelling the task closes its model request. The api has done the rest."""
        if held := self._held.pop(lease, None):
            held.task.cancel()

    async def keep_leases(self) -> None:
        """Does not wait for an answer: one lost request must not outlast the leases."""
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if self._held:
                self._tasks.spawn(self._renew())

    async def hand_over(self) -> None:
        self._leaving = True
        runs = [held.run for held in self._held.values()]
        await self._tasks.close()
        await asyncio.gather(*map(_release, runs))

    async def _claim(self, turn_id: str) -> Turn | None:
        engine = self._engine
        claim = ClaimTurn(turn_id=turn_id, engine=engine.instance, claim_id=secrets.token_hex(12))
        self._claiming.add(turn_id)
        try:
            return (await engine.link.insist(CLAIM_TURN, claim)).turn
        finally:
            self._claiming.remove(turn_id)

    async def _start(self, run: Run) -> None:
        if self._leaving:
            await _release(run)
            return
        task = self._tasks.spawn(self._take(run))
        self._held[run.turn.lease] = _Held(run, task)
        task.add_done_callback(lambda _: self._held.pop(run.turn.lease, None))

    async def _renew(self) -> None:
        lost = await self._engine.link.ask(HEARTBEAT, Heartbeat(leases=list(self._held)))
        for lease in lost.leases:
            await self.drop(lease)

    async def _take(self, run: Run) -> None:
        with contextlib.suppress(TurnGone), span(f"turn {run.agent}"):
            agent = self._roster.get(flow.DEV if flow.is_dev(run.agent) else run.agent)
            await run.journal.end(await attempt(run, agent) if agent else _unknown(run.agent))


def _unknown(agent: str) -> AgentError:
    message = f"This engine has no agent named {agent}. Run the same release as the api."
    return AgentError(reason="unknown_agent", message=message, origin="infra")


async def _release(run: Run) -> None:
    with contextlib.suppress(TurnGone, TurnFailed, Refusal, TimeoutError):
        async with asyncio.timeout(HANDOVER_S):
            await run.journal.release()
