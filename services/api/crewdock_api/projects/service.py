"""Creating, changing and deleting projects."""

import contextlib
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.identity import users
from crewdock_api.identity.audit import audit
from crewdock_api.projects import brokers
from crewdock_api.projects.facts import BudgetChanged, ForgeChanged, ProjectCreated, ProjectDeleted
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import ProjectRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.flow import Flow
from crewdock_contracts.queries import About
from crewdock_contracts.requests import CreateProject, ProjectSettings
from crewdock_contracts.runner import runner_id
from crewdock_contracts.subjects import PURGE


async def create(tx: Tx, flow: Flow, request: CreateProject, by: Actor) -> ProjectRow:
    _check_source(request)
    _check_models(flow, request)
    project = tx.add(ProjectRow(id=new_id("prj"), **_columns(request, type(request).model_fields)))
    if request.mode == "runner":
        project.broker_id, project.path = runner_id(project.id), None
    await tx.state(ProjectCreated(project))
    audit(tx, "project.created", by, project.id, name=project.name, mode=project.mode)
    await tx.sql.flush()
    if project.private:
        await users.keep_in(tx, project.id, by)
    if project.triggers:
        await tx.state(ForgeChanged(project, moved=True))
    return project


def _columns(settings: ProjectSettings, names: Iterable[str]) -> dict[str, Any]:
    """Addresses are secrets with a table of their own, and stay out of the audit trail."""
    return {name: getattr(settings, name) for name in names if name != "notify"}


def _check_source(request: CreateProject) -> None:
    if request.mode == "mounted" and not (request.path or "").startswith("/"):
        raise Refusal("invalid", "path: a mounted project needs its folder's absolute path.")
    if request.mode == "container" and request.path:
        raise Refusal(
            "invalid", "path: only a mounted project has one. To import, give repository."
        )
    with contextlib.suppress(ValueError):
        url = urlsplit(request.repository or "")
        if url.password or (url.username and url.scheme in ("http", "https")):
            raise Refusal(
                "invalid",
                "repository: leave credentials out of the URL, which every viewer can read. "
                "Give the broker CREWDOCK_FORGE_URL and CREWDOCK_FORGE_TOKEN.",
            )


def _check_models(flow: Flow, settings: ProjectSettings) -> None:
    for agent in settings.models:
        if agent != "*" and flow.find(agent) is None:
            raise Refusal("invalid", f"models: {agent} is not one of *, {', '.join(flow.names)}.")


async def change(tx: Tx, flow: Flow, settings: ProjectSettings, by: Actor) -> None:
    _check_models(flow, settings)
    changes = _columns(settings, settings.model_fields_set)
    forge, had_triggers = tx.project.forge, bool(tx.project.triggers)
    for name, value in changes.items():
        setattr(tx.project, name, value)
    audit(tx, "project.changed", by, tx.project.id, **changes)
    if changes.get("private"):
        await users.keep_in(tx, tx.project.id, by)
    if (moved := forge != tx.project.forge) or had_triggers != bool(tx.project.triggers):
        await tx.state(ForgeChanged(tx.project, moved))
    if "budget_usd" in changes:
        await tx.state(BudgetChanged())


async def delete(api: Api, project_id: str, by: Actor) -> None:
    """The project is gone at once. A broker that is away removes its container on its return."""
    async with api.project(project_id) as tx:
        await tx.state(ProjectDeleted(tx.project, by))
        tx.project.deleted, tx.project.import_for_session = True, None
        audit(tx, "project.deleted", by, project_id, name=tx.project.name)
    await _purge(api, tx.project)


async def purge_deleted(api: Api) -> None:
    async with api.read() as reader:
        projects = await reader.all(sa.select(ProjectRow).where(ProjectRow.deleted))
    for project in projects:
        await _purge(api, project)


async def _purge(api: Api, project: ProjectRow) -> None:
    with contextlib.suppress(Refusal):
        if project.broker_id and (project.mode != "runner" or project.path):
            await brokers.ask(api, project, PURGE, About(site=brokers.site_of(api, project)))
        async with api.transaction() as tx:
            await tx.sql.execute(sa.delete(ProjectRow).filter_by(id=project.id))
