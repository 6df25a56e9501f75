"""Finds a project's forge from the remote of its repository."""

import re
import time
from pathlib import Path

from crewdock_cli import own_repository
from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.job import Job
from crewdock_cli.terminal import warn
from crewdock_contracts.actions import Action
from crewdock_contracts.errors import Refusal
from crewdock_contracts.requests import ProjectSettings
from crewdock_contracts.resources import Project, PullRequest, Session
from crewdock_contracts.triggers import ISSUE_ADDRESS, FindForge

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_STATUS_PATIENCE_S = 15


def settle_forge(api: Api, job: Job, project: Project, is_new: bool) -> Project:
    """A project that has done without a forge gets one only when it is asked for."""
    if job.forge is False and project.forge:
        api.send("PATCH", f"/projects/{project.id}", ProjectSettings(forge=None))
        return project.model_copy(update={"forge": None})
    if project.forge is None and job.forge is not False:
        if job.forge or ISSUE_ADDRESS.fullmatch(job.brief):
            project = require_forge(api, project)
        elif is_new or ISSUE_ADDRESS.match(job.brief):
            project = _try(api, project)
    return project


def require_forge(api: Api, project: Project, remote: str | None = None) -> Project:
    if not (remote := remote or _remote_of(project)):
        raise CannotContinue(f"The repository of {project.name} has no remote to find a forge by.")
    if (found := _find(api, project, remote)).forge is None:
        raise CannotContinue(
            f"The broker has no credentials for the forge of {_CREDENTIALS.sub('', remote)}. "
            "Set CREWDOCK_FORGE_URL and CREWDOCK_FORGE_TOKEN."
        )
    return found


def await_status(api: Api, session: Session) -> None:
    """Services that stop with this run would otherwise post it only at their next start."""
    if not api.get(PullRequest, f"/pull-requests/{session.pull_request_id}").url:
        return None
    deadline = time.monotonic() + _STATUS_PATIENCE_S
    while time.monotonic() < deadline:
        for action in api.all(Action, f"/sessions/{session.id}/actions"):
            is_it = action.type == "forge_status" and action.payload["commit"] == session.commit
            if is_it and action.status != "executing":
                return (
                    warn(f"The commit's status was not set. {action.error}")
                    if action.error
                    else None
                )
        time.sleep(0.5)
    return None


def _try(api: Api, project: Project) -> Project:
    try:
        return _find(api, project, remote) if (remote := _remote_of(project)) else project
    except Refusal as refusal:
        warn(f"The work stays local, since no forge was found. {refusal.detail}")
        return project


def _find(api: Api, project: Project, remote: str) -> Project:
    asked = FindForge(remote=_CREDENTIALS.sub("", remote))
    return api.post(Project, f"/projects/{project.id}/forge", asked)


def _remote_of(project: Project) -> str | None:
    source = project.repository or project.path or ""
    return own_repository.remote_in(Path(source)) if source.startswith("/") else source
