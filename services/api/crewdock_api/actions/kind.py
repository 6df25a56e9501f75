"""What is particular to one type of action. The pipeline does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import ActionRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import SERVER, Actor, Input
from crewdock_contracts.effects import Effect
from crewdock_contracts.policy import ActionType

P = TypeVar("P", bound=Input)


class Kind(ABC, Generic[P]):
    """What follows an action's end is a reaction to `ActionSettled`."""

    type: ActionType
    sets_texts_apart = False
    """Its row then lacks the long texts of its payload and effect: see `record.long_texts`."""

    async def admit(self, tx: Tx, proposal: "Proposal", payload: P) -> P:
        """Refuses before any row exists, or gives the payload to store."""
        return payload

    @abstractmethod
    def summary(self, payload: P) -> str: ...

    async def situation(self, tx: Tx, proposal: "Proposal", payload: P) -> dict[str, Any]:
        """What policy should know beyond the type and the role."""
        return {}

    @abstractmethod
    async def begin(self, tx: Tx, action: ActionRow, payload: P) -> Effect | dict[str, Any]:
        """The effect for a broker, or the result of an action that needs none.

        An approval may come much later, so this checks again. It refuses before any change.
        """


Kinds = Mapping[ActionType, Kind[Any]]


@dataclass(frozen=True)
class Proposal:
    session: SessionRow
    kind: Kind[Any]
    payload: Input
    by: Actor = SERVER
    task_id: str | None = None
    turn_id: str | None = None
    id: str = field(default_factory=lambda: new_id("act"))
