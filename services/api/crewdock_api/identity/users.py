"""Users and project members."""

import sqlalchemy as sa

from crewdock_api.identity import tokens
from crewdock_api.identity.audit import audit
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import InstallationRow, MemberRow, UserRow
from crewdock_api.record.transaction import Tx, view
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role
from crewdock_contracts.resources import Member, NewUser, User


async def lock_installation(tx: Tx) -> None:
    await tx.sql.execute(sa.select(InstallationRow).with_for_update())


def add(tx: Tx, name: str, role: Role, by: Actor) -> UserRow:
    user = tx.add(UserRow(id=new_id("usr"), name=name, role=role))
    audit(tx, "user.created", by, user_id=user.id, name=name, role=role)
    return user


def create(tx: Tx, name: str, role: Role, by: Actor) -> NewUser:
    user = add(tx, name, role, by)
    return view(NewUser, user, token=tokens.issue(tx, user.id, "api", "First token").token)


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


async def remove_member(tx: Tx, user_id: str, by: Actor) -> None:
    if member := await tx.find(MemberRow, (tx.project.id, user_id)):
        audit(tx, "member.removed", by, tx.project.id, user_id=user_id, was=member.role)
        await tx.delete(member)
