"""What the record keeps of a project's forge: since when it is heard, and what was heard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.identity.audit import audit
from crewdock_api.projects import brokers
from crewdock_api.projects.facts import ForgeChanged
from crewdock_api.record.columns import now
from crewdock_api.record.tables import HeardRow, ProjectRow, WatchRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import Actor
from crewdock_contracts.effects import Forge
from crewdock_contracts.errors import Refusal
from crewdock_contracts.forges import AskRemote
from crewdock_contracts.subjects import FIND_FORGE

WITH_A_FORGE = sa.select(ProjectRow).where(ProjectRow.forge.is_not(None), ~ProjectRow.deleted)


class Outdated(Exception):
    """The project's forge or its triggers have changed since the poll began."""


@dataclass(frozen=True)
class Poll:
    """The project and its watch, as they were when the poll began."""

    api: Api
    project: ProjectRow
    watch: WatchRow

    @asynccontextmanager
    async def recording(self) -> AsyncIterator[Tx]:
        """What was read under earlier settings is not acted on. The next poll reads it again."""
        async with self.api.project(self.project.id) as tx:
            since = (await watch_of(tx, self.project.id)).since
            began_with = self.project.forge, self.project.triggers, self.watch.since
            if (tx.project.forge, tx.project.triggers, since) != began_with:
                raise Outdated
            yield tx


async def watch_of(tx: Tx, project_id: str) -> WatchRow:
    found = await tx.find(WatchRow, project_id)
    return found or tx.add(WatchRow(project_id=project_id, since=now(), cursor=now(), due_at=now()))


async def start_afresh(tx: Tx, changed: ForgeChanged) -> None:
    """Checks the triggers, and lets only what happens from now on count."""
    project = changed.project
    if project.triggers:
        await _require_its_own(tx, project)
    watch = await watch_of(tx, project.id)
    if changed.moved:
        await tx.sql.execute(sa.delete(HeardRow).filter_by(project_id=project.id))
        watch.polled_at = watch.webhook_at = None
    # Forges keep whole seconds.
    watch.since = watch.cursor = watch.due_at = now().replace(microsecond=0)
    watch.error = None


async def is_new(tx: Tx, key: str, **about: str | None) -> bool:
    """True once for a key. What follows from it belongs in the same transaction."""
    if await tx.find(HeardRow, (tx.project.id, key)):
        return False
    tx.add(HeardRow(project_id=tx.project.id, key=key, **about))
    await tx.sql.flush()
    return True


async def find_forge(api: Api, project_id: str, remote: str, by: Actor) -> None:
    """Gives a project that has none the forge of that remote, if its broker can work there."""
    async with api.project(project_id) as tx:
        await brokers.require(tx, api.presences)
    asked = AskRemote(site=brokers.site_of(api, tx.project), remote=remote)
    if forge := (await brokers.ask(api, tx.project, FIND_FORGE, asked)).forge:
        async with api.project(project_id) as tx:
            if tx.project.forge is None:
                tx.project.forge = forge
                audit(tx, "project.changed", by, project_id, forge=forge)
                await tx.state(ForgeChanged(tx.project, moved=True))


async def _require_its_own(tx: Tx, project: ProjectRow) -> None:
    if project.forge is None:
        raise Refusal("invalid", "triggers: they need a forge. Set one, or turn them off.")
    others = WITH_A_FORGE.where(ProjectRow.triggers.is_not(None), ProjectRow.id != project.id)
    if _address(project.forge) in {_address(o.forge) for o in await tx.all(others) if o.forge}:
        detail = f"Triggers are on for {project.forge.repository} already, in another project."
        raise Refusal("conflict", f"{detail} Each issue would be worked on twice.")


def _address(forge: Forge) -> str:
    return f"{forge.url.rstrip('/')}/{forge.repository}".lower()
