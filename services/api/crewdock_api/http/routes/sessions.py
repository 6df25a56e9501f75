"""Sessions, and talking to their agents."""

from typing import Literal

import sqlalchemy as sa
from fastapi import Request

from crewdock_api.artifacts import confirming
from crewdock_api.forges import issues
from crewdock_api.http.access import Calling, needs, new_router
from crewdock_api.http.bodies import document, takes_document
from crewdock_api.http.paging import Limit, Paged, Window
from crewdock_api.identity import roles
from crewdock_api.projects import abilities
from crewdock_api.record.tables import SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_api.runs import continuing, inbox, opening, views
from crewdock_api.sessions import closing, service
from crewdock_api.turns import messages, stopping
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.policy import Role, reaches
from crewdock_contracts.requests import (
    ConfirmArchitecture,
    Continue,
    OpenSession,
    SendMessage,
    SessionSettings,
)
from crewdock_contracts.resources import Accepted, Inbox, Page, Session, SessionDetail, Stopped
from crewdock_contracts.runs import SessionArchitecture

router = new_router("sessions")

Status = Literal["open", "closed"]


def _visible(caller: Calling) -> sa.Select[SessionRow]:
    return sa.select(SessionRow).where(SessionRow.project_id.in_(roles.visible_to(caller.user.id)))


async def _page(
    caller: Calling, window: Window, query: sa.Select[SessionRow], status: Status | None
) -> Page[Session]:
    query = query.where(SessionRow.status == status) if status else query
    async with caller.api.read() as reader:
        rows, more = await window.rows(reader, query.order_by(SessionRow.created_at.desc()))
        return Page(items=await views.summaries(reader, caller.api.flow, rows), more=more)


@router.get("/sessions", **needs("viewer"))
async def list_all_sessions(
    caller: Calling, window: Paged, status: Status | None = None
) -> Page[Session]:
    """Across projects, newest first. Each one's `progress` says whether it needs a person."""
    return await _page(caller, window, _visible(caller), status)


@router.get("/inbox", **needs("viewer"))
async def get_inbox(caller: Calling, limit: Limit = 50) -> Inbox:
    """What needs a person, is working or is ready for review, the most recently active first."""
    async with caller.api.read() as reader:
        return await inbox.of(reader, caller.api.flow, _visible(caller), limit)


@router.get("/projects/{project_id}/sessions", **needs("viewer"))
async def list_sessions(
    caller: Calling, project_id: str, window: Paged, status: Status | None = None
) -> Page[Session]:
    """Newest first."""
    query = sa.select(SessionRow).filter_by(project_id=project_id)
    return await _page(caller, window, query, status)


@router.post(
    "/projects/{project_id}/sessions", status_code=201, **needs("developer", repeatable=True)
)
async def open_session(
    caller: Calling, project_id: str, body: OpenSession | None = None
) -> Session:
    session_id = caller.new_id("ses")
    request, issue = await issues.as_brief(caller.api, project_id, body or OpenSession())
    await opening.open_session(caller.api, project_id, request, caller.actor, session_id, issue)
    return await get_session(caller, session_id)


@router.get("/sessions/{session_id}", **needs("viewer"))
async def get_session(caller: Calling, session_id: str) -> SessionDetail:
    async with caller.api.read() as reader:
        return await views.detail(reader, caller.api.flow, await reader.get(SessionRow, session_id))


@router.patch("/sessions/{session_id}", **needs("developer"))
async def change_session(caller: Calling, session_id: str, body: SessionSettings) -> SessionDetail:
    """Raising its budget resumes what that stopped."""
    async with caller.transaction() as tx:
        session = await tx.get(SessionRow, session_id)
        if body.unattended and not session.unattended:
            # The api would decide as the opener, which nobody of a lower role may set off.
            roles.require(caller.role, await _role_to_set_going(tx, session))
        await service.change(tx, session, body, caller.actor)
    return await get_session(caller, session_id)


async def _role_to_set_going(tx: Tx, session: SessionRow) -> Role:
    opener = await roles.role_in(tx, session.project_id, session.opened_by)
    return "maintainer" if reaches(opener, "maintainer") else "developer"


@router.post("/sessions/{session_id}/continue", status_code=202, **needs("developer"))
async def continue_session(
    caller: Calling, session_id: str, body: Continue | None = None
) -> SessionDetail:
    """Adds to the same branch and pull request, also after the session has closed."""
    async with caller.transaction() as tx:
        session, text = await tx.get(SessionRow, session_id), body.text if body else ""
        await continuing.go_on(caller.api, tx, caller.kinds, session, text, caller.actor)
    return await get_session(caller, session_id)


@router.get("/sessions/{session_id}/architecture", **needs("viewer"))
async def get_session_architecture(caller: Calling, session_id: str) -> SessionArchitecture:
    async with caller.api.read() as reader:
        return await confirming.show(reader, await reader.get(SessionRow, session_id))


@router.put(
    "/sessions/{session_id}/architecture", **needs("maintainer", **takes_document(Architecture))
)
async def put_session_architecture(
    caller: Calling, session_id: str, request: Request
) -> SessionArchitecture:
    """Confirms it for this session, and stores it as the project's."""
    written = await document(request, Architecture)
    async with caller.transaction() as tx:
        abilities.check_modules(caller.api.presences, tx.project, written.modules)
        await confirming.adopt(tx, await tx.get(SessionRow, session_id), written, caller.actor)
    return await get_session_architecture(caller, session_id)


@router.post("/sessions/{session_id}/architecture/adopt", **needs("developer"))
async def adopt_architecture(
    caller: Calling, session_id: str, body: ConfirmArchitecture | None = None
) -> SessionArchitecture:
    """Confirms the proposal, on either route. The Infra Lead is offered once it is free."""
    async with caller.transaction() as tx:
        session = await service.require_open(tx, session_id)
        await confirming.confirm(tx, session, body or ConfirmArchitecture(), caller.actor)
    return await get_session_architecture(caller, session_id)


@router.post("/sessions/{session_id}/close", **needs("developer"))
async def close_session(caller: Calling, session_id: str) -> SessionDetail:
    async with caller.transaction() as tx:
        await closing.close(tx, await tx.get(SessionRow, session_id), caller.actor)
    return await get_session(caller, session_id)


@router.post("/sessions/{session_id}/reopen", **needs("developer"))
async def reopen_session(caller: Calling, session_id: str) -> SessionDetail:
    """For more talk with its agents. It is then attended, or the api would close it again."""
    async with caller.transaction() as tx:
        session = await tx.get(SessionRow, session_id)
        if session.status == "closed":
            service.reopen(tx, session, caller.actor)
            await service.change(tx, session, SessionSettings(unattended=False), caller.actor)
    return await get_session(caller, session_id)


@router.post("/sessions/{session_id}/messages", status_code=202, **needs("developer"))
async def send_message(caller: Calling, session_id: str, body: SendMessage) -> Accepted:
    return await messages.send(caller.api, caller.project_id, session_id, body, caller.actor)


@router.delete("/sessions/{session_id}/queue/{queued_id}", status_code=204, **needs("developer"))
async def cancel_message(caller: Calling, session_id: str, queued_id: str) -> None:
    async with caller.transaction() as tx:
        await messages.cancel(tx, session_id, queued_id, caller.actor)


@router.post("/sessions/{session_id}/agents/{agent}/stop", **needs("developer"))
async def stop_agent(caller: Calling, session_id: str, agent: str) -> Stopped:
    """Answers once the turn has ended. With no turn it does nothing."""
    return Stopped(stopped=await stopping.stop(caller.api, caller.project_id, session_id, agent))
