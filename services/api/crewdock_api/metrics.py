"""What the api counts."""

from collections.abc import Iterable
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from crewdock_contracts import events
from crewdock_contracts.findings import Verdict
from crewdock_contracts.flow import Flow, family
from crewdock_contracts.notices import AddressKind
from crewdock_contracts.policy import ActionType

REQUESTS = Histogram(
    "crewdock_http_request_seconds",
    "Time until the answer's first byte.",
    ["method", "route", "status"],
    buckets=(0.01, 0.05, 0.25, 1, 5),
)
EVENTS = Counter("crewdock_events", "Events stored.", ["type"])
HANDOFFS = Counter("crewdock_handoffs", "Handoffs, by stage.", ["to_agent", "stage"])
TURNS_ENDED = Counter("crewdock_turns_ended", "Turns that ended.", ["agent", "outcome"])
AGENT_ERRORS = Counter("crewdock_agent_errors", "Stored agent errors.", ["reason", "origin"])
ACTIONS_ENDED = Counter("crewdock_actions_ended", "Actions that ended.", ["type", "status"])
MADE_UP = Counter(
    "crewdock_notices_made_up", "Work that a sweep found, because no notice had.", ["consumer"]
)
VERDICTS = Counter("crewdock_verdicts", "Gates that ran to their end.", ["stage", "verdict"])
FORGE_POLLS = Counter("crewdock_forge_polls", "Polls of a project's forge.", ["outcome"])
NOTICES = Counter(
    "crewdock_notices",
    "Attempts to tell people, and the notices that were given up after their last.",
    ["kind", "outcome"],
)

TURNS = Gauge("crewdock_turns", "Live turns.", ["state"])
APPROVALS = Gauge("crewdock_approvals_waiting", "Pending actions.")
APPROVAL_AGE = Gauge("crewdock_approval_age_seconds", "Age of the oldest pending action.")
CONTAINERS = Gauge("crewdock_containers", "Containers, by recorded state.", ["status"])
OUTBOX = Gauge("crewdock_outbox", "Outbox rows that have not been sent.", ["state"])
OUTBOX_LAG = Gauge("crewdock_outbox_lag_seconds", "Age of the oldest waiting outbox row.")
PROCESSES = Gauge("crewdock_processes", "Processes that this api hears from.", ["kind"])
PROBLEMS = Gauge("crewdock_problems", "Processes that report a problem.", ["kind"])
STRANDED = Gauge("crewdock_stranded_projects", "Projects whose broker is not running.")
FORGES = Gauge("crewdock_forges", "Projects with a forge, by their last poll.", ["state"])
FORGE_LAG = Gauge("crewdock_forge_poll_lag_seconds", "How long the most overdue poll has been due.")
NOTICES_WAITING = Gauge("crewdock_notices_waiting", "Notices that have not arrived.", ["state"])


def start_at_zero(flow: Flow) -> None:
    """Prometheus sees no increase in a series that first appears with the value 1."""
    for agent in flow.agents:
        for stage in ("offered", "accepted"):
            HANDOFFS.labels(agent.name, stage)
        for outcome in ("completed", "failed", "stopped"):
            TURNS_ENDED.labels(agent.name, outcome)
    for action_type in get_args(ActionType):
        for status in ("executed", "failed", "unknown", "denied", "rejected"):
            ACTIONS_ENDED.labels(action_type, status)
    for consumer in ("dev-lead-offer", "dev-wake"):
        MADE_UP.labels(consumer)
    for stage in get_args(events.GateFinished.model_fields["stage"].annotation):
        for verdict in get_args(Verdict):
            VERDICTS.labels(stage, verdict)
    EVENTS.labels(events.GateWaived.TYPE)
    for outcome in ("answered", "failed"):
        FORGE_POLLS.labels(outcome)
    for kind in get_args(AddressKind):
        for outcome in ("sent", "failed", "given_up"):
            NOTICES.labels(kind, outcome)
    AGENT_ERRORS.labels("turn_interrupted", "infra")


def count_entries(entries: Iterable[events.Entry]) -> None:
    for entry in entries:
        EVENTS.labels(entry.type).inc()
        payload = entry.payload
        match entry.type:
            case events.HandoffOffered.TYPE | events.HandoffAccepted.TYPE:
                HANDOFFS.labels(payload["to_agent"], entry.type.removeprefix("handoff.")).inc()
            case events.AgentDone.TYPE:
                TURNS_ENDED.labels(family(entry.actor.id), payload["outcome"]).inc()
            case events.AgentError.TYPE:
                AGENT_ERRORS.labels(payload["reason"], payload["origin"]).inc()
            case events.GateFinished.TYPE:
                plainly = "failed" if payload["failed"] else "passed"
                VERDICTS.labels(payload["stage"], payload.get("verdict") or plainly).inc()
            case events.ActionEnded.TYPE:
                ACTIONS_ENDED.labels(payload["action_type"], payload["status"]).inc()
