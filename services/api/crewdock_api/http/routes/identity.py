"""Signing in, users, tokens, members and the audit trail."""

from functools import partial

import sqlalchemy as sa
from fastapi import Request, Response

from crewdock_api.http.access import COOKIE, Calling, keep_signed_in, needs, new_router
from crewdock_api.http.paging import Paged
from crewdock_api.identity import roles, tokens, users
from crewdock_api.identity.audit import audit
from crewdock_api.record.tables import AuditRow, MemberRow, TokenRow, UserRow
from crewdock_api.record.transaction import view
from crewdock_contracts.requests import CreateToken, CreateUser, Expiring, LogIn, SetRole
from crewdock_contracts.resources import (
    AuditEntry,
    LoginLink,
    Member,
    NewToken,
    NewUser,
    Page,
    Reissued,
    Token,
    User,
)

router = new_router("identity")

_NEWEST_AUDIT = sa.select(AuditRow).order_by(AuditRow.at.desc())


@router.post("/login", **needs("none"))
async def log_in(request: Request, response: Response, body: LogIn) -> User:
    user, session = await tokens.log_in(request.app.state.api, body.token)
    keep_signed_in(request, response, session)
    return view(User, user)


@router.post("/logout", status_code=204, **needs("viewer"))
async def log_out(caller: Calling, response: Response) -> None:
    async with caller.transaction() as tx:
        await tx.sql.execute(sa.delete(TokenRow).filter_by(id=caller.token.id, kind="browser"))
    response.delete_cookie(COOKIE)


@router.post("/login-links", status_code=201, **needs("viewer"))
async def create_login_link(caller: Calling) -> LoginLink:
    async with caller.transaction() as tx:
        origin = await tokens.origin_of(tx, caller.token)
        return tokens.login_link(tx, caller.user.id, origin.id, origin.expires_at)


@router.get("/me", **needs("viewer"))
async def get_me(caller: Calling) -> User:
    return view(User, caller.user)


@router.get("/users", **needs("viewer"))
async def list_users(caller: Calling, window: Paged) -> Page[User]:
    async with caller.api.read() as reader:
        query = sa.select(UserRow).order_by(UserRow.created_at)
        return await window.page(reader, query, partial(view, User))


@router.post("/users", status_code=201, **needs("owner"))
async def create_user(caller: Calling, body: CreateUser) -> NewUser:
    async with caller.transaction() as tx:
        return await users.create(tx, body, caller.actor)


@router.post("/users/{user_id}/reissue", status_code=201, **needs("owner"))
async def reissue_sign_in(caller: Calling, user_id: str, body: Expiring | None = None) -> Reissued:
    """Revokes all of their tokens, links and browser sessions, and gives a new token and link."""
    async with caller.transaction() as tx:
        return await users.reissue(tx, user_id, body.expires_at if body else None, caller.actor)


@router.put("/users/{user_id}/role", **needs("owner"))
async def set_user_role(caller: Calling, user_id: str, body: SetRole) -> User:
    async with caller.transaction() as tx:
        return await users.set_role(tx, user_id, body.role, caller.actor)


@router.delete("/users/{user_id}", status_code=204, **needs("owner"))
async def remove_user(caller: Calling, user_id: str) -> None:
    async with caller.transaction() as tx:
        await users.remove(tx, user_id, caller.actor)


@router.get("/tokens", **needs("viewer"))
async def list_tokens(caller: Calling, window: Paged) -> Page[Token]:
    seen = TokenRow.project_id.is_(None) | TokenRow.project_id.in_(roles.visible_to(caller.user.id))
    query = sa.select(TokenRow).filter_by(user_id=caller.user.id).where(seen)
    async with caller.api.read() as reader:
        return await window.page(reader, query.order_by(TokenRow.created_at), partial(view, Token))


@router.post("/tokens", status_code=201, **needs("viewer"))
async def create_token(caller: Calling, body: CreateToken) -> NewToken:
    async with caller.transaction() as tx:
        end = tokens.expiry(body.expires_at, caller.user, await tokens.origin_of(tx, caller.token))
        token = tokens.issue(tx, caller.user.id, "api", body.label, end)
        made = {"label": body.label, "expires_at": end}
        audit(tx, "token.created", caller.actor, None, token_id=token.id, **made)
        return token


@router.delete("/tokens/{token_id}", status_code=204, **needs("viewer"))
async def revoke_token(caller: Calling, token_id: str) -> None:
    """One's own, or as an owner anybody's."""
    async with caller.transaction() as tx:
        token = await tx.get(TokenRow, token_id)
        roles.require(caller.role, "viewer" if token.user_id == caller.user.id else "owner")
        audit(tx, "token.revoked", caller.actor, token_id=token.id, label=token.label)
        await tx.delete(token)


@router.post("/projects/{project_id}/runner-token", status_code=201, **needs("maintainer"))
async def create_runner_token(caller: Calling, project_id: str) -> NewToken:
    """Good for connecting this project's runner, and for nothing else."""
    async with caller.transaction() as tx:
        label = f"Runner for {tx.project.name}"
        token = tokens.issue(tx, caller.user.id, "runner", label, project_id=project_id)
        audit(tx, "token.created", caller.actor, project_id, token_id=token.id, label=label)
        return token


@router.get("/projects/{project_id}/members", **needs("viewer"))
async def list_members(caller: Calling, project_id: str, window: Paged) -> Page[Member]:
    """Those who have a role of their own here. Only they and owners see a private project."""
    async with caller.api.read() as reader:
        query = sa.select(MemberRow).filter_by(project_id=project_id).order_by(MemberRow.user_id)
        rows, more = await window.rows(reader, query)
        named = [view(Member, m, name=(await reader.get(UserRow, m.user_id)).name) for m in rows]
        return Page(items=named, more=more)


@router.put("/projects/{project_id}/members/{user_id}", **needs("owner"))
async def set_member(caller: Calling, project_id: str, user_id: str, body: SetRole) -> Member:
    async with caller.transaction() as tx:
        return await users.set_member(tx, user_id, body.role, caller.actor)


@router.delete("/projects/{project_id}/members/{user_id}", status_code=204, **needs("owner"))
async def remove_member(caller: Calling, project_id: str, user_id: str) -> None:
    async with caller.transaction() as tx:
        await users.remove_member(tx, user_id, caller.actor)


@router.get("/audit", **needs("owner"))
async def list_audit(caller: Calling, window: Paged) -> Page[AuditEntry]:
    async with caller.api.read() as reader:
        return await window.page(reader, _NEWEST_AUDIT, partial(view, AuditEntry))


@router.get("/projects/{project_id}/audit", **needs("viewer"))
async def list_project_audit(caller: Calling, project_id: str, window: Paged) -> Page[AuditEntry]:
    async with caller.api.read() as reader:
        query = _NEWEST_AUDIT.filter_by(project_id=project_id)
        return await window.page(reader, query, partial(view, AuditEntry))
