"""A session's own architecture: proposed, confirmed by a person, and then kept."""

import hashlib
import json

import sqlalchemy as sa

from crewdock_api.artifacts import architecture, store
from crewdock_api.artifacts.facts import ArchitectureAdopted, ArtifactRecorded
from crewdock_api.identity.roles import role_in
from crewdock_api.record.columns import now
from crewdock_api.record.tables import SessionRow, VouchedRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_api.sessions.service import open_sessions
from crewdock_contracts.architecture import Architecture, ImageChoice, ModuleRouting
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import ArchitectureConfirmed
from crewdock_contracts.policy import reaches
from crewdock_contracts.requests import ConfirmArchitecture
from crewdock_contracts.runs import SessionArchitecture

_CHANGED = "The module map or its routing has changed since you saw it. Look at it again."
NEEDS_A_MAINTAINER = "The direct route needs an architecture that a maintainer has confirmed."


def digest_of(content: Architecture) -> str:
    text = json.dumps(content.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


async def show(reader: Reader, session: SessionRow) -> SessionArchitecture:
    proposed = session.proposal
    if session.architecture is None:
        proposed = proposed or await architecture.newest_in(reader, session.project_id)
    vouched = sa.select(VouchedRow.content).filter_by(project_id=session.project_id)
    return SessionArchitecture(
        confirmed=session.architecture,
        proposed=proposed,
        origin=(session.proposal_origin or "project") if proposed else None,
        digest=digest_of(proposed) if proposed else None,
        previous=await reader.first(vouched.order_by(VouchedRow.at.desc())),
    )


async def follow_agent(tx: Tx, recorded: ArtifactRecorded) -> None:
    """Makes a module map or routing the proposal of the session that it was written in."""
    session, row = await tx.get(SessionRow, recorded.session_id), recorded.artifact
    if row.kind not in ("module_map", "module_routing"):
        return
    known = session.proposal or session.architecture
    if known is None:
        proposal = await architecture.newest_in(tx, tx.project.id)
    elif row.kind == "module_map":
        proposal = architecture.routed(row.content, known.routing())
    else:
        routing = ModuleRouting.model_validate(row.content)
        proposal = architecture.routed(known.module_map().model_dump(), routing)
    session.proposal, session.proposal_origin = proposal, "architect"


async def write_for_project(tx: Tx, written: Architecture, by: Actor) -> None:
    """A maintainer's word replaces what open sessions were about to confirm."""
    sessions = await open_sessions(tx)
    await architecture.write(tx, written, by, [session.id for session in sessions])
    await _vouch(tx, written)
    for session in sessions:
        session.proposal = session.proposal_origin = None


async def confirm(tx: Tx, session: SessionRow, seen: ConfirmArchitecture, by: Actor) -> None:
    row = await store.newest(tx, tx.project.id, "module_map")
    own = session.proposal if seen.version is None else None
    chosen = own or await architecture.newest_in(tx, tx.project.id)
    if chosen is None:
        detail = "There is no module map to confirm. Ask the Architect for one, or write it."
        raise Refusal("module_map_missing", detail)
    version = await architecture.version_of(tx, row) if row else None
    if seen.version not in (None, version) or seen.digest not in (None, digest_of(chosen)):
        raise Refusal("conflict", _CHANGED)
    await adopt(tx, session, chosen, by)


async def adopt(tx: Tx, session: SessionRow, chosen: Architecture, by: Actor) -> None:
    """It also becomes the project's, which is what the Infra Lead starts the container from."""
    if is_maintainer := await _is_maintainer(tx, by):
        await _vouch(tx, chosen)
    elif session.route == "direct" and not await is_vouched(tx, tx.project.id, chosen):
        raise Refusal("forbidden", NEEDS_A_MAINTAINER)
    row = await store.newest(tx, tx.project.id, "module_map")
    if row is None or chosen != await architecture.newest_in(tx, tx.project.id):
        row = await architecture.write(tx, chosen, SERVER, [session.id])
    row.confirmed = True
    if routing := await store.newest(tx, tx.project.id, "module_routing"):
        routing.confirmed = True
    if is_maintainer and session.proposal_origin in ("given", "repository", "draft"):
        await _decide_runner_image(tx, session, chosen, by)
    session.architecture, session.confirmed_at = chosen, now()
    session.proposal = session.proposal_origin = None
    tx.log(session.id, ArchitectureConfirmed(version=await architecture.version_of(tx, row)), by)
    await tx.state(ArchitectureAdopted(session))


async def _decide_runner_image(
    tx: Tx, session: SessionRow, chosen: Architecture, by: Actor
) -> None:
    """Nothing is elected for a runner, and no Architect has had a turn in which to record one."""
    if tx.project.mode != "runner" or session.route != "team":
        return
    candidates = chosen.routing().candidates
    decided = await architecture.image_of(tx, tx.project.id)
    if candidates and (decided is None or decided.image not in candidates):
        first = ImageChoice(image=candidates[0], rationale="It is the first module's image.")
        await architecture.decide_image(tx, first, by)


async def take_mended(tx: Tx, session: SessionRow, by: Actor) -> None:
    """Whoever rewrites the project's architecture and then tries again, means it for that work."""
    row = await store.newest(tx, tx.project.id, "module_map")
    if row is None or session.confirmed_at is None or by.kind != "user":
        return
    is_newer = row.by.kind == "user" and row.created_at > session.confirmed_at
    mended = await _as_written(tx, tx.project.id) if is_newer else None
    if mended and mended != session.architecture:
        await adopt(tx, session, mended, by)


async def is_vouched(reader: Reader, project_id: str, content: Architecture) -> bool:
    if await reader.find(VouchedRow, (project_id, digest_of(content))):
        return True
    return content == await _as_written(reader, project_id)


async def _as_written(reader: Reader, project_id: str) -> Architecture | None:
    """The project's, if a maintainer wrote all of it."""
    rows = [await store.newest(reader, project_id, k) for k in ("module_map", "module_routing")]
    if all(row and row.by.kind == "user" for row in rows):
        return await architecture.newest_in(reader, project_id)
    return None


async def _is_maintainer(tx: Tx, by: Actor) -> bool:
    return reaches(await role_in(tx, tx.project.id, by.id), "maintainer")


async def _vouch(tx: Tx, content: Architecture) -> None:
    await tx.sql.merge(
        VouchedRow(project_id=tx.project.id, digest=digest_of(content), content=content, at=now())
    )
