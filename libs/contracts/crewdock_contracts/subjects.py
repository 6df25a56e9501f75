"""One contract for each subject: its types, who sends, who receives, and how it is delivered.

Handlers, clients, the AsyncAPI document and the NATS permissions all come from here.
"""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from crewdock_contracts import bases, effects, forges, queries, turns
from crewdock_contracts.actions import Action
from crewdock_contracts.base import Empty, Message

Service = Literal["api", "engine", "broker", "outbox-relay"]
SERVICES: tuple[Service, ...] = ("api", "engine", "broker", "outbox-relay")
API, ENGINE, BROKER, RELAY = SERVICES

Delivery = Literal["request", "at_least_once", "at_most_once", "broadcast"]

In = TypeVar("In", bound=Message)
Out = TypeVar("Out", bound=Message)

CONTRACTS: dict[str, "Contract[Any, Any]"] = {}


@dataclass(frozen=True)
class Contract(Generic[In, Out]):
    name: str
    message: type[In]
    reply: type[Out]
    senders: tuple[Service, ...]
    receiver: Service
    summary: str
    delivery: Delivery = "request"
    timeout_s: float = 10
    to_one: bool = False
    """For one replica of the receiver, by name, as every contract of a broker is."""

    def __post_init__(self) -> None:
        CONTRACTS[self.name] = self

    def subject(self, broker: str = "*") -> str:
        """Brokers are addressed one by one, because a project stays with its files."""
        prefix = f"{self.receiver}.{broker}." if self.to_one or self.receiver == BROKER else ""
        return f"crewdock.{prefix}{self.name}"


def _of_api(name: str, message: type[In], reply: type[Out], summary: str) -> Contract[In, Out]:
    return Contract(name, message, reply, (ENGINE,), API, summary)


def _of_broker(
    name: str, message: type[In], reply: type[Out], summary: str, timeout_s: float = 30
) -> Contract[In, Out]:
    return Contract(name, message, reply, (API,), BROKER, summary, timeout_s=timeout_s)


def _broadcast(
    name: str, message: type[In], senders: tuple[Service, ...], receiver: Service, summary: str
) -> Contract[In, Empty]:
    return Contract(name, message, Empty, senders, receiver, summary, "broadcast")


# Through the outbox

TURN_READY = Contract(
    "turn.ready",
    turns.TurnRef,
    Empty,
    (RELAY,),
    ENGINE,
    "A turn waits for an engine.",
    "at_least_once",
)
CONTAINER_RUNNING = Contract(
    "container.running",
    turns.ContainerRunning,
    Empty,
    (RELAY,),
    ENGINE,
    "A container is recorded running. One consumer wakes dev agents; one offers the Dev Lead.",
    "at_most_once",
)

# An engine asks the api. Each of these may be sent again after a failure.

CLAIM_TURN = _of_api("turn.claim", turns.ClaimTurn, turns.Claimed, "Take a turn's lease.")
HEARTBEAT = _of_api("turn.heartbeat", turns.Heartbeat, turns.Lost, "Renew an engine's leases.")
READ_HISTORY = _of_api("turn.history", turns.ReadHistory, turns.History, "Read a thread.")
READ_CONTEXT = _of_api("turn.context", turns.Leased, turns.Context, "Read the project's state.")
WRITE = _of_api("turn.write", turns.Write, turns.Written, "Append to the log.")
SUSPEND = _of_api("turn.suspend", turns.Suspend, turns.Suspended, "Wait for a decision.")
TAKE_MESSAGES = _of_api(
    "turn.take_messages", turns.TakeMessages, turns.MessagesTaken, "Read or await a person's word."
)
RELEASE = _of_api("turn.release", turns.Write, Empty, "Hand a turn to another engine.")
END_TURN = _of_api("turn.end", turns.EndTurn, Empty, "End a turn.")
PROPOSE = _of_api("action.propose", turns.Propose, Action, "Propose an action.")
AWAIT_ACTION = _of_api("action.await", turns.AwaitAction, Action, "Wait for an action to end.")
RECORD_ARTIFACT = _of_api(
    "artifact.record", turns.RecordArtifact, turns.Artifact, "Record a version of an artifact."
)
LOOK_AROUND = Contract(
    "turn.look",
    turns.LookAround,
    queries.Text,
    (ENGINE,),
    API,
    "Read, list or search files.",
    timeout_s=40,
)
VALIDATE_FILE = Contract(
    "turn.validate",
    turns.ValidateFile,
    queries.Checks,
    (ENGINE,),
    API,
    "Check an infra file.",
    timeout_s=40,
)
OFFER_DEV_LEAD = _of_api(
    "handoff.offer_dev_lead", turns.CheckProject, turns.Checked, "Offer the Dev Lead if it is due."
)
WAKE_DEV_AGENTS = _of_api(
    "dev.wake", turns.CheckProject, turns.Checked, "Start the tasks that waited for a container."
)

# The api asks an engine

CHECK_ENGINE = Contract(
    "check",
    Empty,
    Empty,
    (API,),
    ENGINE,
    "Whether an engine that has fallen silent is still connected.",
    timeout_s=0.5,
    to_one=True,
)

# The api asks a broker

EXECUTE = _of_broker("execute", effects.Execute, Empty, "Start an action's effect.", 10)
CANCEL = _of_broker("cancel", effects.Cancel, Empty, "End a running action.", 5)
ENSURE_REPOSITORY = _of_broker(
    "repository.ensure", queries.About, queries.Repository, "Import or create it, once.", 900
)
OPEN_BASE = _of_broker(
    "repository.open_base", bases.OpenBase, bases.Base, "Find where a session starts.", 900
)
MOVE_BASE = _of_broker(
    "repository.move_base", bases.MoveBase, bases.BaseMoved, "Put a task on the newest base.", 900
)
LANDING = _of_broker(
    "repository.landing", bases.AskLanding, bases.Landing, "Has the source got this work?", 900
)
ADDITIONS = _of_broker(
    "repository.additions", bases.AskAdditions, bases.Additions, "Fetch a person's commits.", 900
)
FIND_FORGE = _of_broker(
    "forge.find", forges.AskRemote, forges.FoundForge, "Which forge is this remote on?", 60
)
READ_TRIGGERS = _of_broker(
    "forge.triggers", forges.AskTriggers, forges.Triggers, "Find labels and mentions.", 300
)
READ_ISSUE = _of_broker("forge.issue", forges.AskIssue, forges.Issue, "Read an issue.", 120)
READ_PULL = _of_broker(
    "forge.pull", forges.AskPull, forges.Pull, "Read a pull request's reviews and checks.", 300
)
LOOK = _of_broker("files.look", queries.Look, queries.Text, "Read, list or search files.")
COMPARE = _of_broker("repository.diff", queries.Compare, queries.Diff, "Diff two commits.")
DRAFT = _of_broker(
    "repository.draft", queries.AboutCommit, queries.Draft, "Derive an architecture from manifests."
)
UPLOAD_PACK = _of_broker(
    "repository.upload_pack", queries.UploadPack, queries.Pack, "Serve a git fetch.", 300
)
VALIDATE = _of_broker("files.validate", queries.Validate, queries.Checks, "Check an infra file.")
OBSERVE = _of_broker(
    "container.observe", queries.About, queries.Observed, "Ask Docker about the container.", 5
)
DISCARD = _of_broker(
    "checkout.discard", queries.Discard, Empty, "Remove a finished task's checkout.", 120
)
END_SANDBOX = _of_broker(
    "sandbox.end", queries.EndSandbox, Empty, "End a task's sandbox, and keep its checkout.", 120
)
PRUNE = _of_broker(
    "project.prune", queries.Prune, Empty, "Remove old checkouts, caches and built images.", 900
)
PURGE = _of_broker(
    "project.purge", queries.About, Empty, "Remove a deleted project's container and files.", 120
)

# A broker tells the api

REPORT_OUTCOME = Contract(
    "action.outcome", effects.Outcome, Empty, (BROKER,), API, "An action's effect has ended."
)
REPORT_CONTAINER = Contract(
    "container.observed",
    queries.Observed,
    Empty,
    (BROKER,),
    API,
    "A container died or was removed, and not by an action.",
)
SANDBOXES_WANTED = Contract(
    "sandbox.wanted",
    queries.TaskSandboxes,
    queries.Wanted,
    (BROKER,),
    API,
    "Which of these tasks' sandboxes are still wanted?",
)
REPORT_WAITING = Contract(
    "action.waiting",
    queries.Waiting,
    Empty,
    (BROKER,),
    API,
    "An action waits for a sandbox, or has stopped waiting.",
)

# Hints to every replica. Losing one costs only time.

PRESENCE = _broadcast("presence", queries.Presence, SERVICES, API, "A process is alive.")
BROKER_PRESENCE = _broadcast(
    "presence.broker",
    queries.Presence,
    (BROKER, API),
    API,
    "A broker or a runner is alive. What `presence` says of either is not taken on trust.",
)
PROGRESS = _broadcast("action.progress", queries.Progress, (BROKER,), API, "Output or a pull.")
TEXT_DELTA = _broadcast("turn.delta", turns.TextDelta, (ENGINE,), API, "A model's next words.")
LOG_GREW = _broadcast("log.grew", turns.LogGrew, (API,), API, "A session has new events.")
LEASE_REVOKED = _broadcast("turn.revoked", turns.Lease, (API,), ENGINE, "Drop this turn now.")
OUTBOX_GREW = _broadcast("outbox.grew", Empty, (API,), RELAY, "The outbox has new rows.")
