"""What each event says on a terminal. Those that are only bookkeeping say nothing."""

from typing import NamedTuple

from crewdock_cli.terminal import one_line, quoted
from crewdock_contracts import events, flow
from crewdock_contracts.events import Event, Payload
from crewdock_contracts.evidence import Check, GateReport

_TAIL_LINES = 12
_GATE_STAGES = {
    "base": "Gates before any change",
    "task": "Gates on the task",
    "integration": "Gates on the session's branch",
    "infra": "Gates on the infra files",
}
_GOOD, _BAD, _ASIDE = "green", "red", "dim"


class Line(NamedTuple):
    text: str
    style: str = ""


def speaker(event: Event) -> str:
    """A step that the server took in an agent's turn is not passed off as the model's."""
    is_ours = event.payload.get("origin") == "server" or event.type == events.SessionStarted.TYPE
    if event.actor.kind == "server" or is_ours:
        return "crewdock"
    return event.actor.id if event.actor.kind == "agent" else "person"


def narrate(event: Event) -> Line | None:
    if event.type.startswith("artifact."):
        kind = event.type.removeprefix("artifact.").replace("_", " ")
        return Line(f"Recorded the {kind}, version {event.payload.get('version')}", _ASIDE)
    payload = event.parsed()
    return _of_turn(payload) or _of_trouble(payload) or _of_chain(payload) or _of_work(payload)


def check_line(check: Check) -> str:
    subject = f" ({check.subject})" if check.subject else ""
    return f"{check.name}{subject} {check.status.replace('_', ' ')}"


def tail(output: str) -> str:
    return quoted("\n".join(output.strip().splitlines()[-_TAIL_LINES:]))


def _of_turn(payload: Payload | None) -> Line | None:
    match payload:
        case events.UserMessage(agent=agent, text=text):
            return Line(f"To {agent}: {one_line(text)}")
        case events.AgentResponse(text=text):
            return Line(text.strip())
        case events.QuestionsAsked(questions=questions):
            return Line("\n".join(map(_question, questions)), "bold")
        case events.TaskAsked(question=question):
            return Line(f"Asks, and waits for your answer:\n{quoted(question)}", "bold")
        case events.ToolCall(narration=narration):
            return Line(one_line(narration), _ASIDE)
        case events.ToolResult(status=status) if status not in ("ok", "pending"):
            return Line(f"{payload.tool}: {status}: {one_line(payload.content)}", "yellow")
        case events.CorrectionStarted(agent=agent):
            return Line(f"Sent back to {agent} for correction", "yellow")
        case events.DelegationEnded(to_agent=agent, outcome=outcome, detail=detail):
            return Line(f"{flow.title(agent)} {outcome}: {one_line(detail)}", _ASIDE)
    return None


def _of_trouble(payload: Payload | None) -> Line | None:
    match payload:
        case events.AgentError() | events.RepositoryFailed():
            return Line(payload.message, _BAD)
        case events.BlockedByContainer() | events.BlockedByNetwork():
            return Line(payload.message, "yellow")
        case events.HostsRefused(hosts=hosts):
            return Line(f"Asked for hosts that are not allowed: {', '.join(hosts)}", "yellow")
        case events.ModelRetrying(message=message, wait_s=wait_s):
            return Line(f"{one_line(message)} Trying again in {wait_s:.0f} s", "yellow")
        case events.LimitReached(steps=steps):
            return Line(f"Reached its limit of {steps} steps", "yellow")
        case events.ActionProposed(status="pending"):
            return Line(f"Needs a decision ({payload.action_id}): {one_line(payload.summary)}")
        case events.ActionEnded(status=status) if status != "executed":
            return Line(f"{one_line(payload.summary)}: {status}. {payload.error or ''}", "yellow")
    return None


def _of_chain(payload: Payload | None) -> Line | None:
    match payload:
        case events.HandoffOffered(to_agent=agent):
            return Line(f"Offered the work to the {flow.title(agent)}", _ASIDE)
        case events.HandoffAccepted(to_agent=agent):
            return Line(f"Handed over to the {flow.title(agent)}", "bold")
        case events.ActionApproved(action_type=action_type, reason=reason):
            return Line(f"Approved {action_type}{_because(reason)}")
        case events.ContainerChanged(status=status, image=image, network=network, cause=cause):
            text = f"Container {status}: {cause or f'{image}, network {network}'}"
            return Line(text, {"running": _GOOD, "failed": _BAD}.get(status, ""))
        case events.SessionStarted(base=base, target=target, left_out=left_out):
            start = (
                f"Starting from {target} at {base[:12]}" if target else f"Starting from {base[:12]}"
            )
            return Line("\n".join([start, *left_out]), "yellow" if left_out else "")
        case events.SessionContinued(text=text):
            return Line(f"Next: {one_line(text)}")
        case events.BaseChanged(base=base):
            return Line(f"Moved onto the newest base, {base[:12]}")
        case events.AgentReleased(agent=agent):
            return Line(f"Gave up the {flow.title(agent)}", _ASIDE)
        case events.SessionReopened():
            return Line("Reopened the session", _ASIDE)
        case events.SessionClosed():
            return Line("Closed the session", _ASIDE)
    return None


def _of_work(payload: Payload | None) -> Line | None:
    match payload:
        case events.TaskChanged(title=title, status=status, detail=detail):
            style = {"merged": _GOOD, "blocked": _BAD}.get(status, _ASIDE)
            return Line(f"Task {status}: {one_line(title)}{_because(detail)}", style)
        case events.GateFinished(headline=str() as headline, failed=False):
            return Line(f"{_GATE_STAGES[payload.stage]}: {headline}")
        case events.GateFinished(stage=stage, failed=failed, report=report):
            return Line(f"{_GATE_STAGES[stage]}: {_findings(report)}", _BAD if failed else "")
        case events.ForgeHeard(text=text):
            return Line(one_line(text))
        case events.GateWaived(reason=reason):
            return Line(f"Waived the gates: {reason}", "yellow")
        case events.PullRequestChanged(kind=kind, status=status, title=title, detail=detail):
            state = f"{kind.capitalize()} pull request {status.replace('_', ' ')}"
            style = {"open": _BAD if detail else _GOOD, "blocked": _BAD}.get(status, _ASIDE)
            return Line(f"{state}: {one_line(title)}{_because(detail)}", style)
    return None


def _findings(report: GateReport) -> str:
    outputs = [tail(check.output) for check in report.failures if check.output.strip()]
    return "\n".join([", ".join(map(check_line, report.checks)) or "nothing to check", *outputs])


def _question(asked: events.Question) -> str:
    return asked.question + (f" ({' / '.join(asked.options)})" if asked.options else "")


def _because(detail: str | None) -> str:
    return f" ({one_line(detail)})" if detail else ""
