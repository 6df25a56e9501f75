"""What model calls have cost."""

import sqlalchemy as sa

from crewdock_api.record.spending import COST, PROJECT_LEFT, SESSION_LEFT, SUMS
from crewdock_api.record.tables import ProjectRow, SessionRow, SpendRow
from crewdock_api.record.transaction import Reader
from crewdock_contracts.resources import Spend


async def cost_usd(reader: Reader, session_id: str, thread: str | None = None) -> float:
    query = sa.select(COST).where(SpendRow.session_id == session_id)
    return await reader.first(query.where(SpendRow.thread == thread) if thread else query) or 0.0


async def by_agent(reader: Reader, project_id: str) -> list[Spend]:
    sums = [sa.func.sum(getattr(SpendRow, name)).label(name) for name in SUMS]
    query = sa.select(SpendRow.agent, *sums).where(SpendRow.project_id == project_id)
    found = await reader.sql.execute(query.group_by(SpendRow.agent).order_by(SpendRow.agent))
    return [Spend(**row) for row in found.mappings()]


async def spent_budget(reader: Reader, session_id: str) -> str | None:
    """Names the budget that refuses the session's next model call, if one does."""
    budgets = sa.select(ProjectRow.budget_usd, PROJECT_LEFT, SessionRow.budget_usd, SESSION_LEFT)
    query = budgets.join_from(ProjectRow, SessionRow).where(SessionRow.id == session_id)
    project, project_left, own, own_left = (await reader.sql.execute(query)).one()
    if project_left is not None and project_left <= 0:
        return (
            f"The project's budget is spent: ${project:g} is the total for all of its sessions. "
            "Raise it, and the work goes on. To limit one session instead, give that a budget "
            "of its own."
        )
    if own_left is not None and own_left <= 0:
        return f"The session's budget is spent: it is ${own:g}. Raise it, and the work goes on."
    return None
