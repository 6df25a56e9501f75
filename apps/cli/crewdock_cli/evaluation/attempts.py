"""One task, from its problem statement to whatever the product delivers."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crewdock_cli import own_repository
from crewdock_cli.errors import CannotContinue
from crewdock_cli.evaluation.lab import BrokenEnvironment, Lab
from crewdock_cli.evaluation.repositories import Repository
from crewdock_cli.run.outcome import evidence_of
from crewdock_contracts.events import AgentError, Event
from crewdock_contracts.findings import Verdict
from crewdock_contracts.requests import Continue
from crewdock_contracts.resources import SessionDetail, Task

_NOBODY = "Nobody is there to answer. Decide for yourself, say what you assumed, and go on."
_MOST_ANSWERS = 3
_FOR_EVERY_TASK = (
    "model_not_configured",
    "model_key_refused",
    "model_unknown",
    "model_quota_spent",
)


class CannotCallTheModel(CannotContinue):
    """Every other task would end the same way."""


@dataclass(frozen=True)
class Attempt:
    session: SessionDetail
    verdict: Verdict | None
    commit: str | None
    """What it delivered or was blocked with, which is in the task's repository by now."""
    seconds: float


def see_through(
    lab: Lab,
    session_id: str,
    repository: Repository,
    log: Path,
    on_look: Callable[[SessionDetail], None],
) -> Attempt:
    session = lab.until_at_rest(session_id, on_look)
    for _ in range(_MOST_ANSWERS):
        need = session.progress.need
        if session.progress.state == "needs_you" and need and need.kind in ("answer", "message"):
            lab.api.send("POST", f"/sessions/{session_id}/continue", Continue(text=_NOBODY))
            session = lab.until_at_rest(session_id, on_look)
    events = list(lab.api.events(session_id))
    log.write_text("".join(json.dumps(event.model_dump(mode="json")) + "\n" for event in events))
    seconds = (events[-1].at - session.created_at).total_seconds()
    if session.progress.state != "delivered":
        _blame_the_environment(session, events)
    work = _last_work(lab, session)
    if work.commit:
        own_repository.land(lab.api, work, repository.folder)
    evidence = evidence_of(lab.api, session)
    return Attempt(session, evidence.verdict if evidence else None, work.commit, seconds)


def _last_work(lab: Lab, session: SessionDetail) -> SessionDetail:
    """A right change can be blocked, by an old test of the very behaviour that was to change."""
    if session.progress.state == "no_change":
        return session.model_copy(update={"commit": None})
    tasks = lab.api.all(Task, f"/sessions/{session.id}/tasks")
    if blocked := [task for task in tasks if task.status == "blocked" and task.commit]:
        last = blocked[-1]
        return session.model_copy(update={"branch": last.branch, "commit": last.commit})
    return session


def _blame_the_environment(session: SessionDetail, events: list[Event]) -> None:
    """If the work ended for a cause that no model could have avoided."""
    if session.progress.state == "no_change":
        return
    turns = [index for index, event in enumerate(events) if event.type == "turn.started"]
    last = events[turns[-1] :] if turns else []
    for error in (AgentError(**event.payload) for event in last if event.type == AgentError.TYPE):
        if error.reason in _FOR_EVERY_TASK:
            raise CannotCallTheModel(error.message)
        is_ours = error.origin in ("infra", "code") and error.reason != "turn_interrupted"
        if is_ours or error.reason == "model_unavailable":
            raise BrokenEnvironment(error.message)
    has_plan = any(event.type == "task.status" for event in events)
    began = any(e.type == "task.status" and e.payload["status"] == "working" for e in events)
    could_not_try = session.trial and session.trial.state == "cannot_run"
    if (has_plan and not began) or could_not_try or not turns:
        raise BrokenEnvironment(session.progress.detail)
