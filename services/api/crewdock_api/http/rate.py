"""The rate per token, counted by each replica for itself."""

import time

from crewdock_contracts.errors import Refusal


class Rate:
    def __init__(self) -> None:
        self._second = 0
        self._counts: dict[str, int] = {}

    def count(self, key: str, per_second: int) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._counts = second, {}
        self._counts[key] = self._counts.get(key, 0) + 1
        if self._counts[key] > per_second:
            raise Refusal("rate_limited", f"A token is limited to {per_second} requests a second.")
