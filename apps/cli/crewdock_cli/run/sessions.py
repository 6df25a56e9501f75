"""The session of a job: a new one, or with `--resume` the one that is open."""

from pathlib import Path

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.job import Job
from crewdock_cli.terminal import agrees, has_person, say, warn
from crewdock_contracts import flow
from crewdock_contracts.requests import OpenSession, SendMessage
from crewdock_contracts.resources import Project, Session, SessionDetail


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
    listed = api.all(Session, f"/projects/{project.id}/sessions")
    details = [api.get(SessionDetail, f"/sessions/{s.id}") for s in listed if s.status == "open"]
    return [each for each in details if each.brief or each.agents]


def session_to_resume(api: Api, job: Job, project: Project | None) -> Session:
    for session in sessions_at_work(api, project) if project else ():
        say(f"Going on with session {session.id}: {session.title or 'untitled'}")
        return session
    raise CannotContinue(f"There is no open session for {job.source}. Run it without --resume.")


def make_way(api: Api, project: Project, left: LeftSessions, watched: bool) -> None:
    """An agent works in one session of a project at a time.

    `watched` says that the services were already up, so that a busy session may be wanted.
    """
    for session in sessions_at_work(api, project):
        if not session.agents and session not in left:
            continue
        if not _may_close(session, abandoned=session in left and not (watched and session.busy)):
            raise CannotContinue(
                f"Session {session.id} is still open on this repository. Go on with it with "
                f"--resume, or end it with: crewdock close {session.id}"
            )
        api.send("POST", f"/sessions/{session.id}/close")
        left.discard(session)
        warn(f"Closed the unfinished session {session.id}. What it merged is on {session.branch}.")


def open_session(api: Api, job: Job, project: Project) -> Session:
    request = OpenSession(title=job.title, brief=job.brief)
    session = api.post(Session, f"/projects/{project.id}/sessions", request)
    say(f"Project {project.name} ({project.id}), session {session.id}.")
    return session


def brief_architect(api: Api, job: Job, session: Session) -> None:
    message = SendMessage(agent=flow.ARCHITECT, text=job.brief)
    api.send("POST", f"/sessions/{session.id}/messages", message)


def _may_close(session: Session, abandoned: bool) -> bool:
    if not has_person():
        return abandoned
    say(f"Session {session.id} is still open on this repository: {session.title or 'untitled'}")
    return agrees("Close it and start anew?")
