"""Projects."""

import sqlalchemy as sa

from crewdock_api.http.access import Caller, Calling, needs, new_router
from crewdock_api.http.paging import Paged
from crewdock_api.http.routes.notices import check_notify, set_notify
from crewdock_api.identity.roles import visible_to
from crewdock_api.projects import abilities, repository, service, spend
from crewdock_api.record.tables import MemberRow, ProjectRow
from crewdock_api.record.transaction import view
from crewdock_contracts.queries import Repository
from crewdock_contracts.requests import CreateProject, ProjectSettings
from crewdock_contracts.resources import Page, Project, Spend

router = new_router("projects")


def projects_of(caller: Caller) -> sa.Select[ProjectRow]:
    seen = ProjectRow.id.in_(visible_to(caller.user.id))
    return sa.select(ProjectRow).where(seen).order_by(ProjectRow.created_at)


@router.get("/projects", **needs("viewer"))
async def list_projects(caller: Calling, window: Paged) -> Page[Project]:
    async with caller.api.read() as reader:
        memberships = await reader.all(sa.select(MemberRow).filter_by(user_id=caller.user.id))
        roles = {member.project_id: member.role for member in memberships}
        return await window.page(
            reader,
            projects_of(caller),
            lambda row: view(Project, row, role=roles.get(row.id, caller.role)),
        )


@router.post("/projects", status_code=201, **needs("maintainer"))
async def create_project(caller: Calling, body: CreateProject) -> Project:
    abilities.check_mode(caller.api.presences, body.mode)
    await check_notify(caller, body)
    async with caller.transaction() as tx:
        tx.project = await service.create(tx, caller.api.flow, body, caller.actor)
        await set_notify(caller, tx, body)
        return view(Project, tx.project, role=caller.role)


@router.get("/projects/{project_id}", **needs("viewer"))
async def get_project(caller: Calling, project_id: str) -> Project:
    async with caller.api.read() as reader:
        return view(Project, await reader.get(ProjectRow, project_id), role=caller.role)


@router.patch("/projects/{project_id}", **needs("maintainer"))
async def change_project(caller: Calling, project_id: str, body: ProjectSettings) -> Project:
    await check_notify(caller, body)
    async with caller.transaction() as tx:
        await service.change(tx, caller.api.flow, body, caller.actor)
        await set_notify(caller, tx, body)
        return view(Project, tx.project, role=caller.role)


@router.delete("/projects/{project_id}", status_code=204, **needs("owner"))
async def delete_project(caller: Calling, project_id: str) -> None:
    """Removes its container, the files that Crewdock keeps for it, and its logs."""
    await service.delete(caller.api, project_id, caller.actor)


@router.post("/projects/{project_id}/repository", **needs("developer"))
async def import_repository(caller: Calling, project_id: str) -> Repository:
    """Imports the repository, or brings its default branch forward from the source."""
    async with caller.api.read() as reader:
        project = await reader.get(ProjectRow, project_id)
    return repository.require(await repository.ensure(caller.api, project))


@router.get("/projects/{project_id}/spend", **needs("viewer"))
async def list_spend(caller: Calling, project_id: str) -> Page[Spend]:
    async with caller.api.read() as reader:
        return Page(items=await spend.by_agent(reader, project_id))
