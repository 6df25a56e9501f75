"""Containers."""

import asyncio

from crewdock_api.actions.views import action_view
from crewdock_api.http.access import Calling, needs, new_router
from crewdock_api.http.paging import Paged
from crewdock_api.http.routes.projects import projects_of
from crewdock_api.record.tables import ProjectRow
from crewdock_api.sandboxes import controls
from crewdock_contracts.actions import Action
from crewdock_contracts.resources import Container, Page

router = new_router("containers")


@router.get("/containers", **needs("viewer"))
async def list_containers(caller: Calling, window: Paged) -> Page[Container]:
    """One for every project, started or not."""
    async with caller.api.read() as reader:
        projects, more = await window.rows(reader, projects_of(caller))
    shown = await asyncio.gather(*(controls.show(caller.api, p, caller.user.id) for p in projects))
    return Page(items=shown, more=more)


@router.get("/projects/{project_id}/container", **needs("viewer"))
async def get_container(caller: Calling, project_id: str) -> Container:
    async with caller.api.read() as reader:
        project = await reader.get(ProjectRow, project_id)
    return await controls.show(caller.api, project, caller.user.id)


@router.post("/projects/{project_id}/container/{control}", status_code=201, **needs("maintainer"))
async def control_container(caller: Calling, project_id: str, control: controls.Control) -> Action:
    """Proposes it as the caller, in the project's newest open session or in a new one."""
    async with caller.transaction() as tx:
        action = await controls.press(tx, caller.kinds, caller.api.presences, control, caller.actor)
    return action_view(action)
