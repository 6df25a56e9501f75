"""Versions of each kind of artifact. The newest is current."""

from typing import TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from crewdock_api.record.columns import now
from crewdock_api.record.tables import ArtifactRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts.base import Actor
from crewdock_contracts.events import artifact_entry
from crewdock_contracts.turns import Artifact

M = TypeVar("M", bound=BaseModel)

_OF_PROJECT = ArtifactRow.project_id == sa.bindparam("project")
_VERSIONS = sa.select(ArtifactRow.kind, sa.func.max(ArtifactRow.version)).where(_OF_PROJECT)
_NEWEST_OF_EACH = (
    sa.select(ArtifactRow)
    .where(_OF_PROJECT)
    .where(
        sa.tuple_(ArtifactRow.kind, ArtifactRow.version).in_(_VERSIONS.group_by(ArtifactRow.kind))
    )
    .order_by(ArtifactRow.created_at)
)


async def newest(reader: Reader, project_id: str, kind: str, **only: object) -> ArtifactRow | None:
    query = sa.select(ArtifactRow).filter_by(project_id=project_id, kind=kind, **only)
    return await reader.first(query.order_by(ArtifactRow.version.desc()))


async def current(
    reader: Reader, project_id: str, kind: str, model: type[M], **only: object
) -> M | None:
    row = await newest(reader, project_id, kind, **only)
    return model.model_validate(row.content) if row else None


async def _newest_rows(reader: Reader, project_id: str) -> dict[str, ArtifactRow]:
    """Read once for each reader. A transaction's lock keeps it true, and `record` adds to it."""
    if project_id not in reader.artifacts:
        rows = await reader.sql.scalars(_NEWEST_OF_EACH, {"project": project_id})
        reader.artifacts[project_id] = {row.kind: row for row in rows}
    return reader.artifacts[project_id]


async def newest_of_each(reader: Reader, project_id: str) -> list[Artifact]:
    return [view(Artifact, row) for row in (await _newest_rows(reader, project_id)).values()]


async def record(
    tx: Tx, kind: str, content: BaseModel, by: Actor, session_ids: list[str]
) -> ArtifactRow:
    """What a person writes needs no confirming."""
    newest_rows = await _newest_rows(tx, tx.project.id)
    previous = newest_rows.get(kind)
    row = ArtifactRow(
        project_id=tx.project.id,
        kind=kind,
        version=previous.version + 1 if previous else 1,
        content=content.model_dump(mode="json"),
        by=by,
        confirmed=by.kind == "user",
        created_at=now(),
    )
    for session_id in session_ids:
        tx.append(session_id, artifact_entry(kind, row.version, row.content, by))
    newest_rows[kind] = row
    return tx.add(row)
