"""Containers."""

import asyncio

from crewdock_api.actions.views import action_view
from crewdock_api.containers import controls
from crewdock_api.http.access import Called, needs, new_router
from crewdock_api.http.paging import Paged
from crewdock_api.projects.routes import PROJECTS
from crewdock_api.record.tables import ProjectRow
from crewdock_contracts.actions import Action
from crewdock_contracts.resources import Container, Page

router = new_router("containers")


@router.get("/containers", **needs("viewer"))
async def list_containers(call: Called, window: Paged) -> Page[Container]:
    """One for every project, started or not."""
    async with call.api.read() as reader:
        projects, more = await window.rows(reader, PROJECTS)
    shown = await asyncio.gather(*(controls.show(call.api, p, call.user.id) for p in projects))
    return Page(items=shown, more=more)


@router.get("/projects/{project_id}/container", **needs("viewer"))
async def get_container(call: Called, project_id: str) -> Container:
    async with call.api.read() as reader:
        project = await reader.get(ProjectRow, project_id)
    return await controls.show(call.api, project, call.user.id)


@router.post("/projects/{project_id}/container/{control}", status_code=201, **needs("maintainer"))
async def control_container(call: Called, project_id: str, control: controls.Control) -> Action:
    """Proposes it as the caller, in the project's newest open session or in a new one."""
    async with call.transaction() as tx:
        action = await controls.press(tx, control, call.actor)
    return action_view(action)
