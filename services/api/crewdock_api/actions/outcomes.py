"""Takes a broker's word on how an action ended, and chases the word that does not come."""

import asyncio
import contextlib
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.actions import dispatch, pipeline
from crewdock_api.context import Api
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ActionRow, ProjectRow
from crewdock_contracts.effects import Outcome
from crewdock_contracts.errors import Refusal

INTERVAL_SECONDS = 3

_BROKER_GONE = "Its broker has been gone for too long, so what became of it is not known."


async def record(api: Api, outcome: Outcome) -> None:
    """The first word counts, and a repeat changes nothing."""
    async with api.project(outcome.project_id) as tx:
        action = await tx.get(ActionRow, outcome.action_id)
        if action.status == "executing" and action.project_id == outcome.project_id:
            await pipeline.settle(tx, action, outcome.status, outcome.result)


async def chase(api: Api) -> None:
    executing = (
        sa.select(ActionRow, ProjectRow)
        .join(ProjectRow, ProjectRow.id == ActionRow.project_id)
        .where(ActionRow.status == "executing")
        .where(ActionRow.started_at < now() - timedelta(seconds=INTERVAL_SECONDS))
    )
    async with api.read() as reader:
        found = (await reader.sql.execute(executing)).all()
    await asyncio.gather(*(_chase(api, project, action) for action, project in found))


async def _chase(api: Api, project: ProjectRow, action: ActionRow) -> None:
    patience_s = api.settings.broker_patience_seconds
    waited_s = (now() - (action.started_at or action.created_at)).total_seconds()
    silent_s = min(api.roster.silent_s(project.broker_id or ""), api.roster.hearing_s())
    if min(waited_s, silent_s) < patience_s:
        return await dispatch.send(api, project, action)
    result = {"error": _BROKER_GONE}
    with contextlib.suppress(Refusal):
        await record(
            api,
            Outcome(action_id=action.id, project_id=project.id, status="unknown", result=result),
        )
    return None
