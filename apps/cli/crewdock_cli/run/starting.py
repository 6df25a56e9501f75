"""Opens a job's session, or takes an earlier one further."""

from dataclasses import dataclass, replace

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.names import session_named
from crewdock_cli.run import project, sessions
from crewdock_cli.run.job import Job
from crewdock_cli.stack.keeper import Services
from crewdock_cli.terminal import agrees, has_person, say
from crewdock_cli.watch.proposals import show_architecture
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.queries import Draft
from crewdock_contracts.resources import Project, Session, Status

NEEDS_MODEL = "Set CREWDOCK_MODEL to provider:name, and that provider's key"


@dataclass(frozen=True)
class Started:
    session: Session
    after: int
    """The last event that is not news to this run."""
    has_model: bool


def start(services: Services, job: Job) -> Started:
    status = services.api.get(Status, "/status")
    project.require_broker(status, job)
    return (_go_on if job.resume or job.continues else _begin)(services, job, status)


def _begin(services: Services, job: Job, status: Status) -> Started:
    api = services.api
    mine = project.find_or_create(api, job, services.home)
    has_model = project.has_model(status, mine)
    is_team = (job.route or mine.default_route) == "team"
    if not (has_model or is_team):
        raise CannotContinue(f"The direct route needs a model. {NEEDS_MODEL}.")
    left = sessions.LeftSessions(services.home)
    sessions.make_way(api, mine, left, team=is_team, woken=services.are_new)
    project.apply_settings(api, job, mine)
    if mine.forge:
        say(f"The pull request goes to {mine.forge.repository} on {mine.forge.url}.")
    if not job.allow_network:
        project.warn_of_network(api, mine)
    if not (has_model or job.architecture):
        job = replace(job, architecture=_draft(api, job, mine))
    asks = is_team and job.architecture is None
    return Started(sessions.open_session(api, job, mine, ask_architect=asks), 0, has_model)


def _go_on(services: Services, job: Job, status: Status) -> Started:
    api = services.api
    if job.continues:
        session: Session = session_named(api, job.continues)
    else:
        session = sessions.session_to_resume(api, job, project.find_project(api, job))
    mine = api.get(Project, f"/projects/{session.project_id}")
    if job.source not in (mine.repository, mine.path):
        theirs = mine.repository or mine.path or mine.name
        raise CannotContinue(f"The session {session.id} works on {theirs}, not on {job.source}.")
    has_model = project.has_model(status, mine)
    project.apply_settings(api, job, mine)
    sessions.go_on(api, job, session)
    return Started(session, session.last_seq, has_model)


def _draft(api: Api, job: Job, mine: Project) -> Architecture:
    api.send("POST", f"/projects/{mine.id}/repository")
    draft = api.get(Draft, f"/projects/{mine.id}/architecture/draft")
    if draft.architecture is None:
        raise CannotContinue(
            "No model is configured, and nothing in the repository says how to build it. "
            f"{NEEDS_MODEL}, or pass --architecture FILE."
        )
    say(f"No model is configured. This draft comes from {', '.join(draft.sources)}:")
    show_architecture(draft.architecture)
    if not job.yes and not (has_person() and agrees("Use this architecture?")):
        raise CannotContinue("The draft was not accepted. Pass --yes, or --architecture FILE.")
    return draft.architecture
