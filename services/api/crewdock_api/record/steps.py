"""An engine's step without the ORM: one statement on Postgres, in place of six round trips.

It is the most frequent write by far, and the only use case that is written in SQL.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from crewdock_api.record import spending
from crewdock_api.record.appending import Entries, append, appending, arrays_of
from crewdock_api.record.database import Database
from crewdock_api.record.spending import SUMS, sums_of
from crewdock_api.record.tables import ProjectRow, SessionRow
from crewdock_contracts.turns import Write

_ADVANCE = """
    UPDATE turns SET writes = :number, deaths = CASE WHEN :progress THEN 0 ELSE deaths END
    WHERE id = :turn AND fence = :fence AND state = 'running' AND writes < :number
        AND agent = :agent AND thread = :thread
        AND NOT (:unless_told AND EXISTS (
            SELECT 1 FROM inputs
            WHERE inputs.session_id = turns.session_id AND inputs.task_id = turns.task_id
        ))
    RETURNING project_id, session_id, agent, thread
"""
_ADVANCE_ALONE = sa.text(_ADVANCE)
_BUDGETS = (
    sa.select(spending.PROJECT_LEFT, spending.SESSION_LEFT)
    .join_from(ProjectRow, SessionRow)
    .where(SessionRow.id == sa.bindparam("session"))
)
_STORE_STEP = sa.text(
    f"""
    WITH turn AS ({_ADVANCE}), {appending("(SELECT session_id FROM turn)")},
    spent AS (
        INSERT INTO spend (session_id, thread, project_id, agent, {", ".join(SUMS)})
        SELECT session_id, thread, project_id, agent, :{", :".join(SUMS)}
        FROM turn WHERE (:calls)::bigint > 0
        ON CONFLICT (session_id, thread) DO UPDATE
        SET {", ".join(f"{name} = spend.{name} + excluded.{name}" for name in SUMS)}
    )
    SELECT log.session_id, last_seq, least(
        CASE WHEN projects.budget_usd IS NOT NULL THEN projects.budget_usd - (
            SELECT coalesce(sum(cost_usd), 0) FROM spend WHERE project_id = projects.id
        ) END,
        CASE WHEN sessions.budget_usd IS NOT NULL THEN sessions.budget_usd - (
            SELECT coalesce(sum(cost_usd), 0) FROM spend WHERE session_id = sessions.id
        ) END
    ) - :cost_usd
    FROM turn JOIN projects ON projects.id = turn.project_id
    JOIN sessions ON sessions.id = turn.session_id, log
    """
)


@dataclass(frozen=True)
class Stored:
    session_id: str
    last_seq: int
    budget_left_usd: float | None


async def store_step(
    database: Database,
    write: Write,
    agent: str,
    thread: str | None,
    *,
    is_progress: bool,
    unless_told: bool,
) -> Stored | None:
    """Stores nothing unless the write is new, and the lease is that agent's in that thread.

    With `unless_told`, nor does it while something waits for the turn's task.
    """
    entries, sums = [(each, write.lease.turn_id) for each in write.entries], sums_of(write.entries)
    values = {
        "turn": write.lease.turn_id,
        "fence": write.lease.fence,
        "number": write.number,
        "progress": is_progress,
        "unless_told": unless_told,
        "agent": agent,
        "thread": thread,
    }
    if database.is_sqlite:
        return await database.run_on_sqlite(partial(_one_by_one, values, entries, sums))
    rows = await database.run(_STORE_STEP, {**values, **arrays_of(entries), **sums})
    return Stored(*rows[0]) if rows else None


def _one_by_one(
    values: dict[str, Any], entries: Entries, sums: dict[str, float], connection: sa.Connection
) -> Stored | None:
    if (turn := connection.execute(_ADVANCE_ALONE, values).one_or_none()) is None:
        return None
    last_seq = append(connection, turn.session_id, entries)
    if sums["calls"]:
        connection.execute(spending.ADD["sqlite"], {**turn._asdict(), **sums})
    left = connection.execute(_BUDGETS, {"session": turn.session_id}).one()
    return Stored(turn.session_id, last_seq, spending.least(*left))
