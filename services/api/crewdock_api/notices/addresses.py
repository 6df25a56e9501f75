"""A project's addresses. Each goes in whole, and comes out only as a hint."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.identity.audit import audit
from crewdock_api.notices import messengers, watching, webhooks
from crewdock_api.notices.failures import BadAddress
from crewdock_api.notices.rules import urls
from crewdock_api.projects.facts import ProjectDeleted
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import NoticeAddressRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.flow import Flow
from crewdock_contracts.notices import MOST_ADDRESSES, NewAddress, NoticeAddress


def of_project(project_id: str) -> sa.Select[NoticeAddressRow]:
    found = sa.select(NoticeAddressRow).filter_by(project_id=project_id)
    return found.order_by(NoticeAddressRow.created_at)


def shown(row: NoticeAddressRow) -> NoticeAddress:
    return view(NoticeAddress, row, kind=urls.kind_of(row.url), hint=urls.hint_of(row.url))


async def find(reader: Reader, project_id: str, address_id: str) -> NoticeAddressRow:
    if row := await reader.first(of_project(project_id).filter_by(id=address_id)):
        return row
    raise Refusal("not_found", "The project has no such address.")


async def check(address: NewAddress, field: str) -> None:
    """Ahead of the transaction, since the first call can take a second. It dials nothing."""
    try:
        if urls.kind_of(address.url) == "webhook":
            webhooks.check_url(address.url)
        else:
            await asyncio.to_thread(messengers.service_at, address.url)
    except BadAddress as error:
        raise Refusal("invalid", f"{field}: {error}.") from None
    _check_secret(address.url, address.secret, field)


def _check_secret(url: str, secret: str | None, field: str) -> None:
    if secret is None:
        return
    if urls.kind_of(url) != "webhook":
        raise Refusal("invalid", f"{field}: only a webhook has a signing secret.")
    try:
        webhooks.check_secret(secret)
    except BadAddress as error:
        raise Refusal("invalid", f"{field}: {error}.") from None


async def add(tx: Tx, flow: Flow, address: NewAddress, by: Actor) -> NoticeAddressRow:
    present = await tx.all(of_project(tx.project.id))
    if twin := next((row for row in present if row.url == address.url), None):
        raise Refusal("conflict", f"The project has that address already, as {twin.id}.")
    if len(present) >= MOST_ADDRESSES:
        raise Refusal("invalid", f"A project has at most {MOST_ADDRESSES} addresses.")
    if not present:
        await watching.begin(tx, flow)
    is_signed = urls.kind_of(address.url) == "webhook"
    row = NoticeAddressRow(
        id=new_id("adr"),
        project_id=tx.project.id,
        name=address.name,
        url=address.url,
        secret=address.secret or (webhooks.new_secret() if is_signed else None),
        created_at=now(),
    )
    _audit(tx, "added", tx.add(row), by)
    return row


async def remove(tx: Tx, row: NoticeAddressRow, by: Actor) -> None:
    """The notices that wait for it go with it."""
    _audit(tx, "removed", row, by)
    await tx.delete(row)


async def forget_all(tx: Tx, deleted: ProjectDeleted) -> None:
    """Removes its addresses, and the notices that wait for them."""
    await tx.sql.execute(sa.delete(NoticeAddressRow).filter_by(project_id=deleted.project.id))


async def replace(tx: Tx, flow: Flow, addresses: Sequence[NewAddress], by: Actor) -> None:
    """An address that stays keeps its waiting notices, and whatever is not given anew."""
    wanted = {address.url: address for address in addresses}
    for row in await tx.all(of_project(tx.project.id)):
        if (address := wanted.pop(row.url, None)) is None:
            await remove(tx, row, by)
            continue
        row.name = address.name or row.name
        if address.secret not in (None, row.secret):
            set_secret(tx, row, address.secret, by)
    for address in wanted.values():
        await add(tx, flow, address, by)


def set_secret(tx: Tx, row: NoticeAddressRow, secret: str | None, by: Actor) -> str:
    secret = secret or webhooks.new_secret()
    _check_secret(row.url, secret, "secret")
    row.secret = secret
    _audit(tx, "secret_changed", row, by)
    return secret


def _audit(tx: Tx, what: str, row: NoticeAddressRow, by: Actor) -> None:
    about = {"address_id": row.id, "hint": urls.hint_of(row.url)}
    audit(tx, f"notice_address.{what}", by, row.project_id, **about)
