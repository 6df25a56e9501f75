"""Reads where sessions stand, with the same few statements for one or for a page of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import sqlalchemy as sa

from crewdock_api.artifacts import architecture, confirming
from crewdock_api.identity.roles import role_in
from crewdock_api.record.tables import (
    ActionRow,
    AgentRow,
    ContainerRow,
    HandoffRow,
    LogRow,
    PlanRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
    TurnRow,
)
from crewdock_api.record.transaction import Reader
from crewdock_api.runs.rules.standing import Active, Offer, Pending, Request, Standing, Work
from crewdock_api.turns.stopping import STOPPED
from crewdock_contracts.flow import DEV_LEAD, INFRA, Flow
from crewdock_contracts.policy import FORGE_POSTS, meets_ask_rule, meets_ceiling

T = TypeVar("T")

_IDS: sa.BindParameter[Any] = sa.bindparam("ids", expanding=True)
# One statement, because work passes between turns and actions in a single commit.
BUSY = sa.exists().where(
    TurnRow.session_id == SessionRow.id, TurnRow.state != "suspended"
) | sa.exists().where(
    ActionRow.session_id == SessionRow.id,
    ActionRow.status == "executing",
    *(ActionRow.type != post for post in FORGE_POSTS),
)
_HEADS = (
    sa.select(SessionRow, LogRow.last_seq, BUSY, ContainerRow, PlanRow)
    .join_from(SessionRow, LogRow)
    .join(ContainerRow, ContainerRow.project_id == SessionRow.project_id)
    .outerjoin(PlanRow, PlanRow.session_id == SessionRow.id)
    .where(SessionRow.id.in_(_IDS))
    .execution_options(populate_existing=True)
)


def _columns(table: Any, names: str, order: str, **only: object) -> sa.Select[Any]:
    columns = [getattr(table, name) for name in ("session_id", *names.split())]
    query = sa.select(*columns).filter_by(**only).where(table.session_id.in_(_IDS))
    return query.order_by(getattr(table, order))


_PARTS = {
    "pending": _columns(
        ActionRow, "id task_id type summary payload decision", "created_at", status="pending"
    ),
    "handoffs": _columns(HandoffRow, "id to_agent status", "created_at"),
    "agents": _columns(AgentRow, "agent failure waits_for", "activated_at"),
    "turns": _columns(TurnRow, "agent", "agent"),
    "tasks": _columns(TaskRow, "id title status detail waits_for", "position"),
    "requests": _columns(PullRequestRow, "id kind status commit detail", "created_at"),
    "logs": _columns(LogRow, "last_seq", "last_seq"),
}


async def standings(reader: Reader, flow: Flow, ids: Sequence[str]) -> dict[str, Standing]:
    """A session whose log grew between the statements counts as busy, for that is what it is."""
    heads = (await reader.sql.execute(_HEADS, {"ids": ids})).all()
    parts: dict[str, dict[str, list[Any]]] = defaultdict(lambda: {name: [] for name in _PARTS})
    for name, query in _PARTS.items():
        for row in await reader.sql.execute(query, {"ids": ids}):
            parts[row.session_id][name].append(row)
    found = {}
    for session, last_seq, busy, container, plan in heads:
        own = parts[session.id]
        has_grown = any(log.last_seq != last_seq for log in own["logs"])
        standing = replace(
            _of_parts(flow, session, own),
            last_seq=last_seq,
            busy=bool(busy) or has_grown,
            container=container.status,
            container_failure=container.failure_reason,
            base=session.base or (plan.base if plan else None),
            head=plan.head if plan and plan.last_task_id else None,
            unchanged=bool(plan and plan.unchanged),
        )
        found[session.id] = await _with_its_choices(reader, session, standing)
    return {id: found[id] for id in ids if id in found}


async def of_project(reader: Reader, flow: Flow, project_id: str) -> dict[str, Standing]:
    """Its open sessions, oldest first."""
    query = sa.select(SessionRow.id).filter_by(project_id=project_id, status="open")
    return await standings(reader, flow, await reader.all(query.order_by(SessionRow.created_at)))


def _of_parts(flow: Flow, session: SessionRow, parts: Mapping[str, list[Any]]) -> Standing:
    finished = {task.id for task in parts["tasks"] if task.status in ("merged", "cancelled")}
    working = {turn.agent for turn in parts["turns"]}
    requests = {r.kind: Request(r.id, r.status, r.commit, r.detail) for r in parts["requests"]}
    return Standing(
        id=session.id,
        title=session.title,
        branch=session.branch,
        route=session.route,
        closed=session.status == "closed",
        unattended=session.unattended,
        confirmed=session.architecture is not None,
        pending=[
            _pending(action)
            for action in parts["pending"]
            if action.task_id not in finished and _holds_up_work(action)
        ],
        offers=[Offer(h.id, h.to_agent) for h in parts["handoffs"] if h.status == "pending"],
        reached=frozenset(h.to_agent for h in parts["handoffs"] if h.status == "accepted"),
        agents={
            row.agent: Active(
                row.agent in working, row.failure, row.waits_for, row.failure == STOPPED.message
            )
            for row in parts["agents"]
            if row.agent in flow.conversational
        },
        tasks=[Work(*task[1:]) for task in parts["tasks"]],
        code=requests.get("code"),
        infra=requests.get("infra"),
        trial=session.trial,
    )


def _holds_up_work(action: Any) -> bool:
    """Not a host that is only offered, a post, or a merge that a person has not approved."""
    is_a_persons_merge = action.type == "git_merge" and action.task_id is None
    return not (is_a_persons_merge or action.type in FORGE_POSTS or action.payload.get("optional"))


def _pending(action: Any) -> Pending:
    kind: Literal["plan", "pull_request", "other"] = "other"
    if action.type == "propose_execution_plan":
        kind = "plan"
    elif action.type == "open_pr" or action.payload.get("pull_request_id"):
        kind = "pull_request"
    reasons = action.decision.reasons
    return Pending(
        action.id, action.summary, kind, meets_ceiling(reasons) or meets_ask_rule(reasons)
    )


async def _with_its_choices(reader: Reader, session: SessionRow, now: Standing) -> Standing:
    if now.closed or (now.result and not now.unattended):
        return now
    now = replace(now, role=await role_in(reader, session.project_id, session.opened_by))
    proposal = session.proposal
    if not (proposal or now.confirmed or now.tasks or now.reached & {INFRA, DEV_LEAD}):
        proposal = await architecture.newest_in(reader, session.project_id)
    if proposal is None or proposal == session.architecture:
        return now
    vouched = await confirming.is_vouched(reader, session.project_id, proposal)
    return replace(now, confirmable=True, vouched=vouched)
