"""How many sandboxes a broker runs at once, and whose turn is next."""

import asyncio
import time
from collections.abc import Collection
from functools import partial

from crewdock_broker import metrics
from crewdock_broker.sandbox.protocol import SandboxId


class Capacity:
    """A task keeps its place while it waits for its gate. So some places are for gates alone.

    Gates also go first, since they end by themselves. Otherwise the earliest is next.
    """

    def __init__(self, places: int) -> None:
        self.places = places
        self.for_tasks = places - max(1, places // 4)
        self._holders = set[SandboxId]()
        self._queue: dict[SandboxId, asyncio.Event] = {}
        self._asked_at: dict[SandboxId, float] = {}
        metrics.PLACES.set(places)
        metrics.SANDBOX_WAIT.set_function(self._longest_wait_s)
        for state, among in (("running", self._holders), ("waiting", self._queue)):
            for kind in ("task", "gate"):
                metrics.SANDBOXES.labels(kind, state).set_function(partial(_count, among, kind))

    def ask(self, sandbox: SandboxId) -> asyncio.Event:
        """The event is set once the place is the sandbox's. `leave` must follow either way."""
        admitted = self._queue.setdefault(sandbox, asyncio.Event())
        self._asked_at.setdefault(sandbox, time.monotonic())
        self._admit()
        return admitted

    def count_in(self, sandbox: SandboxId) -> None:
        """For one that runs already, even if that exceeds the cap."""
        self._holders.add(sandbox)

    def holds(self, sandbox: SandboxId) -> bool:
        return sandbox in self._holders

    @property
    def is_ample(self) -> bool:
        return len(self._holders) < self.places // 2 and not self._queue

    def leave(self, sandbox: SandboxId) -> None:
        self._holders.discard(sandbox)
        self._queue.pop(sandbox, None)
        self._asked_at.pop(sandbox, None)
        self._admit()

    def _longest_wait_s(self) -> float:
        return max((time.monotonic() - self._asked_at[each] for each in self._queue), default=0)

    def _admit(self) -> None:
        for sandbox in sorted(self._queue, key=lambda each: not each.is_gate):
            if sandbox in self._holders or self._has_room(sandbox):
                self._holders.add(sandbox)
                self._queue.pop(sandbox).set()

    def _has_room(self, sandbox: SandboxId) -> bool:
        tasks = sum(not holder.is_gate for holder in self._holders)
        if sandbox.is_gate:
            # After the cap was lowered, tasks can hold more than their share.
            return len(self._holders) - tasks < self.places - min(tasks, self.for_tasks)
        return tasks < self.for_tasks and len(self._holders) < self.places


def _count(sandboxes: Collection[SandboxId], kind: str) -> int:
    return sum(each.is_gate == (kind == "gate") for each in sandboxes)
