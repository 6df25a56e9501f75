"""Notices that a person has merged a pull request outside Crewdock."""

import asyncio
import contextlib
import zlib
from collections.abc import Iterable
from datetime import datetime, timedelta

import sqlalchemy as sa

from crewdock_api.context import Api
from crewdock_api.delivery import pull_requests
from crewdock_api.delivery.machines.pull_request import FoundMerged
from crewdock_api.projects import brokers
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ProjectRow, PullRequestRow
from crewdock_contracts.bases import AskLanding
from crewdock_contracts.errors import Refusal
from crewdock_contracts.subjects import LANDING

INTERVAL_SECONDS = 60
_WAITING = ("open", "blocked")
_MINUTES_APART = {timedelta(hours=1): 1, timedelta(days=1): 10, timedelta(days=30): 60}
"""By the pull request's age. An older one is looked for only when somebody reads it."""
_PAUSE_SECONDS = 2
_MOST_AT_A_READING = 10


def look_soon(api: Api, rows: Iterable[PullRequestRow]) -> None:
    """For whoever reads them. The answer does not wait for the source."""
    for row in [row for row in rows if row.status in _WAITING][:_MOST_AT_A_READING]:
        if row.id not in api.looking_for:
            api.looking_for.add(row.id)
            api.tasks.spawn(_look_and_pause(api, row))


async def sweep(api: Api) -> None:
    moment, row = now(), PullRequestRow
    recent = row.created_at > moment - max(_MINUTES_APART)
    async with api.read() as reader:
        query = sa.select(row.id, row.created_at).where(row.status.in_(_WAITING), recent)
        waiting = (await reader.sql.execute(query)).all()
    for row_id in (row_id for row_id, opened in waiting if is_due(row_id, opened, moment)):
        await _look(api, row_id)


def is_due(row_id: str, opened: datetime, moment: datetime) -> bool:
    """Each has a minute of its own, so that many do not ask their source at once."""
    apart = next((n for age, n in _MINUTES_APART.items() if moment - opened < age), None)
    minute = int(moment.timestamp() // 60) + zlib.crc32(row_id.encode())
    return apart is not None and minute % apart == 0


async def _look_and_pause(api: Api, row: PullRequestRow) -> None:
    try:
        await _look(api, row.id)
        await asyncio.sleep(_PAUSE_SECONDS)
    finally:
        api.looking_for.discard(row.id)


async def _look(api: Api, row_id: str) -> None:
    """A broker or a source that is away is asked again next time."""
    with contextlib.suppress(Refusal):
        async with api.read() as reader:
            row = await reader.get(PullRequestRow, row_id)
            project = await reader.get(ProjectRow, row.project_id)
        has_source = project.repository or project.path or project.forge
        if has_source and row.base_branch and not brokers.absence(api.presences, project):
            work = {"commit": row.commit, "base": row.base, "target": row.base_branch}
            asked = AskLanding(site=brokers.site_of(api, project), **work)
            if merged := (await brokers.ask(api, project, LANDING, asked)).merged:
                await _record(api, row, FoundMerged(row.base_branch, merged == "content"))


async def _record(api: Api, seen: PullRequestRow, found: FoundMerged) -> None:
    async with api.project(seen.project_id) as tx:
        row = await tx.get(PullRequestRow, seen.id)
        if row.commit == seen.commit and not await pull_requests.is_being_merged(tx, row):
            await pull_requests.apply(tx, row, found)
