"""Tokens are random, shown once, and stored as a digest."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import TokenRow, UserRow
from crewdock_api.record.transaction import Reader, Ts, Tx
from crewdock_contracts.errors import Refusal
from crewdock_contracts.resources import LoginLink, NewToken

LIFETIMES = {"login": timedelta(minutes=15), "browser": timedelta(days=30)}
FROM_SETTING = "tok_setting"
_LONGEST_AFTER_SIGN_ON = timedelta(days=90)
"""Nobody tells us when a person leaves the provider, so their tokens have to end by themselves."""
_EXPIRED_KEPT = timedelta(days=30)
"""For so long an expired API token is still listed, and refused with its date."""

HOLDER = (
    sa.select(TokenRow, UserRow)
    .join_from(TokenRow, UserRow)
    .where(TokenRow.digest == sa.bindparam("digest"))
)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(
    tx: Tx, user_id: str, kind: str, label: str, until: datetime | None = None, **scope: Any
) -> NewToken:
    """It ends at `until`, or sooner if its kind lives less long."""
    expires_at = _earliest(until, now() + LIFETIMES[kind] if kind in LIFETIMES else None)
    secret = f"crw_{secrets.token_urlsafe(32)}"
    token = NewToken(id=new_id("tok"), token=secret, expires_at=expires_at)
    columns = {"user_id": user_id, "kind": kind, "label": label, "expires_at": expires_at}
    tx.add(TokenRow(id=token.id, digest=digest(token.token), **columns, **scope))
    return token


def expiry(
    wanted: datetime | None, user: UserRow, maker: TokenRow | None = None
) -> datetime | None:
    """When a new API token ends. No later than the one that makes it, or none would ever end."""
    latest = _earliest(
        maker.expires_at if maker and maker.kind == "api" else None,
        now() + _LONGEST_AFTER_SIGN_ON if user.issuer else None,
    )
    if wanted is None:
        return latest
    if wanted <= now():
        raise Refusal("invalid", "expires_at: that moment has passed.")
    if latest and wanted > latest:
        raise Refusal(
            "invalid",
            f"expires_at: the latest is {_shown(latest)}. A token cannot outlast the one that "
            f"makes it, nor {_LONGEST_AFTER_SIGN_ON.days} days for a person who signs on.",
        )
    try:
        return wanted.astimezone(UTC)
    except OverflowError:
        raise Refusal("invalid", "expires_at: in UTC that is after the year 9999.") from None


def _earliest(*moments: datetime | None) -> datetime | None:
    return min(filter(None, moments), default=None)


def _shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


async def origin_of(reader: Reader, token: TokenRow) -> TokenRow:
    """The API token, or the sign-on, that a browser session or a login link came from."""
    return await reader.get(TokenRow, token.parent_id) if token.parent_id else token


def login_link(tx: Tx, user_id: str, parent_id: str, until: datetime | None = None) -> LoginLink:
    """The code is in the fragment, which a browser sends to no server and no log."""
    code = issue(tx, user_id, "login", "Login link", until, parent_id=parent_id)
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
    found = await reader.together(query, digest=digest(secret), **more)
    if found is None or found[0].kind not in kinds:
        raise Refusal("unauthenticated", "The token is unknown, used up, expired or revoked.")
    if (end := found[0].expires_at) and end <= now():
        raise Refusal("unauthenticated", f"The token expired on {_shown(end)}. Get a new one.")
    return found


async def log_in(api: Api, secret: str) -> tuple[UserRow, NewToken]:
    """Trades an API token, or a login link's code, for a browser session."""
    async with api.transaction() as tx:
        token, user = await holder(tx, secret.strip(), ("api", "login"))
        origin = await origin_of(tx, token)
        if token.kind == "login":
            use_up = sa.delete(TokenRow).where(TokenRow.id == token.id).returning(TokenRow.id)
            if await tx.sql.scalar(use_up) is None:
                raise Refusal("unauthenticated", "The login link has been used.")
        label, until = "Browser session", origin.expires_at
        return user, issue(tx, user.id, "browser", label, until, parent_id=origin.id)


async def revoke_all(tx: Tx, user_id: str) -> None:
    await tx.sql.execute(sa.delete(TokenRow).filter_by(user_id=user_id))


async def prune(api: Api) -> None:
    kept = sa.and_(TokenRow.kind == "api", TokenRow.expires_at > now() - _EXPIRED_KEPT)
    async with api.transaction() as tx:
        await tx.sql.execute(sa.delete(TokenRow).where(TokenRow.expires_at < now(), ~kept))
