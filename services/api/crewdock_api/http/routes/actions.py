"""Proposing actions, and deciding on them."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

import anyio
import sqlalchemy as sa
from fastapi import Query
from fastapi.responses import StreamingResponse

from crewdock_api.actions import decisions, pipeline
from crewdock_api.actions.kind import Proposal
from crewdock_api.actions.views import action_view, in_full, wait_for
from crewdock_api.http.access import TRUSTED_SECONDS, Caller, Calling, needs, new_router
from crewdock_api.http.paging import Paged, Part, Window
from crewdock_api.identity.roles import visible_to
from crewdock_api.parsing import parse
from crewdock_api.policy.store import rule_to_allow
from crewdock_api.projects import repository
from crewdock_api.record.long_texts import size_apart
from crewdock_api.record.tables import ActionRow, SessionRow
from crewdock_api.sessions.service import require_open
from crewdock_contracts.actions import PAYLOADS, Action, ActionStatus
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import AllowRule
from crewdock_contracts.queries import Diff
from crewdock_contracts.requests import Approve, Decide, ProposeAction
from crewdock_contracts.resources import Page

router = new_router("actions")

Wait = Annotated[float, Query(ge=0, le=60, description="Hold the answer while it is executing.")]


def _actions(status: ActionStatus | None) -> sa.Select[ActionRow]:
    query = sa.select(ActionRow).order_by(ActionRow.created_at)
    return query.filter_by(status=status) if status else query


async def _held(caller: Caller, action: ActionRow, wait_s: float, *, is_new: bool) -> Action:
    began = time.monotonic()
    latest = await wait_for(caller.api, action_view(action), wait_s, is_new=is_new)
    if time.monotonic() - began >= TRUSTED_SECONDS:
        await caller.check_again()
    return await in_full(caller.api, latest)


async def _page(caller: Caller, window: Window, query: sa.Select[ActionRow]) -> Any:
    """Long texts are sent one by one. A shorter page would make a client's `offset` skip some."""

    async def pieces() -> AsyncIterator[str]:
        before, _, after = Page(items=[], more=page.more).model_dump_json().partition("]")
        yield before
        for number, action in enumerate(page.items):
            with anyio.CancelScope(shield=True):
                whole = await in_full(caller.api, action)
            yield ("," if number else "") + whole.model_dump_json()
        yield f"]{after}"

    async with caller.api.read() as reader:
        page = await window.page(reader, query, action_view)
    has_long_texts = any(size_apart(action.payload) for action in page.items)
    return StreamingResponse(pieces(), media_type="application/json") if has_long_texts else page


@router.get("/actions", response_model=Page[Action], **needs("viewer"))
async def list_all_actions(
    caller: Calling, window: Paged, status: ActionStatus | None = None
) -> Any:
    """Across projects, oldest first. With `status=pending` this is the approvals inbox."""
    query = _actions(status).where(ActionRow.project_id.in_(visible_to(caller.user.id)))
    return await _page(caller, window, query)


@router.get("/sessions/{session_id}/actions", response_model=Page[Action], **needs("viewer"))
async def list_actions(
    caller: Calling, session_id: str, window: Paged, status: ActionStatus | None = None
) -> Any:
    return await _page(caller, window, _actions(status).filter_by(session_id=session_id))


@router.post("/sessions/{session_id}/actions", status_code=201, **needs("developer"))
async def propose_action(
    caller: Calling, session_id: str, body: ProposeAction, wait_s: Wait = 0
) -> Action:
    if (kind := caller.kinds.get(body.type)) is None:
        raise Refusal("invalid", f"type: {body.type} is a step that only the server takes.")
    payload = parse(PAYLOADS[body.type], body.payload)
    if body.type in repository.NEEDED_BY:
        await repository.try_to_import(caller.api, caller.project_id)
    async with caller.transaction() as tx:
        session = await require_open(tx, session_id)
        action = await pipeline.propose(tx, Proposal(session, kind, payload, caller.actor))
    return await _held(caller, action, wait_s, is_new=True)


@router.get("/actions/{action_id}", **needs("viewer"))
async def get_action(caller: Calling, action_id: str, wait_s: Wait = 0) -> Action:
    async with caller.api.read() as reader:
        action = await reader.get(ActionRow, action_id)
    return await _held(caller, action, wait_s, is_new=False)


@router.get("/actions/{action_id}/diff", **needs("viewer"))
async def get_action_diff(caller: Calling, action_id: str, part: Part) -> Diff:
    """What a `git_merge` or an `open_pr` would bring in."""
    async with caller.api.read() as reader:
        action = await reader.get(ActionRow, action_id)
        session = await reader.get(SessionRow, action.session_id)
    if action.type not in ("git_merge", "open_pr"):
        raise Refusal("not_found", "Only git_merge and open_pr have a diff.")
    imported = repository.require(await repository.imported(caller.api, caller.project_id))
    base = action.payload.get("into", session.base or imported.default_branch)
    return await repository.diff(
        caller.api, caller.project_id, base, action.payload["commit"], part
    )


@router.get("/actions/{action_id}/allow-rule", **needs("viewer"))
async def get_allow_rule(caller: Calling, action_id: str) -> AllowRule:
    """The rule that approving with `always` writes, or `not_allowable` with the reason."""
    async with caller.api.read() as reader:
        action = await reader.get(ActionRow, action_id)
        return await rule_to_allow(reader, action.project_id, action.situation)


@router.post("/actions/{action_id}/approve", **needs("developer"))
async def approve_action(caller: Calling, action_id: str, body: Approve | None = None) -> Action:
    """Also needs the action's own minimum role."""
    async with caller.transaction() as tx:
        action = await decisions.approve(
            tx, action_id, body or Approve(), caller.actor, caller.role
        )
    return await in_full(caller.api, action_view(action))


@router.post("/actions/{action_id}/reject", **needs("developer"))
async def reject_action(caller: Calling, action_id: str, body: Decide | None = None) -> Action:
    reason = body.reason if body else None
    async with caller.transaction() as tx:
        action = await decisions.reject(tx, action_id, reason, caller.actor, caller.role)
    return await in_full(caller.api, action_view(action))
