"""Whether where a session stands is news."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from crewdock_contracts.resources import Session

GRACE = timedelta(seconds=2)
"""For a need that whoever caused it meets at once, as a button that proposes and approves does."""
_REMEMBERED = 50


@dataclass(frozen=True)
class Efforts:
    """These move when work is done, so they tell a second stop from a first that reads the same."""

    last_end_seq: int | None = None
    """Of a turn or a gate."""
    steps: int = 0
    """The actions of its tasks, and any others that came to nothing."""
    last_question_seq: int | None = None
    """Of the task that waits for an answer."""


@dataclass(frozen=True)
class Watch:
    told: tuple[str, ...] = ()
    """Not only the last: one need can hide another for a while."""
    held: str | None = None
    held_since: datetime | None = None


def occasion_of(session: Session, efforts: Efforts) -> str | None:
    """Names what there is to tell. The same name is the same news, whatever came between."""
    state, need = session.progress.state, session.progress.need
    if state == "delivered":
        return f"delivered {session.commit}"
    if state == "stuck":
        return f"stuck {efforts.last_end_seq} {efforts.steps}"
    if state != "needs_you" or need is None:
        return None
    if need.kind in ("action", "handoff"):
        return f"needs_you {need.id}"
    since = efforts.last_question_seq if need.kind == "answer" else efforts.last_end_seq
    return f"needs_you {need.kind} {need.id or need.agent} {since}"


def advance(watch: Watch, occasion: str | None, now: datetime) -> tuple[Watch, bool]:
    """True when people are to be told now."""
    if occasion is None or occasion in watch.told:
        return Watch(watch.told), False
    since = watch.held_since if watch.held == occasion and watch.held_since else now
    if occasion.startswith("needs_you") and now - since < GRACE:
        return Watch(watch.told, occasion, since), False
    return Watch((*watch.told, occasion)[-_REMEMBERED:]), True
