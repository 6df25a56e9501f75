"""The last words of a run: the branch, the evidence, where it is, and the cost."""

import shlex
from pathlib import Path
from typing import Any

from crewdock_cli import own_repository
from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.evidence import show_evidence, show_missing_work
from crewdock_cli.settings import CliSettings
from crewdock_cli.terminal import one_line, say, warn
from crewdock_contracts.evidence import Evidence
from crewdock_contracts.resources import Project, PullRequest, Session, SessionDetail, Spend, Task


def summary_of(api: Api, session: SessionDetail) -> dict[str, Any]:
    """What `--json` prints."""
    return {
        "session": session.id,
        "state": session.progress.state,
        "detail": session.progress.detail,
        "base": session.base,
        "branch": session.branch,
        "commit": session.commit,
        "pull_request": session.pull_request_id,
        "evidence": evidence_of(api, session),
        "cost_usd": session.cost_usd,
    }


def summary_of_failure(why: str) -> dict[str, Any]:
    """For a run that ended before it had a session."""
    unknown = dict.fromkeys(("session", "base", "branch", "commit", "pull_request", "evidence"))
    return unknown | {"state": "stuck", "detail": why, "cost_usd": 0}


def evidence_of(api: Api, session: Session) -> Evidence | None:
    """That of work which is blocked, else of the pull request, else of the last gated task."""
    tasks = [t for t in api.all(Task, f"/sessions/{session.id}/tasks") if t.evidence.head]
    blocked = [task for task in tasks if task.status == "blocked"]
    if session.pull_request_id and not blocked:
        return api.get(PullRequest, f"/pull-requests/{session.pull_request_id}").evidence
    return (blocked or tasks)[-1].evidence if tasks else None


def show_delivery(api: Api, session: Session) -> None:
    path = f"/projects/{session.project_id}/pull-requests"
    for request in api.all(PullRequest, path, session_id=session.id):
        if request.id == session.pull_request_id:
            say(("Branch: ", "bold"), request.branch, f" at {request.commit[:12]}")
            say(("Pull request: ", "bold"), request.url or request.id)
            show_evidence(request.evidence)
            show_missing_work(request)
        elif request.kind == "infra":
            detail = f": {one_line(request.detail)}" if request.detail else ""
            say(("Infra files: ", "bold"), f"{request.branch} ({request.status}{detail})")


def hand_over(api: Api, session: Session, folder: Path | None) -> None:
    """Leaves the branch in `folder`, and says how to get it from anywhere else."""
    project = api.get(Project, f"/projects/{session.project_id}")
    has_landed = False
    if folder:
        try:
            own_repository.land(api, session, folder)
            has_landed = True
            say(f"It is a branch of {folder}. Nothing was merged or checked out.")
        except CannotContinue as error:
            warn(str(error))
    if project.mode == "container":
        _show_how_to_fetch(api, project, session.branch, has_landed)


def _show_how_to_fetch(api: Api, project: Project, branch: str, has_landed: bool) -> None:
    is_here = project.imported is not None and CliSettings().url is None
    served = own_repository.git_url(api, project.id)
    source = project.imported.location if project.imported and is_here else served
    say(
        ("Fetch it", "bold"),
        " into another clone" if has_landed else " (nothing was merged)",
        ":" if is_here else ", with a token as password:",
    )
    say(f"  git fetch {shlex.quote(source)} {shlex.quote(f'{branch}:{branch}')}")


def show_cost(api: Api, session: SessionDetail) -> None:
    spend = api.all(Spend, f"/projects/{session.project_id}/spend")
    is_partial = any(each.unpriced_calls for each in spend)
    caveat = " (calls to a model with no known price are not counted)" if is_partial else ""
    say(("Cost: ", "bold"), f"${session.cost_usd:.4f}{caveat}")
