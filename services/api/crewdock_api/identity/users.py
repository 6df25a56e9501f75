"""Users and project members."""

import unicodedata
from datetime import datetime

import sqlalchemy as sa

from crewdock_api.identity import roles, tokens
from crewdock_api.identity.audit import audit
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import InstallationRow, MemberRow, TokenRow, UserRow
from crewdock_api.record.transaction import Tx, view
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role
from crewdock_contracts.requests import CreateUser
from crewdock_contracts.resources import Member, NewUser, Reissued, User


async def lock_installation(tx: Tx) -> None:
    await tx.sql.execute(sa.select(InstallationRow).with_for_update())


def add(tx: Tx, name: str, role: Role, by: Actor) -> UserRow:
    user = tx.add(UserRow(id=new_id("usr"), name=name, role=role))
    audit(tx, "user.created", by, user_id=user.id, name=name, role=role)
    return user


async def is_taken(tx: Tx, name: str, by_others_than: str | None = None) -> bool:
    """Names that read alike count as one, since approvals and waivers are shown by name."""
    names = await tx.all(sa.select(UserRow.name).where(UserRow.id != by_others_than))
    return _as_read(name) in map(_as_read, names)


def _as_read(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


async def create(tx: Tx, request: CreateUser, by: Actor) -> NewUser:
    await lock_installation(tx)
    if await is_taken(tx, request.name):
        raise Refusal("conflict", f"name: somebody is called {request.name} already.")
    user = add(tx, request.name, request.role, by)
    expires_at = tokens.expiry(request.expires_at, user)
    token = tokens.issue(tx, user.id, "api", "First token", expires_at)
    return view(NewUser, user, token=token.token)


async def reissue(tx: Tx, user_id: str, wanted: datetime | None, by: Actor) -> Reissued:
    """For a colleague whose token is lost, has expired or has got out."""
    await lock_installation(tx)
    user = await tx.get(UserRow, user_id)
    if user.id == by.id:
        raise Refusal("conflict", "That would sign you out. Make a token, and revoke the others.")
    if (fixed := await tx.find(TokenRow, tokens.FROM_SETTING)) and fixed.user_id == user.id:
        detail = "Their token is CREWDOCK_OWNER_TOKEN, which a restart brings back. Change that."
        raise Refusal("conflict", detail)
    expires_at = tokens.expiry(wanted, user)
    await tokens.revoke_all(tx, user.id)
    token = tokens.issue(tx, user.id, "api", "Reissued token", expires_at)
    audit(tx, "user.reissued", by, user_id=user.id, token_id=token.id, expires_at=expires_at)
    link = tokens.login_link(tx, user.id, token.id, expires_at)
    return view(Reissued, token, path=link.path)


async def set_role(tx: Tx, user_id: str, role: Role, by: Actor) -> User:
    await lock_installation(tx)
    user = await tx.get(UserRow, user_id)
    audit(tx, "user.role_changed", by, user_id=user_id, role=role, was=user.role)
    user.role = role
    await _keep_an_owner(tx)
    return view(User, user)


async def remove(tx: Tx, user_id: str, by: Actor) -> None:
    await lock_installation(tx)
    user = await tx.get(UserRow, user_id)
    audit(tx, "user.removed", by, user_id=user_id, name=user.name)
    await tx.delete(user)
    await _keep_an_owner(tx)


async def _keep_an_owner(tx: Tx) -> None:
    if not await tx.first(sa.select(UserRow).filter_by(role="owner")):
        raise Refusal("conflict", "That is the last owner. Make another owner first.")


async def set_member(tx: Tx, user_id: str, role: Role, by: Actor) -> Member:
    user = await tx.get(UserRow, user_id)
    if user.role == "owner" and user.id == by.id and role != "owner":
        raise Refusal("conflict", "That would lock you out. Another owner has to do it.")
    await tx.sql.merge(MemberRow(project_id=tx.project.id, user_id=user_id, role=role))
    audit(tx, "member.role_changed", by, tx.project.id, user_id=user_id, role=role)
    return Member(user_id=user_id, name=user.name, role=role)


async def keep_in(tx: Tx, project_id: str, by: Actor) -> None:
    """Whoever makes a project private stays in it, with the role that they had."""
    user = await tx.get(UserRow, by.id)
    if await tx.sql.scalar(roles.ROLE, {"project": project_id, "user": user.id}) is None:
        tx.add(MemberRow(project_id=project_id, user_id=user.id, role=user.role))
        audit(tx, "member.role_changed", by, project_id, user_id=user.id, role=user.role)


async def remove_member(tx: Tx, user_id: str, by: Actor) -> None:
    if member := await tx.find(MemberRow, (tx.project.id, user_id)):
        audit(tx, "member.removed", by, tx.project.id, user_id=user_id, was=member.role)
        await tx.delete(member)
