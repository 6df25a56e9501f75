"""Where a project's notices go."""

from crewdock_api.http.access import Caller, Calling, needs, new_router
from crewdock_api.http.paging import Paged
from crewdock_api.identity import roles
from crewdock_api.notices import addresses, sending
from crewdock_api.record.tables import ProjectRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.notices import (
    NewAddress,
    NoticeAddress,
    SetSigningSecret,
    SigningSecret,
    Tried,
)
from crewdock_contracts.requests import ProjectSettings
from crewdock_contracts.resources import Page

router = new_router("notices")


@router.get("/projects/{project_id}/notify", **needs("owner"))
async def list_addresses(caller: Calling, project_id: str, window: Paged) -> Page[NoticeAddress]:
    """Of a URL, only a hint."""
    async with caller.api.read() as reader:
        return await window.page(reader, addresses.of_project(project_id), addresses.shown)


@router.post("/projects/{project_id}/notify", status_code=201, **needs("owner"))
async def add_address(caller: Calling, project_id: str, body: NewAddress) -> NoticeAddress:
    """It is told what happens from now on."""
    await addresses.check(body, "url")
    async with caller.transaction() as tx:
        return addresses.shown(await addresses.add(tx, caller.api.flow, body, caller.actor))


@router.delete("/projects/{project_id}/notify/{address_id}", status_code=204, **needs("owner"))
async def remove_address(caller: Calling, project_id: str, address_id: str) -> None:
    async with caller.transaction() as tx:
        await addresses.remove(tx, await addresses.find(tx, project_id, address_id), caller.actor)


@router.put("/projects/{project_id}/notify/{address_id}/secret", **needs("owner"))
async def set_signing_secret(
    caller: Calling, project_id: str, address_id: str, body: SetSigningSecret
) -> SigningSecret:
    """Replaces a webhook's secret. This answer is the only one that shows it."""
    async with caller.transaction() as tx:
        address = await addresses.find(tx, project_id, address_id)
        return SigningSecret(secret=addresses.set_secret(tx, address, body.secret, caller.actor))


@router.post("/projects/{project_id}/notify/{address_id}/test", **needs("owner"))
async def send_test_notice(caller: Calling, project_id: str, address_id: str) -> Tried:
    """Waits for the outcome, and does not try again."""
    async with caller.api.read() as reader:
        project = await reader.get(ProjectRow, project_id)
        address = await addresses.find(reader, project_id, address_id)
    return await sending.try_out(caller.api, project, address)


async def check_notify(caller: Caller, settings: ProjectSettings) -> None:
    """For the routes that take a project's settings, which a maintainer may call."""
    if "notify" in settings.model_fields_set:
        roles.require(caller.role, "owner")
    for position, address in enumerate(settings.notify):
        await addresses.check(address, f"notify.{position}")


async def set_notify(caller: Caller, tx: Tx, settings: ProjectSettings) -> None:
    if "notify" in settings.model_fields_set:
        await addresses.replace(tx, caller.api.flow, settings.notify, caller.actor)
