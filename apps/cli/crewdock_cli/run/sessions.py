"""The session of a job: a new one, or one that it goes on with."""

import contextlib
from pathlib import Path
from typing import Any

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.own_repository import author_in
from crewdock_cli.run.job import Job
from crewdock_cli.terminal import agrees, has_person, say, warn
from crewdock_contracts import flow
from crewdock_contracts.errors import Refusal
from crewdock_contracts.requests import Continue, OpenSession, SessionSettings
from crewdock_contracts.resources import Project, Session, SessionDetail, Task


class LeftSessions:
    """The sessions that `run` left unfinished. A later run may close these, and no others."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "unfinished"

    def __contains__(self, session: Session) -> bool:
        return (self._folder / session.id).exists()

    def add(self, session: Session) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / session.id).touch()

    def discard(self, session: Session) -> None:
        (self._folder / session.id).unlink(missing_ok=True)


def sessions_at_work(api: Api, project: Project) -> list[SessionDetail]:
    """Newest first. One that was opened only to start or stop the container is not work."""
    listed = api.all(Session, f"/projects/{project.id}/sessions", status="open")
    details = [api.get(SessionDetail, f"/sessions/{each.id}") for each in listed]
    return [each for each in details if each.brief or each.agents]


def session_to_resume(api: Api, job: Job, project: Project | None) -> Session:
    for session in sessions_at_work(api, project) if project else ():
        return session
    raise CannotContinue(f"There is no open session for {job.source}. Run it without --resume.")


def make_way(api: Api, project: Project, left: LeftSessions, *, team: bool, woken: bool) -> None:
    """Ends what an earlier run left, if it holds a lead or would spend money unwatched.

    `woken` says that the services were down until this run, so nobody expects work to go on.
    """
    for session in (each for each in sessions_at_work(api, project) if each in left):
        is_working = session.progress.state == "working"
        in_the_way = team and session.route == "team" and not is_working
        if in_the_way and api.all(Task, f"/sessions/{session.id}/tasks"):
            _release_leads(api, session)
        elif (in_the_way or (woken and is_working)) and _may_close(session):
            api.send("POST", f"/sessions/{session.id}/close")
            left.discard(session)
            kept = f" What it merged is on {session.branch}." if session.commit else ""
            warn(f"Closed the unfinished session {session.id}.{kept}")


def open_session(api: Api, job: Job, project: Project, **more: Any) -> Session:
    wishes = {
        "title": job.title,
        "brief": job.brief,
        "route": job.route,
        "unattended": job.yes,
        "base": job.base or ("HEAD" if job.folder else None),
        "branch": job.branch,
        "with_changes": job.with_changes,
        "budget_usd": job.session_budget_usd,
        "module": job.module,
        "architecture": job.architecture,
        "author": author_in(job.folder),
    }
    request = OpenSession.model_validate(wishes | more)
    session = api.post(Session, f"/projects/{project.id}/sessions", request)
    say(f"Project {project.name} ({project.id}), session {session.id}.")
    return session


def go_on(api: Api, job: Job, session: Session) -> None:
    """The words that the session began with, given again with `--resume`, are no new wish."""
    say(f"Going on with session {session.id}: {session.title or 'untitled'}")
    here = f"/sessions/{session.id}"
    if job.architecture:
        api.send("PUT", f"{here}/architecture", job.architecture)
    settings: dict[str, Any] = {"unattended": job.yes}
    if job.session_budget_usd is not None:
        settings["budget_usd"] = job.session_budget_usd
    api.send("PATCH", here, SessionSettings(**settings))
    began_with = f"{session.brief}\n\n".startswith(f"{job.brief}\n\n")
    is_repeated = job.resume and (began_with or (session.issue and session.issue.url == job.brief))
    api.send("POST", f"{here}/continue", Continue(text="" if is_repeated else job.brief))


def _release_leads(api: Api, session: SessionDetail) -> None:
    """Its tasks need none, and can still be retried or waived."""
    for lead in {each.agent for each in session.agents} & {flow.INFRA, flow.DEV_LEAD}:
        with contextlib.suppress(Refusal):  # It is in mid-turn, or another run was quicker.
            api.send("POST", f"/sessions/{session.id}/agents/{lead}/release")


def _may_close(session: Session) -> bool:
    if not has_person():
        return True
    say(f"Session {session.id} is still open on this repository: {session.title or 'untitled'}")
    return agrees("Close it and start anew?")
