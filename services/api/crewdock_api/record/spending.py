"""The running sums of model calls, and what they leave of a budget."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from crewdock_api.record.tables import ProjectRow, SessionRow, SpendRow, Table, TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.events import Entry, ModelReplied
from crewdock_contracts.resources import Spend

SUMS = [name for name in Spend.model_fields if name != "agent"]
COST = sa.func.coalesce(sa.func.sum(SpendRow.cost_usd), 0.0)


def _left(table: type[ProjectRow | SessionRow], spender: Any) -> sa.ColumnElement[float]:
    spent = sa.select(COST).where(spender == table.id).correlate(table).scalar_subquery()
    return sa.case((table.budget_usd.is_not(None), table.budget_usd - spent))


PROJECT_LEFT = _left(ProjectRow, SpendRow.project_id)
SESSION_LEFT = _left(SessionRow, SpendRow.session_id)
"""Columns of a query on that table. Null without a budget."""

_spend = Table.metadata.tables[SpendRow.__tablename__]


def _adding(insert: Any) -> Any:
    added = {name: _spend.c[name] + insert.excluded[name] for name in SUMS}
    return insert.on_conflict_do_update(index_elements=_spend.primary_key, set_=added)


ADD = {"sqlite": _adding(sqlite.insert(_spend)), "postgresql": _adding(postgresql.insert(_spend))}


def least(*left: float | None) -> float | None:
    return min((each for each in left if each is not None), default=None)


def sums_of(entries: Iterable[Entry]) -> dict[str, float]:
    calls = [entry.payload for entry in entries if entry.type == ModelReplied.TYPE]
    return {
        "calls": len(calls),
        "unpriced_calls": sum(call.get("cost_usd") is None for call in calls),
        "input_tokens": sum(call["input_tokens"] for call in calls),
        "output_tokens": sum(call["output_tokens"] for call in calls),
        "cost_usd": sum((call.get("cost_usd") or 0 for call in calls), 0.0),
    }


async def count(tx: Tx, turn: TurnRow, entries: Sequence[Entry]) -> float:
    """Adds the model calls among the entries, and returns what they cost."""
    where = {"session_id": turn.session_id, "project_id": turn.project_id}
    for entry in entries:
        if entry.type == ModelReplied.TYPE:
            row = {**where, "thread": entry.thread, "agent": entry.actor.id, **sums_of([entry])}
            await tx.sql.execute(ADD[tx.sql.get_bind().dialect.name], row)
    return sums_of(entries)["cost_usd"]
