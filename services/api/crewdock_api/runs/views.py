"""A session as clients see it."""

from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.projects import spend
from crewdock_api.record.tables import AgentRow, EventRow, InputRow, SessionRow, TurnRow
from crewdock_api.record.transaction import Reader, view
from crewdock_api.runs import reading
from crewdock_api.runs.rules.progress import progress_of
from crewdock_api.runs.rules.standing import Standing
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentState
from crewdock_contracts.flow import Flow
from crewdock_contracts.resources import QueuedInput, Session, SessionAgent, SessionDetail


async def summaries(reader: Reader, flow: Flow, rows: Sequence[SessionRow]) -> list[Session]:
    found = await reading.standings(reader, flow, [row.id for row in rows])
    return [await _summary(reader, flow, row, found[row.id]) for row in rows if row.id in found]


async def _summary(reader: Reader, flow: Flow, row: SessionRow, now: Standing) -> Session:
    others: list[Standing] = []
    if now.wanted_lead:
        in_project = await reading.of_project(reader, flow, row.project_id)
        now, others = in_project.pop(row.id, now), [*in_project.values()]
    return view(
        Session,
        row,
        last_seq=now.last_seq,
        base=now.base,
        commit=None if now.result == "no_change" else now.head,
        pull_request_id=now.code.id if now.code else None,
        progress=progress_of(flow, now, others),
    )


async def detail(reader: Reader, flow: Flow, session: SessionRow) -> SessionDetail:
    """Its state is at least as new as `last_seq`, so the log from there on misses nothing."""
    now = (await reading.standings(reader, flow, [session.id])).get(session.id)
    if now is None:
        raise Refusal("not_found", "There is no such session.")
    known = await _summary(reader, flow, session, now)
    active = await reader.all(
        sa.select(AgentRow).filter_by(session_id=session.id).order_by(AgentRow.activated_at)
    )
    turns = {
        t.agent: t for t in await reader.all(sa.select(TurnRow).filter_by(session_id=session.id))
    }
    inputs = await reader.all(
        sa.select(InputRow).filter_by(session_id=session.id).order_by(InputRow.position)
    )
    agents = [
        SessionAgent(
            agent=row.agent,
            status=_status(turns.get(row.agent)),
            queued=[view(QueuedInput, waiting) for waiting in inputs if waiting.agent == row.agent],
            failure=None if row.agent in turns else row.failure,
        )
        for row in active
    ]
    return SessionDetail(
        **dict(known),
        agents=agents,
        recipient=next((a.agent for a in reversed(active) if a.agent in flow.conversational), None),
        busy=now.busy,
        trial=session.trial,
        cost_usd=await spend.cost_usd(reader, session.id),
        took_part=await _took_part(reader, flow, session.id),
    )


async def _took_part(reader: Reader, flow: Flow, session_id: str) -> list[str]:
    threads = sa.select(EventRow.thread).filter_by(session_id=session_id).distinct()
    found = await reader.all(threads.where(EventRow.thread.in_(flow.conversational)))
    return [agent for agent in flow.conversational if agent in found]


def _status(turn: TurnRow | None) -> AgentState:
    if turn is None:
        return "idle"
    if turn.awaits_answer:
        return "awaiting_answer"
    return "awaiting_approval" if turn.state == "suspended" else "working"
