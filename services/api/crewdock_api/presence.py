"""Who is alive, from what each process says every second. Each replica keeps its own list."""

import asyncio
import contextlib
import time
from collections.abc import Iterable

from crewdock_contracts.queries import Presence

ALIVE_SECONDS = 5
REMEMBERED_SECONDS = 60
"""A broker that was killed or is being restarted may be back in a moment. Work waits for it."""
_ROLL_CALL_SECONDS = 2.5


class Presences:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[Presence, float]] = {}
        self._started = self._last_word = self._hearing_since = time.monotonic()
        self._brokers_due: dict[str, float] = {}
        self._runners_heard: dict[str, float] = {}
        self._heard_a_broker = asyncio.Event()

    async def heard(self, presence: Presence) -> None:
        self._note_a_word()
        self._seen[presence.instance] = (presence, time.monotonic())
        if presence.service == "runner":
            self._runners_heard[presence.instance] = time.monotonic()
        if presence.service == "broker":
            self.remember([presence.instance])
            self._heard_a_broker.set()
        if presence.leaving:
            del self._seen[presence.instance]

    def present(self, service: str | None = None) -> list[Presence]:
        since = time.monotonic() - ALIVE_SECONDS
        return [p for p, at in self._seen.values() if at > since and service in (None, p.service)]

    def silent_s(self, instance: str) -> float:
        return time.monotonic() - self._seen.get(instance, (None, self._started))[1]

    def fallen_silent(self, service: str, for_s: float) -> list[str]:
        """Those that were heard lately, have not said that they leave, and are heard no more."""
        known = [name for name, (said, _) in self._seen.items() if said.service == service]
        return [name for name in known if for_s < self.silent_s(name) < REMEMBERED_SECONDS]

    def connection_of(self, instance: str) -> str | None:
        """None unless it has been heard lately."""
        if instance not in self._seen or self.silent_s(instance) > REMEMBERED_SECONDS:
            return None
        return self._seen[instance][0].connection

    def is_present(self, instance: str) -> bool:
        return instance in self._seen and self.silent_s(instance) < ALIVE_SECONDS

    def hearing_s(self) -> float:
        """For how long the bus has carried words. A replica hears itself, so silence is a fault."""
        moment = time.monotonic()
        return 0 if moment - self._last_word > ALIVE_SECONDS else moment - self._hearing_since

    def remember(self, brokers: Iterable[str]) -> None:
        self._brokers_due |= dict.fromkeys(brokers, time.monotonic() + REMEMBERED_SECONDS)

    def remembered_brokers(self) -> set[str]:
        """Those that are here or may soon be. A time in which nobody was heard does not count."""
        return {broker for broker, due in self._brokers_due.items() if due > self._last_word}

    def may_return(self, runner: str) -> bool:
        """It was here lately, or this replica has not listened for long enough to say."""
        last_heard = max(self._runners_heard.get(runner, 0), self._hearing_since)
        return time.monotonic() - last_heard < REMEMBERED_SECONDS

    def _note_a_word(self) -> None:
        moment = time.monotonic()
        if moment - self._last_word > ALIVE_SECONDS:
            self._hearing_since = moment
            self.remember(self.remembered_brokers())
        self._last_word = moment

    async def roll_call(self) -> None:
        """A new replica waits to hear a broker, or it would take a silence for an absence."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._heard_a_broker.wait(), _ROLL_CALL_SECONDS)
