"""What an engine and the api say to each other about a turn.

The api alone ends a turn. It then gives a result to each tool call that lacks one, so an engine
that is stopped, dies or loses its lease has nothing to tidy up.
"""

from datetime import datetime
from hashlib import sha256
from typing import Any, Literal

from crewdock_contracts.actions import InfraFile
from crewdock_contracts.architecture import Architecture, Module
from crewdock_contracts.base import Actor, Message, Mode, added
from crewdock_contracts.effects import Forge
from crewdock_contracts.environment import Environment
from crewdock_contracts.events import AgentError, ContainerStatus, Entry, Event, TurnKind
from crewdock_contracts.policy import ActionType
from crewdock_contracts.queries import Diff, FileQuery

HEARTBEAT_SECONDS = 2


def address_of(engine: str) -> str:
    """Its name in a subject, which cannot hold all that a host's name can."""
    return sha256(engine.encode()).hexdigest()[:16]


class TurnRef(Message):
    turn_id: str


class Lease(TurnRef):
    session_id: str
    fence: int
    """Every request with an older number is refused with `lease_lost`."""


class ClaimTurn(TurnRef):
    engine: str
    claim_id: str
    """Asking again under the same id gives the same lease."""


class Turn(Message):
    lease: Lease
    project_id: str
    agent: str
    thread: str
    kind: TurnKind
    model: str | None
    """The project's choice for this agent, if it made one."""
    subagent_models: dict[str, str] = {}
    budget_left_usd: float | None
    task_id: str | None = added(None)
    mode: Mode | None = added(None)
    has_mcp_servers: bool = added(False)


class Claimed(Message):
    turn: Turn | None
    """None when another engine has it, or it is over."""


class Leased(Message):
    lease: Lease


class ReadHistory(Leased):
    """A page of a thread: from its newest compaction on, with that event and the last briefing."""

    thread: str
    after_seq: int = 0
    whole: bool = False
    """Also gives what a summary stands for."""


class History(Message):
    events: list[Event]
    more: bool


class Write(Leased):
    number: int
    """1, 2, 3… within a lease. The entries of a write that is sent again are stored once."""
    entries: list[Entry] = []


class Written(Message):
    budget_left_usd: float | None


class Propose(Write):
    """Stores the entries, then proposes. The same `call_id` always gives the same action.

    The entries are stored even when the proposal is refused.
    """

    call_id: str
    type: ActionType
    payload: dict[str, Any]
    wait_s: float = 0
    """How long to hold the reply while the action is `executing`."""


class AwaitAction(Leased):
    action_id: str
    wait_s: float


class Suspend(Write):
    action_id: str


class Suspended(Message):
    suspended: bool
    """False when the action was decided meanwhile: the turn goes on under the same lease."""


class TakeMessages(Write):
    """Stores the entries, then logs what people have written to the turn's task since it asked."""

    question: str | None = None
    """If nobody has written, the turn is suspended until somebody answers this."""


class MessagesTaken(Written):
    taken: bool
    """Whether the thread may have grown. A request that is sent again is told so."""
    suspended: bool = False


class EndTurn(Write):
    """If the work is done but a message to its task is unread, the turn goes on instead."""

    error: AgentError | None = None


class Heartbeat(Message):
    leases: list[Lease]


class Lost(Message):
    leases: list[Lease]


class Artifact(Message):
    kind: str
    version: int
    content: dict[str, Any]
    by: Actor
    confirmed: bool
    created_at: datetime


class RecordArtifact(Write):
    """Stores the entries, then the artifact, once for a `call_id`. The api offers what follows."""

    call_id: str
    kind: str
    content: dict[str, Any]


class TaskBrief(Message):
    title: str
    description: str
    module: Module
    finished_before: list[str]
    """Title and summary of each task that is already in the branch it starts from."""
    base_tests: str | None
    """How the module's tests went before any change."""
    environment: Environment | None = added(None)
    """Its own sandbox, as granted. Without one it works in the project's container."""
    must_pass: list[str] = added([])


class ChangeBrief(Message):
    """A task's work, for whoever reviews it."""

    evidence: str
    diff: Diff


class ContainerFacts(Message):
    status: ContainerStatus | None
    image: str | None
    network: Literal["none", "egress"]
    failure_reason: str | None


class Context(Message):
    """One snapshot of what an agent may need to know."""

    project_name: str
    mode: Mode
    has_repository: bool
    repository_error: str | None
    forge: Forge | None
    container: ContainerFacts
    folder_confirmed: bool
    runner_connected: bool
    max_dev_agents: int
    artifacts: dict[str, Artifact]
    """The newest of each kind."""
    requests: list[str]
    """What people wrote to the other agents in this session, oldest first."""
    handed_by: str | None
    tasks: list[str]
    """One line on each task of this session."""
    task: TaskBrief | None
    architecture: Architecture | None = added(None)
    """The one that this session confirmed, which plans are held to. The artifacts may be newer."""
    unattended: bool = added(False)
    change: ChangeBrief | None = added(None)


class LookAround(Leased):
    """In the task's checkout for a dev agent, else in the default branch."""

    query: FileQuery


class ValidateFile(Leased):
    file: InfraFile


class ContainerRunning(Message):
    project_id: str


class CheckProject(Message):
    project_id: str | None
    """None on a sweep, which checks every project."""


class Checked(Message):
    changed: int


class TextDelta(Message):
    """Live and never stored. An `agent.response` with the whole text follows."""

    session_id: str
    agent: str
    thread: str
    turn_id: str
    """Deltas travel apart from stored events, so they can overtake the end of the turn before."""
    stream_id: str
    """One for each attempt at a model call. A new one replaces what the last one showed."""
    offset: int
    text: str


class LogGrew(Message):
    session_id: str
    last_seq: int
