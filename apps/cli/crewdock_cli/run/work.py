"""One run: opens a session, watches it, prompts where it needs a person, and says how it ended."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from crewdock_cli.client import Api
from crewdock_cli.errors import message_of
from crewdock_cli.run import forges, outcome, starting
from crewdock_cli.run.decisions import Decisions, Unfinished
from crewdock_cli.run.job import Job
from crewdock_cli.run.sessions import LeftSessions
from crewdock_cli.run.watcher import OUTAGE_S, Watcher
from crewdock_cli.stack.keeper import Services, borrowed
from crewdock_cli.terminal import print_json, say, warn
from crewdock_cli.watch.feed import Feed
from crewdock_contracts.errors import Refusal
from crewdock_contracts.resources import Container, SessionDetail
from crewdock_runtime.text import without_credentials

_WORTH_ANOTHER_LOOK = ("conflict", "not_pending", "not_allowable", "agent_not_active")


def run_job(job: Job, as_json: bool) -> None:
    summary: dict[str, Any] = {}
    try:
        with (
            contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout),
            borrowed(job.source if job.mode == "mounted" else None) as services,
        ):
            Run(services, job, summary).perform()
    except Exception as error:
        summary = summary or outcome.summary_of_failure(without_credentials(message_of(error)))
        raise
    finally:
        if as_json:
            print_json(summary or outcome.summary_of_failure("It was interrupted."))


class Run:
    """Fills `summary` in, however it ends."""

    def __init__(
        self, services: Services, job: Job, summary: dict[str, Any], resumable: bool = True
    ) -> None:
        self._services, self._api, self._job = services, services.api, job
        self._summary, self._resumable = summary, resumable
        self._left = LeftSessions(services.home)

    def perform(self) -> None:
        started = starting.start(self._services, self._job)
        self._left.discard(session := started.session)
        self._api.patience_s = OUTAGE_S
        with Feed(self._api, session.id, started.after) as feed:
            watcher = Watcher(self._api, session.id, feed, started.after)
            decisions = Decisions(self._api, self._job, session.id)
            try:
                if self._job.detach:
                    return self._detach(watcher, decisions)
                ended = drive(watcher, decisions, self._api, started.has_model)
            except BaseException:
                self._left.add(session)
                self._api.patience_s = 0
                with contextlib.suppress(Refusal):
                    self._leave(watcher.look())
                raise
        return self._finish(ended)

    def _detach(self, watcher: Watcher, decisions: Decisions) -> None:
        session = watcher.look()
        if self._job.allow_network and not decisions.grant_by_flag():
            warn("Nothing asks for the network yet. A later request waits for `crewdock approve`.")
        self._services.keep_for(session.id)
        self._summary |= outcome.summary_of(self._api, watcher.look())
        say(f"It goes on without this command. See how far it is: crewdock status {session.id}")

    def _finish(self, session: SessionDetail) -> None:
        self._summary |= outcome.summary_of(self._api, session)
        say()
        if session.progress.state == "no_change":
            say(session.progress.detail)
        else:
            outcome.show_delivery(self._api, session)
            outcome.hand_over(self._api, session, self._job.folder)
            forges.await_status(self._api, session)
        outcome.show_cost(self._api, session)
        self._api.send("POST", f"/sessions/{session.id}/close")

    def _leave(self, session: SessionDetail) -> None:
        self._summary |= outcome.summary_of(self._api, session)
        say()
        if session.commit:
            say(f"The tasks that passed so far are on {session.branch}.")
            outcome.hand_over(self._api, session, self._job.folder)
        outcome.show_cost(self._api, session)
        if session.status == "open" and self._resumable:
            say(f"Session {session.id} stays open{self._what_goes_on(session)}.")
            say("To continue, run this again with --resume.")

    def _what_goes_on(self, session: SessionDetail) -> str:
        if session.progress.state != "working":
            return ""
        if self._services.are_kept:
            return ". Its work pauses when the services stop, which they do with their last run"
        until = "to its end" if session.unattended else "until it needs a decision"
        return f", and its work goes on {until}. To end it: crewdock close {session.id}"


def drive(
    watcher: Watcher, decisions: Decisions, api: Api, has_model: bool = True
) -> SessionDetail:
    """Returns once the session has its result."""
    while (session := watcher.until_at_rest()).progress.state not in ("delivered", "no_change"):
        with _unless_overtaken():
            if not has_model and _has_a_container(api, session):
                needs = f"The container is up, but dev work needs a model. {starting.NEEDS_MODEL}."
                raise Unfinished(needs)
            if not decisions.grant_by_flag():
                decisions.meet(session)
    return session


def _has_a_container(api: Api, session: SessionDetail) -> bool:
    container = api.get(Container, f"/projects/{session.project_id}/container")
    return container.status == "running" and bool(session.agents)


@contextlib.contextmanager
def _unless_overtaken() -> Iterator[None]:
    """Someone may decide in the web app while our question is on the screen."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code not in _WORTH_ANOTHER_LOOK:
            raise
        warn(refusal.detail)
    except EOFError:
        raise Unfinished("You stopped here.") from None
