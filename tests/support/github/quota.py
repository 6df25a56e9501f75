"""GitHub's two rate limits."""

import math
import time

from tests.support.github.operations import Refused


class Quota:
    def __init__(self):
        self.used, self._kind, self._seconds, self._until_s = 0, None, 0, 0

    def limit(self, kind, seconds):
        """It starts with the next request, so that one is sure to be refused."""
        assert kind in ("primary", "secondary")
        self._kind, self._seconds = kind, seconds

    @property
    def is_limited(self):
        """And a client has been told so."""
        return time.time() < self._until_s

    def admit(self):
        if self._seconds:
            until_s, self._seconds = time.time() + self._seconds, 0
            self._until_s = math.ceil(until_s) if self._kind == "primary" else until_s
        if self.is_limited and self._kind == "primary":
            told = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": self._until_s}
            raise Refused(403, "API rate limit exceeded.", told)
        if self.is_limited:
            told = {"retry-after": math.ceil(self._until_s - time.time()), **self.headers()}
            raise Refused(429, "You have exceeded a secondary rate limit.", told)

    def headers(self):
        return {
            "x-ratelimit-used": self.used,
            "x-ratelimit-remaining": max(1, 5000 - self.used),
            "x-ratelimit-reset": int(time.time()) + 3600,
        }
