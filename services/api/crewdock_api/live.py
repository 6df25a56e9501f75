"""Wakes whoever follows a session, and passes on what is never stored."""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator

from crewdock_contracts.actions import Action
from crewdock_contracts.queries import Progress
from crewdock_contracts.turns import LogGrew, TextDelta

_UNSTORED_BACKLOG = 1000
_STREAMS_KEPT = 1000
_STREAM_CHARACTERS = 32_000


class Streams:
    """The reply that each turn streamed last. A turn may end on another replica, hence the cap."""

    def __init__(self) -> None:
        self._by_turn: dict[str, TextDelta] = {}

    def add(self, delta: TextDelta) -> None:
        """Keeps a reply from its beginning, as far as no piece of it was missed."""
        kept = self._by_turn.pop(delta.turn_id, None)
        if delta.offset == 0:
            kept = delta
        elif kept and kept.stream_id != delta.stream_id:
            kept = None
        elif kept and delta.offset == len(kept.text) < _STREAM_CHARACTERS:
            kept = kept.model_copy(update={"text": kept.text + delta.text})
        if kept:
            self._by_turn[delta.turn_id] = kept
        if len(self._by_turn) > _STREAMS_KEPT:
            del self._by_turn[next(iter(self._by_turn))]

    def take(self, turn_id: str) -> TextDelta | None:
        return self._by_turn.pop(turn_id, None)


class Follower:
    def __init__(self) -> None:
        self.unstored: deque[TextDelta | Progress] = deque(maxlen=_UNSTORED_BACKLOG)
        self.hinted_seq = 0
        self.action: Action | None = None
        """The one that it waits for. An end that this replica records is put here."""
        self.woken = asyncio.Event()

    async def wait(self, timeout_s: float) -> bool:
        """False when the time ran out. A hint can be lost, so look at the record then too."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self.woken.wait()
        was_woken = self.woken.is_set()
        self.woken.clear()
        return was_woken


class Live:
    def __init__(self) -> None:
        self._followers: dict[str, dict[Follower, bool]] = defaultdict(dict)
        self.pulls: dict[str, Progress] = {}
        """The last word on each project's image pull."""
        self.streams = Streams()
        self.closed = False

    @contextlib.contextmanager
    def follow(self, session_id: str, *, unstored: bool = False) -> Iterator[Follower]:
        follower = Follower()
        self._followers[session_id][follower] = unstored
        try:
            yield follower
        finally:
            del self._followers[session_id][follower]
            if not self._followers[session_id]:
                del self._followers[session_id]

    def close(self) -> None:
        """Ends the streams, so that their clients go to another replica and none is cut off."""
        self.closed = True
        for followers in self._followers.values():
            for follower in followers:
                follower.woken.set()

    async def log_grew(self, hint: LogGrew) -> None:
        for follower in self._followers.get(hint.session_id, ()):
            if hint.last_seq > follower.hinted_seq:
                follower.hinted_seq = hint.last_seq
                follower.woken.set()

    async def action_ended(self, ended: Action) -> None:
        for follower in self._followers.get(ended.session_id, ()):
            if follower.action and follower.action.id == ended.id:
                follower.action = ended
                follower.woken.set()

    async def pass_on(self, message: TextDelta | Progress) -> None:
        if isinstance(message, TextDelta):
            self.streams.add(message)
        elif message.kind == "pull":
            self.pulls[message.project_id] = message
        for follower, wants_it in self._followers.get(message.session_id, {}).items():
            if wants_it:
                follower.unstored.append(message)
                follower.woken.set()
