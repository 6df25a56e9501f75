"""What an engine may ask while it holds a turn."""

import contextlib
from collections.abc import AsyncIterator

import sqlalchemy as sa

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kinds, Proposal
from crewdock_api.actions.views import action_view, wait_for
from crewdock_api.artifacts import recording
from crewdock_api.context import Api
from crewdock_api.delivery import reviewing, steering, work
from crewdock_api.gateway import briefing
from crewdock_api.parsing import parse
from crewdock_api.projects import brokers, repository, spend
from crewdock_api.record import log
from crewdock_api.record.tables import ActionRow, ContainerRow, SessionRow, ToolCallRow, TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import leases, lifecycle, waiting, writes
from crewdock_contracts import queries, subjects, turns
from crewdock_contracts.actions import PAYLOADS, Action
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentError
from crewdock_contracts.flow import Flow

_AROUND_A_CALL = (
    sa.select(SessionRow, ContainerRow, ToolCallRow.action_id)
    .join_from(SessionRow, ContainerRow, ContainerRow.project_id == SessionRow.project_id)
    .outerjoin(
        ToolCallRow,
        (ToolCallRow.session_id == SessionRow.id) & (ToolCallRow.call_id == sa.bindparam("call")),
    )
    .where(SessionRow.id == sa.bindparam("session"))
)


async def _turn(api: Api, lease: turns.Lease) -> TurnRow:
    async with api.read() as reader:
        return await leases.held(reader, lease)


@contextlib.asynccontextmanager
async def _writing(api: Api, write: turns.Write) -> AsyncIterator[tuple[Tx, TurnRow]]:
    """Stores the write under the project's lock, and keeps it even if the rest is refused.

    So whatever is done inside must refuse before it changes anything.
    """
    refusal = None
    async with leases.project_of(api, write.lease) as tx:
        turn, _ = await writes.store(tx, api.flow, write)
        if write.number < turn.writes:
            # The first copy may have been refused, and the model told that nothing was done.
            raise Refusal("conflict", "This is a late copy of a request that has been answered.")
        try:
            yield tx, turn
        except Refusal as raised:
            refusal = raised
    if refusal:
        raise refusal


async def read_history(api: Api, request: turns.ReadHistory) -> turns.History:
    async with api.read() as reader:
        turn = await leases.held(reader, request.lease)
        return await log.history(reader, turn.session_id, request)


async def read_context(api: Api, request: turns.Leased) -> turns.Context:
    async with api.read() as reader:
        turn = await leases.held(reader, request.lease)
        context = await briefing.context_of(api, reader, turn)
    return context.model_copy(update={"change": await reviewing.change_for(api, turn)})


async def suspend(api: Api, request: turns.Suspend) -> turns.Suspended:
    async with _writing(api, request) as (tx, turn):
        suspended = waiting.suspend(tx, turn, await tx.get(ActionRow, request.action_id))
    return turns.Suspended(suspended=suspended)


async def release(api: Api, request: turns.Write) -> None:
    async with _writing(api, request) as (tx, turn):
        lifecycle.offer_to_engines(tx, turn)


async def end_turn(api: Api, request: turns.EndTurn) -> None:
    async with leases.project_of(api, request.lease) as tx:
        turn, _ = await writes.store(tx, api.flow, request)
        lifecycle.fence_off(turn)
        if request.error or not await steering.go_on_if_told(tx, turn):
            await lifecycle.end(tx, turn, await _named(tx, turn, request.error))


async def _named(tx: Tx, turn: TurnRow, error: AgentError | None) -> AgentError | None:
    """An engine knows only that no money is left."""
    if error and error.is_for_budget and (why := await spend.spent_budget(tx, turn.session_id)):
        return error.model_copy(update={"message": why})
    return error


async def record_artifact(api: Api, request: turns.RecordArtifact) -> turns.Artifact:
    async with _writing(api, request) as (tx, turn):
        return await recording.record(tx, api.flow, api.presences, turn, request)


async def propose(kinds: Kinds, api: Api, request: turns.Propose) -> Action:
    if request.type in repository.NEEDED_BY:
        await repository.try_to_import(api, (await _turn(api, request.lease)).project_id)
    async with _writing(api, request) as (tx, turn):
        action = await _action_of_call(tx, api.flow, kinds, turn, request)
    return await wait_for(api, action_view(action), request.wait_s, is_new=True)


async def _action_of_call(
    tx: Tx, flow: Flow, kinds: Kinds, turn: TurnRow, request: turns.Propose
) -> ActionRow:
    found = await tx.together(_AROUND_A_CALL, session=turn.session_id, call=request.call_id)
    assert found is not None
    session, _, known_action_id = found
    if known_action_id:
        return await tx.get(ActionRow, known_action_id)
    agent = flow.find(turn.agent)
    if agent is None or request.type not in agent.actions:
        raise Refusal("forbidden", f"{turn.agent} cannot propose {request.type}.")
    await work.pause_without_container(tx, turn)
    proposal = Proposal(
        session=session,
        kind=kinds[request.type],
        payload=parse(PAYLOADS[request.type], request.payload),
        by=Actor(kind="agent", id=turn.agent),
        task_id=turn.task_id,
        turn_id=turn.id,
    )
    action = await pipeline.propose(tx, proposal)
    tx.add(ToolCallRow(session_id=turn.session_id, call_id=request.call_id, action_id=action.id))
    return action


async def await_action(api: Api, request: turns.AwaitAction) -> Action:
    async with api.read() as reader:
        turn = await leases.held(reader, request.lease)
        action = await reader.get(ActionRow, request.action_id)
    if action.session_id != turn.session_id:
        raise Refusal("not_found", "There is no such action.")
    return await wait_for(api, action_view(action), request.wait_s)


async def look_around(api: Api, request: turns.LookAround) -> queries.Text:
    async with api.read() as reader:
        turn, project = await leases.held_in(reader, request.lease)
        base = None if turn.task_id else (await reader.get(SessionRow, turn.session_id)).base
    project = project if project.imported else await repository.imported(api, project.id)
    brokers.require_patiently(api.presences, project)
    site = brokers.site_of(api, project)
    look = queries.Look(site=site, query=request.query, checkout=turn.task_id, commit=base)
    return await brokers.ask(api, project, subjects.LOOK, look)


async def validate_file(api: Api, request: turns.ValidateFile) -> queries.Checks:
    async with api.read() as reader:
        _, project = await leases.held_in(reader, request.lease)
    if project.broker_id is None or brokers.absence(api.presences, project):
        async with api.project(project.id) as tx:
            await brokers.require(tx, api.presences)
        project = tx.project
    return await brokers.ask(api, project, subjects.VALIDATE, queries.Validate(file=request.file))
