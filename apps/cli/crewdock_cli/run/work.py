"""One run, from the project to the last words."""

import contextlib
import os
from collections.abc import Iterator

from crewdock_cli.client import Api
from crewdock_cli.connection import find_api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.run import outcome, project, sessions
from crewdock_cli.run.decisions import Decisions, Unfinished
from crewdock_cli.run.job import Job
from crewdock_cli.run.standing import Confirm, Finished, NeedsModel, Stalled
from crewdock_cli.run.watcher import Watcher
from crewdock_cli.settings import CliSettings
from crewdock_cli.stack.stack import running
from crewdock_cli.terminal import agrees, has_person, say, warn
from crewdock_cli.watch.feed import Feed
from crewdock_cli.watch.proposals import show_architecture
from crewdock_contracts import flow
from crewdock_contracts.actions import Action
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import Draft
from crewdock_contracts.resources import Handoff, Project, PullRequest, Session, Status

_NEEDS_MODEL = "Set CREWDOCK_MODEL to provider:name, and that provider's key"
_WORTH_ANOTHER_LOOK = ("conflict", "not_pending", "not_allowable")


def run_job(job: Job) -> None:
    with services_for(job) as (api, is_ours):
        Run(api, job, is_ours).perform()


@contextlib.contextmanager
def services_for(job: Job) -> Iterator[tuple[Api, bool]]:
    """Also says whether they were started for this job alone."""
    if api := find_api():
        yield api, False
        return
    say("Starting the services for this run.")
    mount_root = {"CREWDOCK_MOUNT_ROOT": job.source} if job.mode == "mounted" else {}
    with running({**mount_root, **os.environ}, port=0) as stack:
        yield stack.api, True


class Run:
    def __init__(self, api: Api, job: Job, owns_services: bool, resumable: bool = True) -> None:
        self._resumable = resumable
        self._api, self._job, self._owns_services = api, job, owns_services
        self._settings = CliSettings()
        self._left = sessions.LeftSessions(self._settings.home)

    def perform(self) -> None:
        status, known = self._api.get(Status, "/status"), project.find_project(self._api, self._job)
        project.require_broker(status)
        self._has_model = project.has_model(status, known)
        session = self._resume(known) if self._job.resume else self._begin(known)
        self._left.discard(session)
        with Feed(self._api, session.id, session.last_seq) as feed:
            watcher = Watcher(self._api, session, feed, self._has_model)
            try:
                delivered = self._drive(watcher, Decisions(self._api, self._job, session))
            except BaseException:
                self._leave(session, watcher)
                raise
            self._finish(session, watcher, delivered)

    def _begin(self, known: Project | None) -> Session:
        mine = known or project.create_project(self._api, self._job)
        sessions.make_way(self._api, mine, self._left, watched=not self._owns_services)
        project.apply_settings(self._api, self._job, mine)
        project.import_repository(self._api, mine)
        if known and not self._job.allow_network:
            project.warn_of_network(self._api, known)
        architecture = self._job.architecture or (None if self._has_model else self._draft(mine))
        session = sessions.open_session(self._api, self._job, mine)
        if architecture:
            self._adopt(session, architecture)
        else:
            sessions.brief_architect(self._api, self._job, session)
        return session

    def _resume(self, known: Project | None) -> Session:
        session = sessions.session_to_resume(self._api, self._job, known)
        assert known is not None
        project.apply_settings(self._api, self._job, known)
        if self._job.architecture:
            self._adopt(session, self._job.architecture)
        # Read again, so that what we have just written does not count as the work going on.
        return self._api.get(Session, f"/sessions/{session.id}")

    def _draft(self, mine: Project) -> Architecture:
        draft = self._api.get(Draft, f"/projects/{mine.id}/architecture/draft")
        if draft.architecture is None:
            raise CannotContinue(
                "No model is configured, and nothing in the repository says how to build it. "
                f"{_NEEDS_MODEL}, or pass --architecture FILE."
            )
        say(f"No model is configured. This draft comes from {', '.join(draft.sources)}:")
        show_architecture(draft.architecture)
        if not self._job.yes and not (has_person() and agrees("Use this architecture?")):
            raise CannotContinue("The draft was not accepted. Pass --yes, or --architecture FILE.")
        return draft.architecture

    def _adopt(self, session: Session, architecture: Architecture) -> None:
        api, here = self._api, f"/sessions/{session.id}"
        api.send("PUT", f"/projects/{session.project_id}/architecture", architecture)
        if not any(each.to_agent == flow.INFRA for each in api.all(Handoff, f"{here}/handoffs")):
            api.send("POST", f"{here}/architecture/confirm")

    def _drive(self, watcher: Watcher, decisions: Decisions) -> PullRequest:
        while True:
            with _unless_overtaken():
                match step := watcher.until_next_step():
                    case Action():
                        decisions.decide(step)
                    case Handoff():
                        decisions.accept(step)
                    case Confirm():
                        decisions.confirm(step.architecture)
                    case Stalled():
                        decisions.revive(step, as_found=not watcher.has_seen_news)
                    case NeedsModel():
                        raise Unfinished(
                            f"The container is up, but dev work needs a model. {_NEEDS_MODEL}."
                        )
                    case Finished():
                        return step.pull_request

    def _finish(self, session: Session, watcher: Watcher, delivered: PullRequest) -> None:
        now = watcher.standing()
        outcome.show_delivery(delivered, [pr for pr in now.pull_requests if pr.kind == "infra"])
        self._show_how_to_fetch(session)
        outcome.show_cost(self._api, now.session)
        if now.session.status == "open":
            self._api.send("POST", f"/sessions/{session.id}/close")

    def _leave(self, session: Session, watcher: Watcher) -> None:
        self._left.add(session)
        with contextlib.suppress(Refusal):
            now = watcher.standing()
            say()
            if any(task.status == "merged" for task in now.tasks):
                say(f"The tasks that passed so far are on {session.branch}.")
                self._show_how_to_fetch(session)
            outcome.show_cost(self._api, now.session)
            if now.session.status == "open" and self._resumable:
                goes_on = ", and its agents go on" if now.session.busy else ""
                state = f"stays open{'' if self._owns_services else goes_on}"
                say(f"Session {session.id} {state}. To continue, run this again with --resume.")

    def _show_how_to_fetch(self, session: Session) -> None:
        mine = self._api.get(Project, f"/projects/{session.project_id}")
        is_remote = self._settings.url is not None
        outcome.show_how_to_fetch(self._api, mine, session.branch, is_remote)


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
