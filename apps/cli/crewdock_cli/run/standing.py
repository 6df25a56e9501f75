"""Where a session stands, and from that alone what `run` does next. Nothing here does I/O."""

from dataclasses import dataclass, field

from crewdock_contracts import events, flow
from crewdock_contracts.actions import Action
from crewdock_contracts.events import Event
from crewdock_contracts.resources import (
    Container,
    Handoff,
    ProjectArchitecture,
    PullRequest,
    SessionDetail,
    Task,
)

_UNDER_WAY = ("preparing", "working", "gating")
_SETTLED = ("merged", "cancelled")


@dataclass
class Turns:
    """How each agent's latest turn went, as far as the log has been read."""

    errors: dict[str, str] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    asking: set[str] = field(default_factory=set)

    def note(self, event: Event) -> None:
        agent = event.actor.id
        match event.parsed():
            case events.AgentStatus(status="working") | events.TurnStarted():
                self.failed.discard(agent)
                self.asking.discard(agent)
            case events.AgentError(message=message):
                self.errors[agent] = message
            case events.QuestionsAsked():
                self.asking.add(agent)
            case events.AgentDone(outcome="failed" | "stopped"):
                self.failed.add(agent)

    def failure_of(self, agent: str) -> str | None:
        return self.errors.get(agent, "It gave no reason.") if agent in self.failed else None


@dataclass(frozen=True)
class Standing:
    session: SessionDetail
    handoffs: list[Handoff]
    pending: list[Action]
    tasks: list[Task]
    pull_requests: list[PullRequest]
    container: Container
    architecture: ProjectArchitecture | None

    @property
    def code(self) -> PullRequest | None:
        return next((each for each in self.pull_requests if each.kind == "code"), None)

    @property
    def blocked(self) -> list[Task]:
        return [task for task in self.tasks if task.status == "blocked"]

    def reached(self, agent: str) -> bool:
        return any(each.to_agent == agent and each.status == "accepted" for each in self.handoffs)


@dataclass(frozen=True)
class Wait:
    """Something is under way."""


@dataclass(frozen=True)
class Confirm:
    architecture: ProjectArchitecture


@dataclass(frozen=True)
class Finished:
    pull_request: PullRequest


@dataclass(frozen=True)
class NeedsModel:
    """All that can be done without one is done."""


@dataclass(frozen=True)
class Stalled:
    why: str
    agent: str | None = None
    """Who could take the work further, given a message."""
    retry: tuple[Task, ...] = ()
    restart: bool = False
    """Whether starting the container would take the work further."""
    deliver: bool = False
    """Whether proposing the pull request again would."""
    due: bool = False
    """A server step should follow by itself, at the latest on the next sweep."""


Step = Wait | Action | Handoff | Confirm | Finished | NeedsModel | Stalled


def next_step(now: Standing, turns: Turns, has_model: bool) -> Step:
    delivered = now.code if now.code and now.code.status in ("open", "merged") else None
    if now.session.status == "closed":
        return Finished(delivered) if delivered else Stalled("The session was closed.")
    if not has_model and now.container.status == "running" and now.reached(flow.INFRA):
        return Wait() if now.session.busy else NeedsModel()
    # A merge that a person proposed is theirs to approve: `run` never merges.
    for action in now.pending:
        if not action.payload.get("pull_request_id"):
            return action
    if delivered:
        return Wait() if now.session.busy else Finished(delivered)
    for handoff in now.handoffs:
        if handoff.status == "pending":
            return handoff
    if now.session.busy or now.container.status == "provisioning":
        return Wait()
    if not (now.reached(flow.INFRA) or now.reached(flow.DEV_LEAD)):
        return _before_infra(now, turns)
    return _without_container(now, turns) or _without_plan(now, turns) or _without_delivery(now)


def _before_infra(now: Standing, turns: Turns) -> Confirm | Stalled:
    agent = now.session.recipient or flow.ARCHITECT
    if now.architecture and agent not in turns.failed | turns.asking:
        return Confirm(now.architecture)
    return _silent(agent, "recording an architecture", turns)


def _without_container(now: Standing, turns: Turns) -> Stalled | None:
    if now.container.status == "running":
        return None
    if now.container.status is None:
        return _silent(flow.INFRA, "starting a container", turns)
    cause = f": {now.container.failure_reason}" if now.container.failure_reason else "."
    return Stalled(f"The container is {now.container.status}{cause}", restart=True)


def _without_plan(now: Standing, turns: Turns) -> Stalled | None:
    if now.tasks:
        return None
    if now.reached(flow.DEV_LEAD):
        return _silent(flow.DEV_LEAD, "an approved plan", turns)
    return Stalled("The container runs, but nobody offered the Dev Lead.", flow.INFRA, due=True)


def _without_delivery(now: Standing) -> Stalled:
    if now.blocked:
        why = "\n".join(
            f'The task "{task.title}" is blocked: {task.detail}' for task in now.blocked
        )
        return Stalled(why, retry=tuple(now.blocked), due=_can_go_on(now.tasks))
    if unsettled := [task for task in now.tasks if task.status not in _SETTLED]:
        why = "\n".join(f'The task "{t.title}" is {t.status}. {t.detail or ""}' for t in unsettled)
        return Stalled(why.strip(), due=True)
    if now.code:
        why = f"The pull request is {now.code.status.replace('_', ' ')}. {now.code.detail or ''}"
        return Stalled(why.strip(), flow.DEV_LEAD, due=now.code.status != "blocked")
    if any(task.status == "merged" for task in now.tasks):
        return Stalled("Every task is done, but no pull request was opened.", deliver=True)
    return Stalled("Every task was cancelled.", flow.DEV_LEAD)


def _can_go_on(tasks: list[Task]) -> bool:
    settled = {task.id for task in tasks if task.status in _SETTLED}
    return any(
        task.status in _UNDER_WAY or (task.status == "queued" and settled >= set(task.depends_on))
        for task in tasks
    )


def _silent(agent: str, lacking: str, turns: Turns) -> Stalled:
    title = flow.title(agent)
    if failure := turns.failure_of(agent):
        return Stalled(f"The {title}'s turn failed: {failure}", agent)
    if agent in turns.asking:
        return Stalled(f"The {title} is waiting for an answer.", agent)
    return Stalled(f"The {title} ended its turn without {lacking}.", agent)
