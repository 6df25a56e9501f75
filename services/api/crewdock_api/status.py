"""How the installation is doing, for people and for Prometheus."""

from datetime import datetime
from typing import Any, get_args

import sqlalchemy as sa
from prometheus_client import Gauge

from crewdock_api import metrics
from crewdock_api.context import Api
from crewdock_api.identity.roles import visible_to
from crewdock_api.record.columns import Moment, now
from crewdock_api.record.states import TurnState
from crewdock_api.record.tables import (
    ActionRow,
    ContainerRow,
    NoticeRow,
    ProjectRow,
    TurnRow,
    WatchRow,
)
from crewdock_api.record.transaction import Reader, view
from crewdock_contracts.events import ContainerStatus
from crewdock_contracts.limits import PAGE_ITEMS
from crewdock_contracts.resources import LiveTurn, Outbox, Status
from crewdock_contracts.runner import runner_id
from crewdock_contracts.subjects import SERVICES
from crewdock_runtime.outbox import outbox
from crewdock_runtime.service import VERSION

_HAS_A_RUNNER = ProjectRow.mode == "runner"
_BROKER_OF_EACH_PROJECT = sa.select(ProjectRow.broker_id).where(
    ProjectRow.mode != "runner", sa.not_(ProjectRow.deleted)
)
_IS_POLLED = WatchRow.project_id.in_(
    sa.select(ProjectRow.id).where(ProjectRow.forge.is_not(None), ~ProjectRow.deleted)
)


async def status(api: Api, user_id: str) -> Status:
    """Turns and runners name their projects, so only those that the user can see are shown."""
    present = api.presences.present()
    missing = [name for name in SERVICES if name not in {p.service for p in present}]
    live = sa.select(TurnRow).where(TurnRow.project_id.in_(visible_to(user_id)))
    async with api.read() as reader:
        turns = await reader.all(live.order_by(TurnRow.created_at).limit(PAGE_ITEMS))
        runners = {*map(runner_id, await reader.all(visible_to(user_id).where(_HAS_A_RUNNER)))}
        shown = [p for p in present if p.service != "runner" or p.instance in runners]
        return Status(
            ready=not missing,
            version=VERSION,
            missing=list(missing),
            services=sorted(shown, key=lambda p: (p.service, p.instance)),
            outbox=await _outbox(reader),
            turns=[view(LiveTurn, turn) for turn in turns],
        )


async def refresh_gauges(api: Api) -> None:
    async with api.read() as reader:
        await _count_by(reader, metrics.TURNS, TurnRow.state, get_args(TurnState))
        await _count_by(reader, metrics.CONTAINERS, ContainerRow.status, get_args(ContainerStatus))
        pending, age_s = await _backlog(reader, ActionRow.created_at, ActionRow.status == "pending")
        rows = await _outbox(reader)
        brokers = await reader.all(_BROKER_OF_EACH_PROJECT)
        await _refresh_forges(reader)
        await _refresh_notices(reader)
    metrics.STRANDED.set(sum(not api.presences.is_present(each) for each in brokers if each))
    metrics.APPROVALS.set(pending)
    metrics.APPROVAL_AGE.set(age_s)
    metrics.OUTBOX.labels("waiting").set(rows.waiting)
    metrics.OUTBOX.labels("parked").set(rows.parked)
    metrics.OUTBOX_LAG.set(rows.lag_s)
    for service in SERVICES:
        present = api.presences.present(service)
        metrics.PROCESSES.labels(service).set(len(present))
        metrics.PROBLEMS.labels(service).set(sum(bool(each.problems) for each in present))


async def _refresh_forges(reader: Reader) -> None:
    polled, lag_s = await _backlog(reader, WatchRow.due_at, _IS_POLLED)
    failing, _ = await _backlog(reader, WatchRow.due_at, _IS_POLLED & WatchRow.error.is_not(None))
    metrics.FORGES.labels("answered").set(polled - failing)
    metrics.FORGES.labels("failed").set(failing)
    metrics.FORGE_LAG.set(max(lag_s, 0))


async def _refresh_notices(reader: Reader) -> None:
    for state, which in (("new", NoticeRow.attempts <= 1), ("retried", NoticeRow.attempts > 1)):
        count, _ = await _backlog(reader, NoticeRow.due_at, which)
        metrics.NOTICES_WAITING.labels(state).set(count)


async def _outbox(reader: Reader) -> Outbox:
    waiting, lag_s = await _backlog(reader, outbox.c.created_at, outbox.c.state == "waiting")
    parked, _ = await _backlog(reader, outbox.c.created_at, outbox.c.state == "parked")
    return Outbox(waiting=waiting, parked=parked, lag_s=lag_s)


async def _backlog(reader: Reader, created: Any, which: Any) -> tuple[int, float]:
    """How many rows there are, and the age of the oldest in seconds."""
    query = sa.select(sa.func.count(), sa.func.min(created, type_=Moment)).where(which)
    oldest: datetime | None
    count, oldest = (await reader.sql.execute(query)).one()
    return count, (now() - oldest).total_seconds() if oldest else 0


async def _count_by(reader: Reader, gauge: Gauge, column: Any, labels: tuple[str, ...]) -> None:
    found = await reader.sql.execute(sa.select(column, sa.func.count()).group_by(column))
    counts: dict[str, int] = dict(found.all())
    for label in labels:
        gauge.labels(label).set(counts.get(label, 0))
