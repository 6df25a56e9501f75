"""Decides which tasks of a session go on. Safe to call at any time, any number of times."""

from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.containers import network
from crewdock_api.containers.consumers import Consumer
from crewdock_api.containers.state import container_of
from crewdock_api.delivery import pull_requests, steps, tasks
from crewdock_api.record.tables import ContainerRow, PlanRow, SessionRow, TaskRow, TaskStep
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions.service import open_sessions
from crewdock_contracts.base import Actor
from crewdock_contracts.events import BlockedByContainer, BlockedByNetwork

_NO_CONTAINER = BlockedByContainer(message="Waits for the container to run.")
_NO_NETWORK = BlockedByNetwork(message="Waits for the decision on the container's network.")


async def advance(tx: Tx, session_id: str) -> int:
    """Returns how many steps it started."""
    session, plan = await tx.get(SessionRow, session_id), await tx.find(PlanRow, session_id)
    if plan is None or session.status != "open":
        return 0
    all_tasks, started = await tasks.of_session(tx, session_id), 0
    for task in all_tasks:
        if _is_due(tx, plan, task, all_tasks) and not await _has_to_wait(tx, session, task):
            tasks.go_to(tx, task, _next_step(plan, task))
            await steps.start(tx, session, plan, task)
            started += 1
    finished = all(task.status in tasks.FINISHED for task in all_tasks)
    if finished and not plan.delivered and await pull_requests.has_work_to_deliver(tx, plan):
        plan.delivered = True
        await pull_requests.deliver(tx, session, plan)
    return started


def _is_due(tx: Tx, plan: PlanRow, task: TaskRow, all_tasks: Sequence[TaskRow]) -> bool:
    active = [other for other in all_tasks if other.status in tasks.ACTIVE]
    if task.step == "line" and any(other.step in tasks.MERGING for other in active):
        return False
    if task.status != "queued":
        return task in active and task.under_way is None
    unmerged = [t for t in all_tasks if t.id in task.depends_on and t.status != "merged"]
    if cancelled := [other.title for other in unmerged if other.status == "cancelled"]:
        tasks.block(
            tx, task, f"It depends on a cancelled task: {cancelled[0]}. Retry to go without."
        )
    elif unmerged:
        tasks.show(tx, task, "queued", f"Waits for: {', '.join(t.title for t in unmerged)}")
    return not unmerged and len(active) < plan.agents and all(t.agent != task.agent for t in active)


def _next_step(plan: PlanRow, task: TaskRow) -> TaskStep:
    if task.step != "line":
        return task.step
    return "regate" if task.base == plan.head else "sync"


async def _has_to_wait(tx: Tx, session: SessionRow, task: TaskRow) -> bool:
    if task.status != "queued" and task.step not in (*steps.NEED_THE_CONTAINER, "line"):
        return False
    container = await container_of(tx)
    obstacle: BlockedByContainer | BlockedByNetwork
    if container.status != "running" or container.action_id:
        obstacle = _NO_CONTAINER
    elif task.status == "queued" and await network.is_outstanding(tx, session):
        obstacle = _NO_NETWORK
    else:
        return False
    if tasks.show(tx, task, task.status, obstacle.message):
        tx.log(session.id, obstacle, Actor(kind="agent", id=task.agent), task.thread)
    return True


async def advance_project(tx: Tx) -> int:
    return sum([await advance(tx, session.id) for session in await open_sessions(tx)])


_WAITING = sa.select(TaskRow.project_id).filter_by(detail=_NO_CONTAINER.message)
WAKE = Consumer("dev-wake", advance_project, ContainerRow.project_id.in_(_WAITING))
