"""What model calls have cost, and what is left of a budget."""

from collections.abc import Iterable

import sqlalchemy as sa

from crewdock_api.record.tables import ProjectRow, SpendRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_contracts.events import Entry, ModelReplied
from crewdock_contracts.resources import Spend

_SUMS = [name for name in Spend.model_fields if name != "agent"]
_ADD = sa.text(
    f"INSERT INTO spend (session_id, thread, project_id, agent, {', '.join(_SUMS)})"
    f" VALUES (:session_id, :thread, :project_id, :agent, :{', :'.join(_SUMS)})"
    " ON CONFLICT (session_id, thread) DO UPDATE SET "
    + ", ".join(f"{name} = spend.{name} + excluded.{name}" for name in _SUMS)
)
_COST = sa.func.coalesce(sa.func.sum(SpendRow.cost_usd), 0.0)

BUDGET_LEFT = sa.case(
    (
        ProjectRow.budget_usd.is_not(None),
        ProjectRow.budget_usd
        - sa.select(_COST).where(SpendRow.project_id == ProjectRow.id).scalar_subquery(),
    )
)
"""A column of a query on projects. Null without a budget."""


async def count(tx: Tx, project_id: str, session_id: str, entries: Iterable[Entry]) -> float:
    """Adds the model calls among the entries, and returns what they cost."""
    total_usd = 0.0
    for entry in entries:
        if entry.type == ModelReplied.TYPE:
            call = entry.payload
            sums = {
                "calls": 1,
                "unpriced_calls": int(call.get("cost_usd") is None),
                "input_tokens": call["input_tokens"],
                "output_tokens": call["output_tokens"],
                "cost_usd": call.get("cost_usd") or 0.0,
            }
            where = {"project_id": project_id, "session_id": session_id, "thread": entry.thread}
            await tx.sql.execute(_ADD, {**where, "agent": entry.actor.id, **sums})
            total_usd += sums["cost_usd"]
    return total_usd


async def cost_usd(reader: Reader, session_id: str, thread: str | None = None) -> float:
    query = sa.select(_COST).where(SpendRow.session_id == session_id)
    return await reader.first(query.where(SpendRow.thread == thread) if thread else query) or 0.0


async def by_agent(reader: Reader, project_id: str) -> list[Spend]:
    sums = [sa.func.sum(getattr(SpendRow, name)).label(name) for name in _SUMS]
    query = sa.select(SpendRow.agent, *sums).where(SpendRow.project_id == project_id)
    found = await reader.sql.execute(query.group_by(SpendRow.agent).order_by(SpendRow.agent))
    return [Spend(**row) for row in found.mappings()]
