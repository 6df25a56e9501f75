"""Opens a session on its base. What is wrong with the wish is refused before anything is spent."""

import contextlib
from dataclasses import dataclass

import sqlalchemy as sa

from crewdock_api.artifacts import architecture, confirming
from crewdock_api.context import Api
from crewdock_api.delivery import rules
from crewdock_api.identity import roles
from crewdock_api.projects import abilities, repository
from crewdock_api.record.tables import ProjectRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions import service
from crewdock_api.sessions.facts import SessionChanged
from crewdock_api.turns import messages
from crewdock_contracts.architecture import ARCHITECTURE_FILE, Architecture
from crewdock_contracts.base import Actor
from crewdock_contracts.bases import Base
from crewdock_contracts.effects import Identity
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import SessionStarted
from crewdock_contracts.flow import ARCHITECT, Flow
from crewdock_contracts.requests import OpenSession
from crewdock_contracts.runs import ArchitectureOrigin
from crewdock_contracts.triggers import IssueLink
from crewdock_runtime.documents import BadDocument, read_document

Found = tuple[Architecture, ArchitectureOrigin]
_NOTHING_TO_GO_BY = (
    "The direct route needs an architecture, and nothing in the repository says how to build it. "
    f"Commit a {ARCHITECTURE_FILE}, give one, or take the team route."
)


@dataclass(frozen=True)
class Prepared:
    request: OpenSession
    base: Base | None
    found: Found | None


async def open_session(
    api: Api,
    project_id: str,
    request: OpenSession,
    by: Actor,
    session_id: str,
    issue: IssueLink | None = None,
) -> None:
    """Does nothing if that session is there already."""
    async with api.read() as reader:
        project = await reader.get(ProjectRow, project_id)
        if await reader.find(SessionRow, session_id):
            return
    prepared = await prepare(api, project, request)
    async with api.project(project_id) as tx:
        (await record(tx, api.flow, prepared, by, session_id)).issue = issue


async def prepare(api: Api, project: ProjectRow, request: OpenSession) -> Prepared:
    """All that needs the broker."""
    is_plain = request.model_fields_set <= {"title", "brief"}
    has_brief = bool((request.brief or "").strip())
    route = "direct" if request.check else request.route
    route = route or (project.default_route if has_brief else "team")
    request = _checked(request.model_copy(update={"route": route}), has_brief)
    base = found = None
    if is_plain and route == "team":
        # It may be for a talk or a container, so it opens also while the source is out of reach.
        with contextlib.suppress(Refusal):
            base = (
                await repository.open_base(api, project.id, request) if project.imported else None
            )
            found = _in_repository(base) if base else None
    else:
        base = await repository.open_base(api, project.id, request)
        if found := await _architecture(api, project, request, base):
            abilities.check_modules(api.presences, project, found[0].modules)
    return Prepared(request, base, found)


async def record(tx: Tx, flow: Flow, prepared: Prepared, by: Actor, session_id: str) -> SessionRow:
    request = prepared.request
    await _require_free(tx, request.branch)
    session = service.open_session(tx, request, by, session_id)
    if prepared.base:
        _start_from(tx, session, prepared.base, request, by)
    await _set_going(tx, flow, session, request, prepared.found, by)
    await tx.state(SessionChanged(session))
    return session


def _checked(request: OpenSession, has_brief: bool) -> OpenSession:
    if request.check and has_brief:
        raise Refusal("invalid", "brief: a check takes none.")
    if (request.route == "direct" or request.ask_architect) and not (has_brief or request.check):
        raise Refusal("invalid", "brief: say what to do.")
    if request.module and request.route != "direct":
        raise Refusal("invalid", "module: only the direct route takes one.")
    return request


async def _architecture(
    api: Api, project: ProjectRow, request: OpenSession, base: Base
) -> Found | None:
    if request.architecture:
        return request.architecture, "given"
    if (found := _in_repository(base)) or request.route == "team":
        return found
    async with api.read() as reader:
        if confirmed := await architecture.confirmed_in(reader, project.id):
            return confirmed, "project"
    if drafted := (await repository.draft(api, project.id, base.commit)).architecture:
        return drafted, "draft"
    raise Refusal("module_map_missing", _NOTHING_TO_GO_BY)


def _in_repository(base: Base) -> Found | None:
    if base.architecture is None:
        return None
    try:
        return read_document(base.architecture.encode(), Architecture), "repository"
    except BadDocument as error:
        raise Refusal("invalid", f"{ARCHITECTURE_FILE} at {base.commit[:12]}: {error}") from error


async def _require_free(tx: Tx, branch: str | None) -> None:
    """The broker knows only the branches that hold work already."""
    if branch is None:
        return
    named = sa.select(SessionRow).filter_by(project_id=tx.project.id, status="open")
    for other in await tx.all(named):
        shorter, longer = sorted([f"{branch}/", f"{other.branch}/"], key=len)
        if longer.startswith(shorter):
            whose = f"The session “{other.title}”" if other.title else "Another open session"
            detail = f"{whose} has the branch {other.branch!r}. Choose another name."
            raise Refusal("conflict", detail)


def _start_from(tx: Tx, session: SessionRow, base: Base, request: OpenSession, by: Actor) -> None:
    session.base, session.target = base.commit, base.target
    session.author = Identity(**dict(request.author)) if request.author else base.identity
    tx.project.imported = base.repository
    started = SessionStarted(
        route=session.route,
        unattended=session.unattended,
        base=base.commit,
        target=base.target,
        left_out=base.repository.left_out,
    )
    tx.log(session.id, started, by)


async def _set_going(
    tx: Tx, flow: Flow, session: SessionRow, request: OpenSession, found: Found | None, by: Actor
) -> None:
    if found is None:
        has_none = await architecture.confirmed_in(tx, tx.project.id) is None
        if session.brief and (request.ask_architect or (session.unattended and has_none)):
            architect = flow.find(ARCHITECT)
            assert architect is not None
            await messages.submit(tx, session, architect, session.brief, by)
        return
    content, origin = found
    is_vouched = await confirming.is_vouched(tx, tx.project.id, content)
    if session.route == "direct":
        rules.module_for(content, session.brief or "", session.module)
    if origin == "given" and not is_vouched:
        roles.require(await roles.role_in(tx, tx.project.id, by.id), "maintainer")
    session.proposal, session.proposal_origin = content, origin
    if origin == "given" or (is_vouched and session.route == "direct"):
        await confirming.adopt(tx, session, content, by)
