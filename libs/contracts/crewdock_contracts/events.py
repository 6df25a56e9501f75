"""The entries of a session's log."""

from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from crewdock_contracts.actions import ActionStatus
from crewdock_contracts.base import Actor, Message, added
from crewdock_contracts.evidence import GateReport, ReviewComment
from crewdock_contracts.findings import Verdict as GateVerdict
from crewdock_contracts.policy import ActionType, AutonomyRule, Reason
from crewdock_contracts.runs import SessionRoute

Origin = Literal["model", "server"]
ErrorOrigin = Literal["model", "infra", "code", "policy"]
AgentState = Literal["idle", "working", "awaiting_approval", "awaiting_answer"]
TurnKind = Literal["kickoff", "message", "correction"]
ToolStatus = Literal[
    "ok", "failed", "denied", "rejected", "pending", "not_started", "interrupted", "unknown"
]
ContainerStatus = Literal["provisioning", "running", "stopped", "failed", "removed"]
Notice = Literal["start_refused", "start_failed", "start_not_proposed"]

PAYLOADS: dict[str, type["Payload"]] = {}


class Payload(Message):
    TYPE: ClassVar[str]

    def __init_subclass__(cls, /, type: str) -> None:
        super().__init_subclass__()
        cls.TYPE = type
        PAYLOADS[type] = cls


class Entry(Message):
    """An event that has no place in the log yet."""

    type: str
    actor: Actor
    payload: dict[str, Any]
    thread: str | None = None
    """The conversation that it is part of: the agent's name, or for a dev agent the task's id."""

    @classmethod
    def of(cls, payload: Payload, actor: Actor, thread: str | None = None) -> Self:
        content = payload.model_dump(mode="json")
        return cls(type=payload.TYPE, actor=actor, payload=content, thread=thread)

    def parsed(self) -> Payload | None:
        """None for a type that this release does not know."""
        kind = PAYLOADS.get(self.type)
        return kind.model_validate(self.payload) if kind else None


class Event(Entry):
    seq: int
    turn_id: str | None = None
    at: datetime


# Conversations


class UserMessage(Payload, type="user.message"):
    agent: str
    text: str
    queued_id: str | None = None


class MessageQueued(Payload, type="message.queued"):
    queued_id: str
    agent: str
    text: str


class MessageCancelled(Payload, type="message.cancelled"):
    queued_id: str


class CorrectionQueued(Payload, type="correction.queued"):
    queued_id: str
    agent: str
    text: str


class CorrectionStarted(Payload, type="correction.started"):
    queued_id: str
    agent: str
    text: str


class AgentBriefed(Payload, type="agent.briefed"):
    """The kickoff text, or the context given to an agent that a message started."""

    text: str


class AgentNote(Payload, type="agent.note"):
    """News for an agent that was not waiting for it. The model reads it with its next input."""

    text: str
    topic: str | None = added(None)
    """For a note that is given once, such as a folder's conventions."""


class TurnStarted(Payload, type="turn.started"):
    kind: TurnKind


class ModelReplied(Payload, type="model.replied"):
    """One model call. `response` is what goes back to the provider, under our own call ids."""

    response: dict[str, Any]
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cost_usd: float | None = None
    purpose: Literal["step", "compaction", "discarded"] = "step"


class ModelRetrying(Payload, type="model.retrying"):
    attempt: int
    wait_s: float
    message: str


class AgentResponse(Payload, type="agent.response"):
    text: str
    origin: Origin = "model"
    notice: Notice | None = None


class AgentCutOff(Payload, type="agent.cut_off"):
    """What had streamed of a reply when its turn was stopped. It is not in the model's history."""

    text: str


class ToolCall(Payload, type="tool.call"):
    call_id: str
    tool: str
    args: dict[str, Any]
    origin: Origin
    narration: str


class ToolResult(Payload, type="tool.result"):
    call_id: str
    tool: str
    origin: Origin
    status: ToolStatus
    content: str
    action_id: str | None = None
    ends_turn: bool = False


class HistoryCompacted(Payload, type="history.compacted"):
    summary: str
    through_seq: int
    """The summary stands for the thread up to and including this event."""
    steps: int = 0
    """How many steps of its own turn it stands for. They still count towards the limit."""


class LimitReached(Payload, type="toolloop.limit_reached"):
    steps: int


class Question(Message):
    question: str
    options: list[str] = []
    multiple: bool = False


class QuestionsAsked(Payload, type="agent.questions"):
    """Answered with an ordinary message."""

    questions: list[Question]


class DelegationStarted(Payload, type="delegation.started"):
    to_agent: str


class DelegationEnded(Payload, type="delegation.ended"):
    to_agent: str
    outcome: Literal["done", "skipped", "failed"]
    detail: str


class AgentActivated(Payload, type="agent.activated"):
    agent: str


class AgentStatus(Payload, type="agent.status"):
    status: AgentState


class AgentError(Payload, type="agent.error"):
    reason: str
    message: str
    origin: ErrorOrigin

    @property
    def is_for_budget(self) -> bool:
        return self.reason == "budget_spent"

    @property
    def is_a_stop(self) -> bool:
        return self.reason in ("stopped", "session_closed")


class AgentDone(Payload, type="agent.done"):
    outcome: Literal["completed", "failed", "stopped"]


# Sessions, handoffs and artifacts


class SessionStarted(Payload, type="session.started"):
    route: SessionRoute
    unattended: bool
    base: str
    target: str | None
    left_out: list[str]


class SessionChanged(Payload, type="session.changed"):
    unattended: bool
    budget_usd: float | None


class SessionContinued(Payload, type="session.continued"):
    text: str


class BaseChanged(Payload, type="session.base_changed"):
    base: str


class AgentReleased(Payload, type="agent.released"):
    agent: str


class SessionClosed(Payload, type="session.closed"):
    pass


class SessionReopened(Payload, type="session.reopened"):
    pass


class HandoffOffered(Payload, type="handoff.offered"):
    handoff_id: str
    from_agent: str | None
    to_agent: str


class HandoffAccepted(Payload, type="handoff.accepted"):
    handoff_id: str
    from_agent: str | None
    to_agent: str


class HandoffSuperseded(Payload, type="handoff.superseded"):
    handoff_id: str
    to_agent: str


class AutonomySeeded(Payload, type="autonomy.seeded"):
    agent: str
    rules: list[AutonomyRule]
    replaced: list[AutonomyRule]


class ArchitectureConfirmed(Payload, type="architecture.confirmed"):
    version: int


class RepositoryReady(Payload, type="repository.ready"):
    default_branch: str
    head: str
    left_out: list[str]


class RepositoryFailed(Payload, type="repository.failed"):
    message: str


def artifact_entry(kind: str, version: int, content: dict[str, Any], actor: Actor) -> Entry:
    """`artifact.<kind>` holds the artifact's own fields, and its `version`."""
    return Entry(type=f"artifact.{kind}", actor=actor, payload={**content, "version": version})


# Actions and containers


class ActionProposed(Payload, type="action.proposed"):
    action_id: str
    action_type: ActionType
    summary: str
    status: ActionStatus
    reasons: list[Reason]
    task_id: str | None = None


class ActionApproved(Payload, type="action.approved"):
    action_id: str
    action_type: ActionType
    reason: str | None = None


class ActionEnded(Payload, type="action.ended"):
    action_id: str
    action_type: ActionType
    summary: str
    status: ActionStatus
    error: str | None = None


class StartAttempted(Payload, type="container.start_attempted"):
    """The mark that the tools and the server's step leave on a turn. The newest one counts."""

    outcome: Literal["refused", "accepted", "failed"]
    detail: str = ""


class ContainerChanged(Payload, type="container.status"):
    status: ContainerStatus
    image: str | None
    network: Literal["none", "egress"]
    cause: str | None = None


# Delivery

TaskStatus = Literal["queued", "preparing", "working", "gating", "merged", "blocked", "cancelled"]


class TaskChanged(Payload, type="task.status"):
    task_id: str
    title: str
    agent: str
    status: TaskStatus
    detail: str | None = None


class TaskReported(Payload, type="task.reported"):
    """A dev agent's claim. The gates decide."""

    claim: Literal["done", "blocked"]
    text: str
    assumptions: list[str] = added([])
    commit_subject: str | None = added(None)


class TaskAsked(Payload, type="task.asked"):
    """A dev agent's question. The next message to its task answers it."""

    question: str


class TaskReviewed(Payload, type="task.reviewed"):
    """The reviewer's opinion of a task that has passed its gate."""

    summary: str
    comments: list[ReviewComment] = []


class BlockedByContainer(Payload, type="dev.blocked_by_container"):
    message: str


class BlockedByNetwork(Payload, type="dev.blocked_by_network"):
    message: str


class HostsRefused(Payload, type="network.refused"):
    action_id: str
    hosts: list[str]


class GateFinished(Payload, type="gate.finished"):
    stage: Literal["base", "task", "integration", "infra"]
    failed: bool
    report: GateReport
    task_id: str | None = None
    pull_request_id: str | None = None
    headline: str | None = added(None)
    """Of the evidence, with the waivers and reasons that were in force."""
    verdict: GateVerdict | None = added(None)
    """Of the same evidence."""


class GateWaived(Payload, type="gate.waived"):
    commit: str
    reason: str
    task_id: str | None = None
    pull_request_id: str | None = None


PullRequestStatus = Literal["gating", "open", "changes_requested", "blocked", "merged", "closed"]


class PullRequestChanged(Payload, type="pull_request.status"):
    pull_request_id: str
    kind: Literal["infra", "code"]
    title: str
    branch: str
    commit: str
    status: PullRequestStatus
    detail: str | None = None


class Commented(Payload, type="pull_request.commented"):
    pull_request_id: str
    text: str


class ForgeHeard(Payload, type="forge.heard"):
    """A trigger, a failed check or a person's commit, in a sentence."""

    text: str
