"""A session's event stream, read in the background and reconnected when it drops."""

import contextlib
import queue
import socket
import threading
from collections.abc import Iterable, Iterator
from typing import Self

import httpx

from crewdock_cli.client import Api, refusal_in
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.events import Event
from crewdock_contracts.queries import Progress
from crewdock_contracts.turns import TextDelta

News = Event | TextDelta | Progress

_KINDS: dict[str, type[News]] = {"message": Event, "delta": TextDelta, "progress": Progress}
# The api sends a comment far more often than this, so a longer silence is a dead connection.
_TIMEOUT = httpx.Timeout(10, read=60)
_RECONNECT_S = 0.5


def read_news(chunks: Iterable[bytes]) -> Iterator[News]:
    """Splits bytes, because splitting text would also break a line at U+2028 inside the JSON."""
    rest, kind = b"", "message"
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            field, _, value = line.rstrip(b"\r").partition(b":")
            if field == b"event":
                kind = value.strip().decode()
            elif field == b"data" and kind in _KINDS:
                yield _KINDS[kind].model_validate_json(value)
            elif not line.strip():
                kind = "message"


class Feed:
    def __init__(self, api: Api, session_id: str, after: int) -> None:
        self._api, self._session_id, self._after = api, session_id, after
        self._news = queue.Queue[News | Refusal](maxsize=10_000)
        self._closed = threading.Event()
        self._socket: socket.socket | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        # Only a shutdown wakes the reader, and an open stream would hold up a stopping api.
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def next(self, wait_s: float) -> News | None:
        try:
            news = self._news.get(timeout=wait_s)
        except queue.Empty:
            return None
        if isinstance(news, Refusal):
            raise news
        return news

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                with contextlib.suppress(httpx.TransportError, Unavailable):
                    self._read()
            except Refusal as refusal:
                if refusal.code != "rate_limited":
                    self._news.put(refusal)
                    return
            self._closed.wait(_RECONNECT_S)

    def _read(self) -> None:
        path = f"/sessions/{self._session_id}/events/stream?after={self._after}"
        with self._api.http.stream("GET", path, timeout=_TIMEOUT) as response:
            if not response.is_success:
                raise refusal_in(response)
            self._socket = response.extensions["network_stream"].get_extra_info("socket")
            for news in read_news(response.iter_bytes()):
                if isinstance(news, Event):
                    self._after = news.seq
                self._news.put(news)
                if self._closed.is_set():
                    return
