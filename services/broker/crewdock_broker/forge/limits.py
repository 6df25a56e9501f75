"""A forge's rate limits, by the rules that GitHub documents. They hold for the whole process."""

import re
import threading
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from crewdock_broker.forge.addresses import origin_of
from crewdock_broker.forge.failures import RateLimited

_FIRST_PAUSE_S = 60
_FORGIVEN_AFTER_S = 300
_LONGEST_PAUSE_S = 3660
_SAYS_LIMITED = re.compile(r"rate.limit|abuse detection", re.IGNORECASE)


class Limit:
    def __init__(self, origin: str) -> None:
        self._origin, self._lock = origin, threading.Lock()
        self._until_s, self._refusals = 0.0, 0

    @property
    def seconds_left(self) -> float:
        return max(0, self._until_s - time.time())

    def check(self) -> None:
        if self.seconds_left:
            raise RateLimited(self._origin, self._until_s)

    def heed(self, answer: httpx.Response) -> None:
        """The answer that uses up the quota is still a good one, but it is the last."""
        if answer.status_code == 429 or (answer.status_code == 403 and _is_limited(answer)):
            raise self.refused(answer)
        with self._lock:
            self._pause(_seconds_to_reset(answer))

    def refused(self, answer: httpx.Response) -> RateLimited:
        told_s = max(_seconds_to_retry(answer), _seconds_to_reset(answer))
        with self._lock:
            # A success says little: reading goes on working while writing is limited.
            if time.time() > self._until_s + _FORGIVEN_AFTER_S:
                self._refusals = 0
            # Requests that were under way together are one refusal.
            if not self.seconds_left:
                self._refusals += 1
            self._pause(told_s or _FIRST_PAUSE_S * 2 ** max(0, self._refusals - 1))
        return RateLimited(self._origin, self._until_s)

    def _pause(self, seconds: float) -> None:
        if seconds:
            self._until_s = max(self._until_s, time.time() + min(seconds, _LONGEST_PAUSE_S))


_limits: dict[str, Limit] = {}


def limit_of(url: str) -> Limit:
    origin = origin_of(url)
    return _limits.setdefault(origin, Limit(origin))


def clock_of(answer: httpx.Response) -> datetime:
    """The forge's own time, which may differ from ours."""
    try:
        return parsedate_to_datetime(answer.headers.get("date", "")).replace(tzinfo=UTC)
    except ValueError:
        return datetime.now(UTC)


def _is_limited(answer: httpx.Response) -> bool:
    is_told = _seconds_to_retry(answer) or _seconds_to_reset(answer)
    return bool(is_told or _SAYS_LIMITED.search(answer.text))


def _seconds_to_retry(answer: httpx.Response) -> float:
    seconds = answer.headers.get("retry-after", "")
    return max(1, int(seconds)) if seconds.isdecimal() else 0


def _seconds_to_reset(answer: httpx.Response) -> float:
    reset = answer.headers.get("x-ratelimit-reset", "")
    if answer.headers.get("x-ratelimit-remaining") != "0" or not reset.isdecimal():
        return 0
    return max(1, int(reset) - clock_of(answer).timestamp())
