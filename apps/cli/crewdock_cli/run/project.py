"""The project of a job: found or made, and given its settings."""

from pathlib import Path

from crewdock_cli.client import Api
from crewdock_cli.connection import warnings_in
from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.forges import settle_forge
from crewdock_cli.run.job import Job
from crewdock_cli.stack.claim import locked
from crewdock_cli.terminal import say, warn
from crewdock_contracts.requests import CreateProject, ProjectSettings
from crewdock_contracts.resources import Container, Project, Spend, Status


def find_project(api: Api, job: Job) -> Project | None:
    for project in api.all(Project, "/projects"):
        if project.mode == job.mode and job.source in (project.repository, project.path):
            return project
    return None


def find_or_create(api: Api, job: Job, home: Path) -> Project:
    """Runs that start together share one project."""
    with locked(home / "projects.lock"):
        found = find_project(api, job)
        return settle_forge(api, job, found or create_project(api, job), is_new=not found)


def create_project(api: Api, job: Job) -> Project:
    if job.mode == "runner":
        raise CannotContinue(
            f"No runner has lent {job.source} to a project. Make a runner project in the web app, "
            "and start `crewdock runner` in that folder."
        )
    where = {"path" if job.mode == "mounted" else "repository": job.source}
    request = CreateProject.model_validate({"name": job.name, "mode": job.mode, **where})
    return api.post(Project, "/projects", request)


def apply_settings(api: Api, job: Job, project: Project) -> None:
    here = f"/projects/{project.id}"
    if job.permissions is not None:
        api.send("PUT", f"{here}/permissions", job.permissions)
    if job.budget_usd is not None:
        api.send("PATCH", here, ProjectSettings(budget_usd=job.budget_usd))
    budget_usd = project.budget_usd if job.budget_usd is None else job.budget_usd
    if budget_usd is not None:
        spent_usd = sum(each.cost_usd for each in api.all(Spend, f"{here}/spend"))
        say(f"The project has spent ${spent_usd:.2f} of its budget of ${budget_usd:.2f}.")
        if spent_usd and job.budget_usd is not None:
            say("--budget is the total for all its runs. --session-budget limits one run.")


def warn_of_network(api: Api, project: Project) -> None:
    if api.get(Container, f"/projects/{project.id}/container").network == "egress":
        warn(
            "The sandbox still has the network that was granted earlier. To take it away, with "
            f"`crewdock up` running: crewdock container revoke {project.id}"
        )


def require_broker(status: Status, job: Job) -> None:
    """Without Docker the work would stop at the container, after the Architect has been paid."""
    brokers = [each for each in status.services if each.service == "broker"]
    if status.missing:
        raise CannotContinue(f"No {status.missing[0]} is running. `crewdock doctor` says more.")
    if job.mode != "runner" and brokers and all(broker.problems for broker in brokers):
        raise CannotContinue(" ".join(brokers[0].problems))
    for warning in warnings_in(status):
        warn(warning)


def has_model(status: Status, project: Project | None) -> bool:
    """A model that is named but cannot be used, for want of a key, is an error instead."""
    if project and project.models:
        return True
    engines = [each for each in status.services if each.service == "engine"]
    named = [engine for engine in engines if engine.details.get("model")]
    if named and all(engine.problems for engine in named):
        raise CannotContinue(" ".join(named[0].problems))
    return bool(named)
