"""Tokens are random, shown once, and stored as a digest."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import TokenRow, UserRow
from crewdock_api.record.transaction import Reader, Ts, Tx
from crewdock_contracts.errors import Refusal
from crewdock_contracts.resources import LoginLink, NewToken

LIFETIMES = {"login": timedelta(minutes=15), "browser": timedelta(days=30)}

HOLDER = (
    sa.select(TokenRow, UserRow)
    .join_from(TokenRow, UserRow)
    .where(TokenRow.digest == sa.bindparam("digest"))
)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(tx: Tx, user_id: str, kind: str, label: str, **scope: Any) -> NewToken:
    token = NewToken(id=new_id("tok"), token=f"crw_{secrets.token_urlsafe(32)}")
    expires_at = now() + LIFETIMES[kind] if kind in LIFETIMES else None
    columns = {"user_id": user_id, "kind": kind, "label": label, "expires_at": expires_at}
    tx.add(TokenRow(id=token.id, digest=digest(token.token), **columns, **scope))
    return token


def login_link(tx: Tx, user_id: str, parent_id: str) -> LoginLink:
    """The code is in the fragment, which a browser sends to no server and no log."""
    code = issue(tx, user_id, "login", "Login link", parent_id=parent_id)
    return LoginLink(path=f"/login#{code.token}")


async def holder(reader: Reader, secret: str, kinds: Collection[str]) -> tuple[TokenRow, UserRow]:
    token, user = await look_up(reader, HOLDER, secret, kinds)
    return token, user


async def look_up(
    reader: Reader,
    query: sa.Select[TokenRow, *Ts],
    secret: str,
    kinds: Collection[str],
    **more: str,
) -> sa.Row[TokenRow, *Ts]:
    """`query` is `HOLDER`, or adds columns to it."""
    if found := await reader.together(query, digest=digest(secret), **more):
        token = found[0]
        if token.kind in kinds and (token.expires_at is None or token.expires_at > now()):
            return found
    raise Refusal("unauthenticated", "The token is unknown, used up, expired or revoked.")


async def log_in(api: Api, secret: str) -> tuple[UserRow, NewToken]:
    """Trades an API token, or a login link's code, for a browser session."""
    async with api.transaction() as tx:
        token, user = await holder(tx, secret.strip(), ("api", "login"))
        if token.kind == "login":
            use_up = sa.delete(TokenRow).where(TokenRow.id == token.id).returning(TokenRow.id)
            if await tx.sql.scalar(use_up) is None:
                raise Refusal("unauthenticated", "The login link has been used.")
        parent_id = token.parent_id or token.id
        return user, issue(tx, user.id, "browser", "Browser session", parent_id=parent_id)


async def prune(api: Api) -> None:
    async with api.transaction() as tx:
        await tx.sql.execute(sa.delete(TokenRow).where(TokenRow.expires_at < now()))
