"""What model calls have cost, and what is left of a budget."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from crewdock_api.record.tables import ProjectRow, SpendRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_contracts.events import Entry, ModelReplied
from crewdock_contracts.resources import Spend

_SUMS = [name for name in Spend.model_fields if name != "agent"]
_COST = sa.func.coalesce(sa.func.sum(SpendRow.cost_usd), 0.0)

BUDGET_LEFT = sa.case(
    (
        ProjectRow.budget_usd.is_not(None),
        ProjectRow.budget_usd
        - sa.select(_COST).where(SpendRow.project_id == ProjectRow.id).scalar_subquery(),
    )
)
"""A column of a query on projects. Null without a budget."""


def adding(source: str) -> str:
    """SQL that adds the parameters from `sums_of` to the row that `source` names."""
    return (
        f"INSERT INTO spend (session_id, thread, project_id, agent, {', '.join(_SUMS)})"
        f" SELECT session_id, thread, project_id, agent, :{', :'.join(_SUMS)} {source}"
        " ON CONFLICT (session_id, thread) DO UPDATE SET "
        + ", ".join(f"{name} = spend.{name} + excluded.{name}" for name in _SUMS)
    )


_ADD = sa.text(
    adding(
        "FROM (SELECT id AS session_id, project_id, CAST(:thread AS text) AS thread,"
        " CAST(:agent AS text) AS agent FROM sessions WHERE id = :session_id) AS source WHERE true"
    )
)


def sums_of(entries: Iterable[Entry]) -> dict[str, float]:
    calls = [entry.payload for entry in entries if entry.type == ModelReplied.TYPE]
    return {
        "calls": len(calls),
        "unpriced_calls": sum(call.get("cost_usd") is None for call in calls),
        "input_tokens": sum(call["input_tokens"] for call in calls),
        "output_tokens": sum(call["output_tokens"] for call in calls),
        "cost_usd": sum((call.get("cost_usd") or 0 for call in calls), 0.0),
    }


async def count(tx: Tx, session_id: str, entries: Sequence[Entry]) -> float:
    """Adds the model calls among the entries, and returns what they cost."""
    for entry in entries:
        if entry.type == ModelReplied.TYPE:
            source = {"session_id": session_id, "thread": entry.thread, "agent": entry.actor.id}
            await tx.sql.execute(_ADD, source | sums_of([entry]))
    return sums_of(entries)["cost_usd"]


async def cost_usd(reader: Reader, session_id: str, thread: str | None = None) -> float:
    query = sa.select(_COST).where(SpendRow.session_id == session_id)
    return await reader.first(query.where(SpendRow.thread == thread) if thread else query) or 0.0


async def by_agent(reader: Reader, project_id: str) -> list[Spend]:
    sums = [sa.func.sum(getattr(SpendRow, name)).label(name) for name in _SUMS]
    query = sa.select(SpendRow.agent, *sums).where(SpendRow.project_id == project_id)
    found = await reader.sql.execute(query.group_by(SpendRow.agent).order_by(SpendRow.agent))
    return [Spend(**row) for row in found.mappings()]
