"""Where a session stands: all that its progress and its unattended decisions depend on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from crewdock_api.record.states import WaitsFor
from crewdock_contracts.events import ContainerStatus, PullRequestStatus, TaskStatus
from crewdock_contracts.flow import DEV_LEAD, INFRA
from crewdock_contracts.policy import Role
from crewdock_contracts.runs import SessionRoute, Trial


@dataclass(frozen=True)
class Pending:
    id: str
    summary: str
    kind: Literal["plan", "pull_request", "other"] = "other"
    needs_a_person: bool = False
    """A ceiling or an `ask` rule holds it."""


@dataclass(frozen=True)
class Offer:
    id: str
    agent: str


@dataclass(frozen=True)
class Active:
    working: bool = False
    """It has a turn, even one that is suspended."""
    failure: str | None = None
    waits_for: Literal["answer", "budget"] | None = None
    stopped: bool = False
    """The failure is that a person stopped it."""


@dataclass(frozen=True)
class Work:
    id: str
    title: str
    status: TaskStatus
    detail: str | None = None
    waits_for: WaitsFor | None = None


@dataclass(frozen=True)
class Request:
    id: str
    status: PullRequestStatus
    commit: str = ""
    detail: str | None = None


@dataclass(frozen=True)
class Standing:
    id: str
    last_seq: int = 0
    title: str | None = None
    branch: str = ""
    route: SessionRoute = "team"
    closed: bool = False
    unattended: bool = False
    role: Role = "owner"
    """The opener's, as it is now."""
    busy: bool = False
    confirmed: bool = False
    confirmable: bool = False
    """There is an architecture that it has not confirmed."""
    vouched: bool = False
    """A maintainer has confirmed that one before."""
    pending: Sequence[Pending] = ()
    offers: Sequence[Offer] = ()
    reached: frozenset[str] = frozenset()
    """The agents that a handoff was accepted for."""
    agents: Mapping[str, Active] = field(default_factory=dict)
    """Those that converse, in the order of their activation."""
    container: ContainerStatus | None = None
    container_failure: str | None = None
    tasks: Sequence[Work] = ()
    base: str | None = None
    head: str | None = None
    unchanged: bool = False
    code: Request | None = None
    infra: Request | None = None
    trial: Trial | None = None

    @property
    def all_finished(self) -> bool:
        return bool(self.tasks) and all(t.status in ("merged", "cancelled") for t in self.tasks)

    @property
    def result(self) -> Literal["delivered", "no_change"] | None:
        if self.trial and self.trial.alone:
            return "no_change" if self.trial.state == "passed" else None
        if not (self.all_finished and any(task.status == "merged" for task in self.tasks)):
            return None
        code = self.code
        if code and code.commit == self.head and code.status in ("open", "merged", "closed"):
            return "delivered"
        return "no_change" if self.unchanged and self.code is None else None

    @property
    def wanted_lead(self) -> str | None:
        """The lead that comes next, and has not been offered."""
        if self.closed or self.route != "team" or self.tasks or self.offers:
            return None
        if DEV_LEAD in self.reached:
            return None
        if INFRA in self.reached:
            return DEV_LEAD if INFRA in self.agents and self.container == "running" else None
        return INFRA if self.confirmed else None

    def holds(self, lead: str) -> bool:
        return lead in self.agents or any(offer.agent == lead for offer in self.offers)

    def can_spare(self, lead: str) -> bool:
        """The lead has handed on, and nothing of its own is under way."""
        if lead not in self.agents or self.agents[lead].working:
            return False
        if lead == DEV_LEAD:
            return bool(self.tasks)
        in_review = self.infra and self.infra.status in ("gating", "changes_requested")
        return DEV_LEAD in self.reached and not in_review


def holder_of(lead: str, others: Sequence[Standing]) -> Standing | None:
    return next((other for other in others if other.holds(lead)), None)
