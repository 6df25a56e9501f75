"""Resources with only the fields that a test is about."""

from datetime import UTC, datetime

from crewdock_contracts.actions import Action
from crewdock_contracts.base import Actor
from crewdock_contracts.events import Entry, Event
from crewdock_contracts.policy import Reason


def event(payload, agent="architect", seq=1):
    entry = Entry.of(payload, Actor(kind="agent", id=agent))
    return Event(**entry.model_dump(), seq=seq, at=datetime.now(UTC))


def action(action_type, payload=None, ceiling=""):
    return Action.model_construct(
        id="act_1",
        type=action_type,
        payload=payload or {},
        proposed_by=Actor(kind="agent", id="dev-api"),
        reasons=[
            Reason(
                stage="ceilings", verdict="require_approval", text=ceiling, applies=bool(ceiling)
            )
        ],
    )
