"""Hands an executing action to its broker, again and again, until the broker says how it ended."""

import asyncio
import contextlib
from datetime import timedelta
from typing import Literal

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.facts import EffectOrdered
from crewdock_api.actions.views import with_long_texts
from crewdock_api.context import Api
from crewdock_api.projects import brokers
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ActionRow, ProjectRow
from crewdock_contracts.effects import Cancel, Execute, Outcome
from crewdock_contracts.errors import Refusal
from crewdock_contracts.subjects import CANCEL, EXECUTE

INTERVAL_SECONDS = 3
_BROKER_GONE = "Its broker has been gone for too long, so what became of it is not known."


async def send(api: Api, ordered: EffectOrdered) -> None:
    """Sends it to the broker. Doing so again is harmless, and a sweep does."""
    project, action = ordered.project, ordered.action
    if action.effect is None:
        return
    site = brokers.site_of(api, project)
    try:
        effect = await with_long_texts(api, action.session_id, action.effect)
        execute = {"action_id": action.id, "session_id": action.session_id, "effect": effect}
        if action.cancelled:
            await brokers.ask(api, project, CANCEL, Cancel(action_id=action.id, site=site))
        await brokers.ask(api, project, EXECUTE, Execute.model_validate({**execute, "site": site}))
    except Refusal as refusal:
        if refusal.code != "unavailable":
            await _give_up(api, action, "failed", f"The broker refused it. {refusal.detail}")


async def record_outcome(api: Api, outcome: Outcome) -> None:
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
    waited_s = (now() - (action.started_at or action.created_at)).total_seconds()
    silent_s = min(api.presences.silent_s(project.broker_id or ""), api.presences.hearing_s())
    if min(waited_s, silent_s) < api.settings.broker_patience_seconds:
        await send(api, EffectOrdered(project, action))
    else:
        await _give_up(api, action, "unknown", _BROKER_GONE)


async def _give_up(
    api: Api, action: ActionRow, status: Literal["failed", "unknown"], why: str
) -> None:
    outcome = Outcome(
        action_id=action.id, project_id=action.project_id, status=status, result={"error": why}
    )
    with contextlib.suppress(Refusal):
        await record_outcome(api, outcome)
