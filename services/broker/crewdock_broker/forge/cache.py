"""Answers that came with an ETag, so that asking again costs no quota while nothing changes."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

_OVERHEAD_BYTES = 1024


@dataclass(frozen=True)
class Kept:
    etag: str
    link: str
    content: bytes

    @property
    def size_bytes(self) -> int:
        return len(self.content) + _OVERHEAD_BYTES


class Cache:
    """Drops what has gone unused the longest. Nothing in it is used unless the forge says 304."""

    def __init__(self, limit_bytes: int) -> None:
        self._room_bytes, self._lock = limit_bytes, threading.Lock()
        self._kept = OrderedDict[str, Kept]()

    def get(self, url: str) -> Kept | None:
        with self._lock:
            if url in self._kept:
                self._kept.move_to_end(url)
            return self._kept.get(url)

    def put(self, url: str, kept: Kept) -> None:
        with self._lock:
            if old := self._kept.pop(url, None):
                self._room_bytes += old.size_bytes
            self._kept[url] = kept
            self._room_bytes -= kept.size_bytes
            while self._room_bytes < 0:
                self._room_bytes += self._kept.popitem(last=False)[1].size_bytes
