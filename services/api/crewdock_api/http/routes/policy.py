"""Permissions, autonomy, and trying policy out."""

from functools import partial

import sqlalchemy as sa
from fastapi import Request

from crewdock_api.http.access import Calling, needs, new_router
from crewdock_api.http.bodies import document, takes_document
from crewdock_api.http.paging import Paged
from crewdock_api.http.versions import Seen, require_seen
from crewdock_api.policy import store, trials
from crewdock_api.record.tables import AutonomyRow
from crewdock_api.record.transaction import view
from crewdock_contracts.policy import AutonomyRule, Decision, Permissions
from crewdock_contracts.requests import Explain
from crewdock_contracts.resources import AutonomyChanged, Page, PermissionsVersion, Replay

router = new_router("policy")


@router.get("/projects/{project_id}/permissions", **needs("viewer"))
async def get_permissions(caller: Calling, project_id: str) -> PermissionsVersion:
    async with caller.api.read() as reader:
        return await store.permissions_of(reader, project_id)


@router.put(
    "/projects/{project_id}/permissions", **needs("maintainer", **takes_document(Permissions))
)
async def put_permissions(
    caller: Calling, project_id: str, request: Request, version: Seen = None
) -> PermissionsVersion:
    permissions = await document(request, Permissions, "bad_permissions")
    async with caller.transaction() as tx:
        require_seen(version, (await store.permissions_of(tx, project_id)).version)
        return await store.install(tx, permissions, caller.actor)


@router.get("/projects/{project_id}/autonomy", **needs("viewer"))
async def list_autonomy(caller: Calling, project_id: str, window: Paged) -> Page[AutonomyRule]:
    query = sa.select(AutonomyRow).filter_by(project_id=project_id).order_by("agent", "action_type")
    async with caller.api.read() as reader:
        return await window.page(reader, query, partial(view, AutonomyRule))


@router.put("/projects/{project_id}/autonomy", **needs("maintainer"))
async def put_autonomy(caller: Calling, project_id: str, body: AutonomyRule) -> AutonomyChanged:
    async with caller.transaction() as tx:
        return await store.set_rule(tx, caller.api.flow, body, caller.actor)


@router.delete(
    "/projects/{project_id}/autonomy/{agent}/{action_type}", status_code=204, **needs("maintainer")
)
async def remove_autonomy(caller: Calling, project_id: str, agent: str, action_type: str) -> None:
    async with caller.transaction() as tx:
        await store.remove_rule(tx, agent, action_type, caller.actor)


@router.post("/projects/{project_id}/policy/explain", **needs("viewer"))
async def explain_policy(caller: Calling, project_id: str, body: Explain) -> Decision:
    async with caller.api.read() as reader:
        return await trials.explain(reader, project_id, body, caller.role)


@router.post(
    "/projects/{project_id}/policy/replay", **needs("viewer", **takes_document(Permissions))
)
async def replay_policy(caller: Calling, project_id: str, request: Request) -> Replay:
    draft = await document(request, Permissions, "bad_permissions")
    async with caller.api.read() as reader:
        return await trials.replay(reader, project_id, draft)
