"""Who is alive, from what each process says every second. Each replica keeps its own list."""

import asyncio
import contextlib
import time

from crewdock_contracts.queries import Presence

ALIVE_SECONDS = 5
REMEMBERED_SECONDS = 30
"""A broker that was killed may be back in a moment, and its actions wait for it."""
_ROLL_CALL_SECONDS = 2.5


class Roster:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[Presence, float]] = {}
        self._started = time.monotonic()
        self._heard_a_broker = asyncio.Event()

    async def heard(self, presence: Presence) -> None:
        self._seen[presence.instance] = (presence, time.monotonic())
        if presence.service == "broker":
            self._heard_a_broker.set()
        if presence.leaving:
            del self._seen[presence.instance]

    def present(
        self, service: str | None = None, within_s: float = ALIVE_SECONDS
    ) -> list[Presence]:
        since = time.monotonic() - within_s
        return [p for p, at in self._seen.values() if at > since and service in (None, p.service)]

    def silent_s(self, instance: str) -> float:
        return time.monotonic() - self._seen.get(instance, (None, self._started))[1]

    def is_present(self, instance: str, within_s: float = ALIVE_SECONDS) -> bool:
        return instance in self._seen and self.silent_s(instance) < within_s

    async def roll_call(self) -> None:
        """A new replica waits to hear a broker, or it would take a silence for an absence."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._heard_a_broker.wait(), _ROLL_CALL_SECONDS)
