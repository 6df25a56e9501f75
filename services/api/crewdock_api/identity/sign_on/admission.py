"""Makes a user of whoever the provider vouches for, with the role that their groups have now."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.identity import tokens, users
from crewdock_api.identity.audit import audit
from crewdock_api.identity.sign_on.setup import Setup
from crewdock_api.record.columns import now
from crewdock_api.record.tables import UserRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role
from crewdock_contracts.resources import NewToken

_LIFETIME = timedelta(hours=12)
"""Short, because groups are read only at a sign-on."""


@dataclass(frozen=True)
class Person:
    issuer: str
    subject: str
    name: str
    groups: list[str]


async def admit(api: Api, setup: Setup, person: Person) -> NewToken:
    """Gives a browser session."""
    role = setup.role_of(person.groups)
    known = sa.select(UserRow).filter_by(issuer=person.issuer, subject=person.subject)
    async with api.transaction() as tx:
        await users.lock_installation(tx)
        user = await tx.first(known)
        if role:
            return await _let_in(tx, user or _add(tx, person, role), person, role)
        if user:
            await _shut_out(tx, user)
    raise Refusal("forbidden", _why_not(setup, person))


def _add(tx: Tx, person: Person, role: Role) -> UserRow:
    user = users.add(tx, person.name, role, SERVER)
    user.issuer, user.subject = person.issuer, person.subject
    return user


async def _let_in(tx: Tx, user: UserRow, person: Person, role: Role) -> NewToken:
    is_taken = await users.is_taken(tx, person.name, by_others_than=user.id)
    user.name = f"{person.name} ({user.id[-4:]})" if is_taken else person.name
    if role != user.role and not await _is_last_owner(tx, user):
        await users.set_role(tx, user.id, role, SERVER)
    by = Actor(kind="user", id=user.id)
    audit(tx, "user.signed_on", by, issuer=person.issuer, subject=person.subject, role=user.role)
    return tokens.issue(tx, user.id, "browser", "Single sign-on", now() + _LIFETIME)


async def _shut_out(tx: Tx, user: UserRow) -> None:
    """Their role is lowered too, or an owner who cannot sign in would still count as one."""
    if not await _is_last_owner(tx, user):
        audit(tx, "user.shut_out", SERVER, user_id=user.id, was=user.role)
        user.role = "viewer"
        await tokens.revoke_all(tx, user.id)


async def _is_last_owner(tx: Tx, user: UserRow) -> bool:
    others = sa.select(UserRow).filter_by(role="owner").where(UserRow.id != user.id)
    return user.role == "owner" and await tx.first(others) is None


def _why_not(setup: Setup, person: Person) -> str:
    groups = ", ".join(person.groups[:20]) or "none"
    return (
        f"You are {person.name} at the provider, but in no group that has a role in Crewdock. "
        f"The groups in its claim {setup.groups_claim!r} are: {groups}. Ask to be added to one "
        "that CREWDOCK_OIDC_ROLES names."
    )
