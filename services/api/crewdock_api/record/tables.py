"""Every table but the outbox. A change here needs a migration."""

from datetime import datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from crewdock_api.record.columns import Document, Documents, Moment, Prose, now
from crewdock_api.record.states import TaskStep, TurnState, WaitsFor
from crewdock_contracts.actions import ActionStatus
from crewdock_contracts.architecture import Architecture, Network, Resources
from crewdock_contracts.base import Actor, Mode
from crewdock_contracts.effects import Forge, Identity
from crewdock_contracts.events import ContainerStatus, PullRequestStatus, TaskStatus, TurnKind
from crewdock_contracts.evidence import Evidence
from crewdock_contracts.grants import GrantKind, Setup
from crewdock_contracts.mcp import McpServer
from crewdock_contracts.notices import Notice
from crewdock_contracts.policy import ActionType, Decision, Permissions, Role, Situation, Verdict
from crewdock_contracts.queries import Repository
from crewdock_contracts.resources import Answer
from crewdock_contracts.runs import ArchitectureOrigin, SessionRoute, Trial
from crewdock_contracts.triggers import ForgeTriggers, IssueLink
from crewdock_runtime import outbox


def _child_of(column: str, **options: Any) -> Any:
    key = sa.ForeignKey(column, ondelete="CASCADE", deferrable=True, initially="DEFERRED")
    return mapped_column(key, **options)


Key = Annotated[str, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(default=now)]
Count = Annotated[int, mapped_column(sa.BigInteger, default=0)]
Json = dict[str, Any]
_DOCUMENTS: dict[Any, Document] = {
    model: Document(model)
    for model in (
        Actor,
        Architecture,
        Trial,
        Identity,
        Decision,
        Answer,
        Evidence,
        Situation,
        Forge,
        ForgeTriggers,
        IssueLink,
        Permissions,
        Repository,
        Resources,
        Setup,
    )
}


class Table(DeclarativeBase):
    metadata = outbox.metadata
    type_annotation_map = {
        str: Prose,
        Literal: Prose,
        datetime: Moment,
        float: sa.Double,
        Json: sa.JSON(none_as_null=True),
        dict[str, str]: sa.JSON,
        list[str]: sa.JSON,
        **_DOCUMENTS,
    }


class InstallationRow(Table):
    __tablename__ = "installation"
    id: Mapped[Key]


class UserRow(Table):
    __tablename__ = "users"
    __table_args__ = (sa.Index("one_user_per_subject", "issuer", "subject", unique=True),)
    id: Mapped[Key]
    name: Mapped[str]
    role: Mapped[Role]
    issuer: Mapped[str | None]
    subject: Mapped[str | None]
    """With the issuer, who they are at the OpenID provider, if they came from there."""
    created_at: Mapped[Created]


class TokenRow(Table):
    __tablename__ = "tokens"
    id: Mapped[Key]
    user_id: Mapped[str] = _child_of("users.id", index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[Literal["api", "browser", "login", "runner"]]
    label: Mapped[str]
    project_id: Mapped[str | None] = _child_of("projects.id")
    parent_id: Mapped[str | None] = _child_of("tokens.id")
    """Revoking a token also ends the browser sessions that were opened with it."""
    created_at: Mapped[Created]
    expires_at: Mapped[datetime | None]


class AuditRow(Table):
    __tablename__ = "audit"
    id: Mapped[Key]
    project_id: Mapped[str | None] = mapped_column(index=True)
    type: Mapped[str]
    actor: Mapped[Actor]
    payload: Mapped[Json]
    at: Mapped[Created]


class ProjectRow(Table):
    __tablename__ = "projects"
    id: Mapped[Key]
    name: Mapped[str]
    mode: Mapped[Mode]
    repository: Mapped[str | None]
    path: Mapped[str | None]
    forge: Mapped[Forge | None]
    triggers: Mapped[ForgeTriggers | None]
    max_dev_agents: Mapped[int]
    budget_usd: Mapped[float | None]
    protected_branches: Mapped[list[str]]
    models: Mapped[dict[str, str]]
    private: Mapped[bool] = mapped_column(server_default=sa.false())
    review: Mapped[bool] = mapped_column(server_default=sa.false())
    default_route: Mapped[SessionRoute] = mapped_column(server_default="team")
    submodule_origins: Mapped[list[str]] = mapped_column(server_default="[]")
    mcp_servers: Mapped[list[McpServer]] = mapped_column(Documents(McpServer), server_default="[]")
    broker_id: Mapped[str | None]
    runner_connection: Mapped[str | None]
    """The connection that was admitted last. Any other one closes itself."""
    imported: Mapped[Repository | None]
    import_for_session: Mapped[str | None]
    """Set while an import is owed, so that a crash does not lose it."""
    repository_error: Mapped[str | None]
    deleted: Mapped[bool] = mapped_column(default=False)
    """The row stays until its broker has removed the container and the files."""
    created_at: Mapped[Created]


class MemberRow(Table):
    __tablename__ = "members"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    user_id: Mapped[str] = _child_of("users.id", primary_key=True)
    role: Mapped[Role]


class PermissionsRow(Table):
    __tablename__ = "permissions"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[Permissions]


class AutonomyRow(Table):
    __tablename__ = "autonomy"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    agent: Mapped[Key]
    action_type: Mapped[Key]
    mode: Mapped[Verdict]


class ArtifactRow(Table):
    __tablename__ = "artifacts"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    kind: Mapped[Key]
    version: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[Json]
    by: Mapped[Actor]
    confirmed: Mapped[bool]
    call_id: Mapped[str | None]
    created_at: Mapped[Created]


class ContainerRow(Table):
    __tablename__ = "containers"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    status: Mapped[ContainerStatus | None]
    image: Mapped[str | None]
    resources: Mapped[Resources | None]
    image_id: Mapped[str | None]
    container_id: Mapped[str | None]
    network: Mapped[Network] = mapped_column(default="none")
    network_serial: Mapped[Count]
    """Of the last decision about the network or its hosts."""
    failure_reason: Mapped[str | None]
    action_id: Mapped[str | None]
    """The start, stop or removal that is under way."""
    changed_at: Mapped[Created]


class GrantRow(Table):
    __tablename__ = "grants"
    id: Mapped[Key]
    project_id: Mapped[str] = _child_of("projects.id", index=True)
    kind: Mapped[GrantKind]
    name: Mapped[str]
    setup: Mapped[Setup | None]
    granted_by: Mapped[str]
    action_id: Mapped[str]
    created_at: Mapped[Created]


class NoticeAddressRow(Table):
    __tablename__ = "notice_addresses"
    id: Mapped[Key]
    project_id: Mapped[str] = _child_of("projects.id", index=True)
    name: Mapped[str | None]
    url: Mapped[str] = mapped_column(sa.Text)
    """Not prose: masking a password in it would break it."""
    secret: Mapped[str | None] = mapped_column(sa.Text)
    """Every webhook has one, and nothing else has."""
    sent_at: Mapped[datetime | None]
    failed_at: Mapped[datetime | None]
    failure: Mapped[str | None]
    created_at: Mapped[Created]


class NoticeRow(Table):
    """It stays until its address has taken it, or its last attempt has failed."""

    __tablename__ = "notices"
    id: Mapped[Key]
    address_id: Mapped[str] = _child_of("notice_addresses.id", index=True)
    content: Mapped[Notice] = mapped_column(Document(Notice))
    attempts: Mapped[Count]
    due_at: Mapped[datetime]


class NoticeWatchRow(Table):
    """What people have been told of a session."""

    __tablename__ = "notice_watches"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    seen_seq: Mapped[int | None] = mapped_column(sa.BigInteger)
    """The end of its log when it was last found at rest."""
    told: Mapped[list[str]]
    held: Mapped[str | None]
    """A need that is told if it lasts."""
    held_since: Mapped[datetime | None]


class SessionRow(Table):
    __tablename__ = "sessions"
    id: Mapped[Key]
    project_id: Mapped[str] = _child_of("projects.id", index=True)
    title: Mapped[str | None]
    brief: Mapped[str | None]
    status: Mapped[Literal["open", "closed"]]
    opened_by: Mapped[str]
    created_at: Mapped[Created]
    route: Mapped[SessionRoute] = mapped_column(server_default="team")
    unattended: Mapped[bool] = mapped_column(server_default=sa.false())
    base: Mapped[str | None]
    """Without one, its first task starts from the default branch."""
    target: Mapped[str | None]
    branch_name: Mapped[str | None]
    author: Mapped[Identity | None]
    budget_usd: Mapped[float | None]
    module: Mapped[str | None]
    architecture: Mapped[Architecture | None]
    """Until it has confirmed one, the project's counts."""
    confirmed_at: Mapped[datetime | None]
    proposal: Mapped[Architecture | None]
    proposal_origin: Mapped[ArchitectureOrigin | None]
    trial: Mapped[Trial | None]
    issue: Mapped[IssueLink | None]

    @property
    def branch(self) -> str:
        return self.branch_name or f"crewdock/{self.id}"


class VouchedRow(Table):
    """An architecture that a maintainer has written or confirmed."""

    __tablename__ = "vouched"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    digest: Mapped[Key]
    content: Mapped[Architecture]
    at: Mapped[datetime]


class AnswerRow(Table):
    """What a request with an `Idempotency-Key` was answered."""

    __tablename__ = "answers"
    id: Mapped[Key]
    """A digest of the user, the route and the key."""
    request: Mapped[str]
    """A digest of the query and the body."""
    replica: Mapped[str]
    status: Mapped[int | None]
    """Null while that replica is at work on it."""
    body: Mapped[bytes | None]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)


class LogRow(Table):
    """Its lock, held from the end of a transaction to the commit, puts events in commit order."""

    __tablename__ = "logs"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    last_seq: Mapped[Count]


class EventRow(Table):
    __tablename__ = "events"
    __table_args__ = (sa.Index("events_by_thread", "session_id", "thread", "seq"),)
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    seq: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    type: Mapped[str]
    actor: Mapped[Actor]
    payload: Mapped[Json]
    thread: Mapped[str | None]
    turn_id: Mapped[str | None] = mapped_column(index=True)
    at: Mapped[datetime]


class LongTextRow(Table):
    """See `long_texts.py`."""

    __tablename__ = "long_texts"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    digest: Mapped[Key]
    text: Mapped[str] = mapped_column(sa.JSON)


class AgentRow(Table):
    """An agent that is active in a session."""

    __tablename__ = "agents"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    agent: Mapped[Key]
    project_id: Mapped[str] = mapped_column(index=True)
    handed_by: Mapped[str | None]
    activated_at: Mapped[datetime]
    failure: Mapped[str | None]
    """Why its latest turn failed."""
    waits_for: Mapped[Literal["answer", "budget"] | None]


class TurnRow(Table):
    """A live turn. Once it has ended, only the log remembers it."""

    __tablename__ = "turns"
    __table_args__ = (sa.Index("one_turn_per_agent", "session_id", "agent", unique=True),)
    id: Mapped[Key]
    project_id: Mapped[str]
    session_id: Mapped[str] = _child_of("sessions.id")
    agent: Mapped[str]
    thread: Mapped[str]
    task_id: Mapped[str | None]
    kind: Mapped[TurnKind]
    state: Mapped[TurnState]
    fence: Mapped[Count]
    writes: Mapped[Count]
    """The number of the lease's last write."""
    deaths: Mapped[Count]
    engine: Mapped[str | None]
    claim_id: Mapped[str | None]
    awaited_action_id: Mapped[str | None]
    deadline: Mapped[datetime]
    """When the api next looks after it, unless it is suspended."""
    created_at: Mapped[Created]

    @property
    def awaits_answer(self) -> bool:
        return self.state == "suspended" and self.awaited_action_id is None


class InputRow(Table):
    """A kickoff, correction or message that waits for its agent's turn to end."""

    __tablename__ = "inputs"
    position: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    session_id: Mapped[str] = _child_of("sessions.id", index=True)
    agent: Mapped[str]
    thread: Mapped[str]
    task_id: Mapped[str | None]
    kind: Mapped[TurnKind]
    text: Mapped[str]
    by: Mapped[Actor]

    @property
    def steers(self) -> bool:
        """It starts no turn: its task's turn reads it between two steps."""
        return self.task_id is not None and self.kind == "message" and self.by.kind != "server"


class SpendRow(Table):
    """The sum of a thread's model calls. Each call is an event of its own."""

    __tablename__ = "spend"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    thread: Mapped[Key]
    project_id: Mapped[str] = mapped_column(index=True)
    agent: Mapped[str]
    calls: Mapped[Count]
    unpriced_calls: Mapped[Count]
    input_tokens: Mapped[Count]
    output_tokens: Mapped[Count]
    cost_usd: Mapped[float]


class HandoffRow(Table):
    __tablename__ = "handoffs"
    id: Mapped[Key]
    project_id: Mapped[str] = mapped_column(index=True)
    session_id: Mapped[str] = _child_of("sessions.id", index=True)
    from_agent: Mapped[str | None]
    to_agent: Mapped[str]
    status: Mapped[Literal["pending", "accepted", "superseded", "abandoned"]]
    created_at: Mapped[Created]


class ActionRow(Table):
    __tablename__ = "actions"
    id: Mapped[Key]
    project_id: Mapped[str] = mapped_column(index=True)
    session_id: Mapped[str] = _child_of("sessions.id", index=True)
    task_id: Mapped[str | None]
    turn_id: Mapped[str | None]
    type: Mapped[ActionType]
    status: Mapped[ActionStatus] = mapped_column(index=True)
    proposed_by: Mapped[Actor]
    payload: Mapped[Json]
    summary: Mapped[str]
    situation: Mapped[Situation] = mapped_column("facts")
    decision: Mapped[Decision]
    decided_by: Mapped[str | None]
    effect: Mapped[Json | None]
    """What its broker is asked to do, kept while it is executing."""
    cancelled: Mapped[bool] = mapped_column(default=False)
    result: Mapped[Json | None]
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]

    @property
    def error(self) -> str:
        return str((self.result or {}).get("error", ""))


class ToolCallRow(Table):
    """The action that a tool call led to. Identical pending proposals share one."""

    __tablename__ = "calls"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    call_id: Mapped[Key]
    action_id: Mapped[str]


class PlanRow(Table):
    __tablename__ = "plans"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    agents: Mapped[int]
    base: Mapped[str | None]
    """The newest commit of the default branch that the session's branch holds."""
    head: Mapped[str | None]
    last_task_id: Mapped[str | None]
    delivered: Mapped[bool]
    template: Mapped[str | None]
    """The repository's, for the pull request, as the session's base has it."""
    unchanged: Mapped[bool] = mapped_column(server_default=sa.false())
    """The branch has the very files of its base."""


class TaskRow(Table):
    __tablename__ = "tasks"
    id: Mapped[Key]
    project_id: Mapped[str] = mapped_column(index=True)
    session_id: Mapped[str] = _child_of("sessions.id", index=True)
    position: Mapped[int]
    title: Mapped[str]
    description: Mapped[str]
    module: Mapped[str]
    agent: Mapped[str]
    thread: Mapped[str]
    depends_on: Mapped[list[str]]
    status: Mapped[TaskStatus]
    detail: Mapped[str | None]
    waits_for: Mapped[WaitsFor | None]
    step: Mapped[TaskStep]
    under_way: Mapped[str | None]
    """The action or input that is carrying out the step."""
    instruction: Mapped[str | None]
    """What the agent is told when it next works. None means a kickoff."""
    catch_up_with: Mapped[str | None]
    """The commit of the default branch that this task merges into the session's work."""
    takes_in: Mapped[str | None]
    """A person's commit that it merges instead, and that holds `catch_up_with`."""
    step_if_waived: Mapped[TaskStep | None]
    waived: Mapped[list[str]] = mapped_column(default=list)
    """Kept for the first release, which reads it. Waivers are in `evidence`."""
    must_pass: Mapped[list[str] | None]
    base: Mapped[str | None]
    commit: Mapped[str | None]
    summary: Mapped[str | None]
    commit_subject: Mapped[str | None]
    assumptions: Mapped[list[str] | None]
    """The newest that its agent stated."""
    corrections: Mapped[Count]
    evidence: Mapped[Evidence]
    pull_request_id: Mapped[str | None]
    """The one that was proposed with this task finished."""

    @property
    def branch(self) -> str:
        return f"crewdock/task/{self.id}"

    @property
    def started(self) -> bool:
        return self.under_way is not None


class PullRequestRow(Table):
    __tablename__ = "pull_requests"
    id: Mapped[Key]
    project_id: Mapped[str] = mapped_column(index=True)
    session_id: Mapped[str] = _child_of("sessions.id", index=True)
    kind: Mapped[Literal["infra", "code"]]
    author: Mapped[str | None]
    """The agent that mends it. Without one, a task does."""
    title: Mapped[str]
    body: Mapped[str]
    status: Mapped[PullRequestStatus]
    detail: Mapped[str | None]
    branch: Mapped[str]
    base_branch: Mapped[str]
    base: Mapped[str]
    commit: Mapped[str]
    number: Mapped[int | None]
    url: Mapped[str | None]
    corrections: Mapped[Count]
    evidence: Mapped[Evidence]
    created_at: Mapped[Created]


class WatchRow(Table):
    """How far a project's forge has been read."""

    __tablename__ = "forge_watches"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    since: Mapped[datetime]
    """When its triggers were turned on. Nothing older counts."""
    cursor: Mapped[datetime]
    due_at: Mapped[datetime]
    polled_at: Mapped[datetime | None]
    webhook_at: Mapped[datetime | None]
    error: Mapped[str | None]


class HeardRow(Table):
    """A trigger, a review, a check or a commit on the forge that has been acted on."""

    __tablename__ = "forge_heard"
    project_id: Mapped[str] = _child_of("projects.id", primary_key=True)
    key: Mapped[Key]
    pull_request_id: Mapped[str | None] = mapped_column(index=True)
    task_id: Mapped[str | None]
    """The one that answers a review."""
    thread: Mapped[str | None]


class TieRow(Table):
    """A session of which the forge is told."""

    __tablename__ = "forge_ties"
    session_id: Mapped[str] = _child_of("sessions.id", primary_key=True)
    issue: Mapped[int | None]
    """The one whose trigger opened it."""
    refusal: Mapped[str | None]
    """Why that trigger started no work."""
    told_seq: Mapped[Count]
    retry_at: Mapped[datetime | None]


class CommentRow(Table):
    __tablename__ = "comments"
    id: Mapped[Key]
    pull_request_id: Mapped[str] = _child_of("pull_requests.id", index=True)
    author: Mapped[str]
    text: Mapped[str]
    path: Mapped[str | None]
    line: Mapped[int | None]
    side: Mapped[Literal["old", "new"] | None]
    commit: Mapped[str | None]
    quote: Mapped[str | None]
    work_id: Mapped[str | None]
    """The task that it became, or the correction that a lead was given."""
    answer: Mapped[Answer | None]
    """A lead's. That of a task is read from the task."""
    created_at: Mapped[Created]
