"""What the HTTP API answers."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from crewdock_contracts.architecture import Architecture, Network, ProjectImage
from crewdock_contracts.base import Actor, Message, Mode, added
from crewdock_contracts.effects import Forge
from crewdock_contracts.events import (
    AgentState,
    ContainerStatus,
    PullRequestStatus,
    TaskStatus,
    TurnKind,
)
from crewdock_contracts.evidence import Evidence
from crewdock_contracts.findings import Verdict as GateVerdict
from crewdock_contracts.mcp import McpServer
from crewdock_contracts.policy import ActionType, AutonomyRule, Decision, Permissions, Role, Verdict
from crewdock_contracts.queries import Observed, Presence, Progress, Repository
from crewdock_contracts.runs import SessionProgress, SessionRoute, Trial
from crewdock_contracts.triggers import ForgeTriggers, IssueLink

Item = TypeVar("Item")


class Page(Message, Generic[Item]):
    items: list[Item]
    more: bool = False


class User(Message):
    id: str
    name: str
    role: Role
    issuer: str | None = added(None)
    """The OpenID provider that they sign on with, and that their role follows."""


class NewUser(User):
    token: str


class Token(Message):
    id: str
    label: str
    kind: Literal["api", "browser", "login", "runner"]
    project_id: str | None
    created_at: datetime
    expires_at: datetime | None


class NewToken(Message):
    id: str
    token: str
    expires_at: datetime | None = added(None)


class LoginLink(Message):
    path: str
    """`/login#<code>`. It works once, within a quarter of an hour."""


class Reissued(NewToken, LoginLink):
    """A person's only token from now on, and a login link that comes from it."""


class SignOn(Message):
    url: str | None
    """Where a browser starts to sign on. Null when there is no OpenID provider."""


class Member(Message):
    user_id: str
    name: str
    role: Role


class AuditEntry(Message):
    id: str
    type: str
    project_id: str | None
    actor: Actor
    payload: dict[str, Any]
    at: datetime


class Project(Message):
    id: str
    name: str
    mode: Mode
    repository: str | None
    path: str | None
    forge: Forge | None
    triggers: ForgeTriggers | None = added(None)
    max_dev_agents: int
    budget_usd: float | None
    protected_branches: list[str]
    models: dict[str, str]
    """`provider:name` by agent. `*` stands for every agent, `dev-<module>` for every dev agent."""
    private: bool = added(False)
    review: bool = added(False)
    """Whether the reviewer reads each task that has passed its gate."""
    default_route: SessionRoute = "team"
    submodule_origins: list[str] = added([])
    mcp_servers: list[McpServer] = added([])
    imported: Repository | None
    repository_error: str | None
    role: Role
    """The caller's role in this project."""
    created_at: datetime


class ProjectArchitecture(Architecture):
    version: int
    confirmed: bool
    image: ProjectImage | None


class PermissionsVersion(Permissions):
    version: int


class AutonomyChanged(AutonomyRule):
    still_apply: list[AutonomyRule]
    """After a change of `*`: the agent's specific rules, which still win over it."""


class Replayed(Message):
    action_id: str
    type: ActionType
    summary: str
    was: Verdict
    would_be: Decision


class Replay(Page[Replayed]):
    examined: int


class Spend(Message):
    agent: str
    calls: int
    unpriced_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float


class Container(Message):
    project_id: str
    project_name: str
    mode: Mode
    status: ContainerStatus | None
    image: str | None
    image_id: str | None
    container_id: str | None
    network: Network
    failure_reason: str | None
    observed: Observed | None
    """Null when the broker could not be asked."""
    pull: Progress | None
    unavailable: dict[str, str]
    """Why each of `start`, `stop`, `remove`, `grant` and `revoke` cannot work now, if it cannot."""


class QueuedInput(Message):
    id: str
    kind: TurnKind
    text: str


class SessionAgent(Message):
    agent: str
    status: AgentState
    queued: list[QueuedInput]
    failure: str | None = added(None)
    """Why its latest turn failed or was stopped, until it takes another."""


class Session(Message):
    id: str
    project_id: str
    title: str | None
    brief: str | None
    status: Literal["open", "closed"]
    opened_by: str
    branch: str
    last_seq: int
    created_at: datetime
    route: SessionRoute
    unattended: bool
    base: str | None
    """The commit that its work starts from."""
    target: str | None
    """The branch that its pull request goes into."""
    commit: str | None
    """The head of its branch, once that holds work."""
    pull_request_id: str | None
    budget_usd: float | None
    progress: SessionProgress
    issue: IssueLink | None = added(None)
    """The one that its pull request closes."""


class SessionDetail(Session):
    agents: list[SessionAgent]
    recipient: str | None
    """The most recently activated agent that converses."""
    busy: bool
    """Whether anything is under way that needs no person: a turn or an executing action."""
    cost_usd: float
    trial: Trial | None = added(None)
    took_part: list[str] = added([])
    """The agents that converse and have had a turn here, whether or not they are still active."""


class InboxEntry(Message):
    """A session, as far as a list of work shows it."""

    id: str
    project_id: str
    title: str | None
    opened_by: str
    active_at: datetime
    progress: SessionProgress
    pull_request_id: str | None
    verdict: GateVerdict | None
    headline: str | None
    """With the verdict, the evidence of a pull request that is open."""


class Inbox(Message):
    needs_you: Page[InboxEntry]
    """Also what is stuck, where a person can take it further."""
    working: Page[InboxEntry]
    to_review: Page[InboxEntry]


class Accepted(Message):
    id: str
    """Of the turn that it started, or of its place in the queue."""
    queued: bool


class Stopped(Message):
    stopped: bool


class Handoff(Message):
    id: str
    session_id: str
    from_agent: str | None
    to_agent: str
    status: Literal["pending", "accepted", "superseded", "abandoned"]
    created_at: datetime


class Task(Message):
    id: str
    session_id: str
    title: str
    description: str
    module: str
    agent: str
    depends_on: list[str]
    status: TaskStatus
    detail: str | None
    """What it waits for, or why it is blocked."""
    branch: str
    commit: str | None
    summary: str | None
    corrections: int
    evidence: Evidence
    waivable: bool
    question: str | None = added(None)
    """What its agent waits to be told."""
    assumptions: list[str] = added([])
    must_pass: list[str] = added([])


class Answer(Message):
    """What an agent has made of a review."""

    id: str
    """Of its task, or of a lead's correction. The comments of one review share it."""
    agent: str
    state: Literal["working", "stalled", "answered", "dropped"]
    text: str
    """The agent's words, or why it has stalled."""


class Comment(Message):
    id: str
    author: str
    text: str
    path: str | None
    line: int | None
    created_at: datetime
    side: Literal["old", "new"] | None = added(None)
    commit: str | None = added(None)
    """The one whose line it names."""
    quote: str | None = added(None)
    answer: Answer | None = added(None)


class PullRequestTask(Message):
    id: str
    title: str
    status: TaskStatus


class PullRequest(Message):
    id: str
    project_id: str
    session_id: str
    kind: Literal["infra", "code"]
    title: str
    body: str
    status: PullRequestStatus
    detail: str | None
    branch: str
    base_branch: str
    base: str
    commit: str
    url: str | None
    evidence: Evidence
    comments: list[Comment]
    created_at: datetime
    tasks: list[PullRequestTask] = added([])
    """It holds the work of those that are `merged`, and lacks that of the others."""


class LiveTurn(Message):
    id: str
    project_id: str
    session_id: str
    agent: str
    state: str
    engine: str | None
    created_at: datetime


class Outbox(Message):
    waiting: int
    parked: int
    lag_s: float


class Status(Message):
    ready: bool
    version: str
    missing: list[str]
    """Services of which no process answers."""
    services: list[Presence]
    outbox: Outbox
    turns: list[LiveTurn]
