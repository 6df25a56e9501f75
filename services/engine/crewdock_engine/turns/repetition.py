"""Notices a model that keeps making the same failing call."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from crewdock_engine.turns.history import Exchange

REPEATS = 4


def repeated_failure(replies: Sequence[Exchange]) -> str | None:
    """The tool, if one call failed in `REPEATS` steps with no success anywhere in between."""
    failures = Counter(
        call
        for reply in takewhile(_only_failed, reversed(replies))
        for call in {(call.tool_name, str(call.args)) for call in reply.calls}
    )
    return next((tool for (tool, _), count in failures.items() if count >= REPEATS), None)


def _only_failed(reply: Exchange) -> bool:
    return all(result.status not in ("ok", "pending") for result in reply.results.values())
