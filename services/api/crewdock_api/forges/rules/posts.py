"""When something that ought to stand on the forge is posted, given the attempts so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from crewdock_contracts.actions import UNSETTLED, ActionStatus

_PAUSES = [timedelta(seconds=seconds) for seconds in (5, 60, 600, 3600, 6 * 3600)]


@dataclass(frozen=True)
class Attempt:
    is_current: bool
    """It said what is to be said now."""
    status: ActionStatus
    ended_at: datetime | None = None


def due_at(attempts: Sequence[Attempt], now: datetime) -> datetime | None:
    """`attempts` are those at one place, newest first. None means that nothing is to be done."""
    if attempts and attempts[0].status in UNSETTLED:
        return None  # One at a time, so that an older text never lands on a newer.
    same = list(takewhile(lambda attempt: attempt.is_current, attempts))
    if not same:
        return now
    if same[0].status not in ("failed", "unknown") or len(same) > len(_PAUSES):
        return None
    return (same[0].ended_at or now) + _PAUSES[len(same) - 1]
