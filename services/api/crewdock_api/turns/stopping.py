"""Stop. It needs no engine's help: the lease is revoked, and the api ends the turn."""

import contextlib
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.actions import dispatch
from crewdock_api.context import Api
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ActionRow, TurnRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import lifecycle
from crewdock_contracts import flow
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentError

STOPPED = AgentError(reason="stopped", message="A person stopped this turn.", origin="policy")

_WAIT_FOR_OUTPUT = timedelta(seconds=1.5)


async def stop(api: Api, project_id: str, session_id: str, agent: str) -> bool:
    name = flow.INFRA if agent == flow.INFRA_WORKFLOWS else agent
    async with api.project(project_id) as tx:
        turn = await lifecycle.live_turn(tx, session_id, name)
        if turn is None or not await halt(tx, turn, follow_up=False):
            return turn is not None
    await _finish(api, turn)
    return True


async def halt(tx: Tx, turn: TurnRow, *, follow_up: bool = True) -> bool:
    """True when the turn stays for a moment, so that its command's partial output can arrive."""
    if turn.state == "stopping":
        return True
    if not await cancel_commands(tx, turn):
        await lifecycle.end(tx, turn, STOPPED)
        return False
    lifecycle.revoke_lease(tx, turn)
    turn.state, turn.deadline = "stopping", now() + _WAIT_FOR_OUTPUT
    if follow_up:
        tx.after_commit(lambda: _finish(tx.api, turn))
    return True


async def cancel_commands(tx: Tx, turn: TurnRow) -> bool:
    running = sa.select(ActionRow).filter_by(status="executing", turn_id=turn.id, type="terminal")
    commands = await tx.all(running)
    for command in commands:
        dispatch.cancel(tx, command)
    return bool(commands)


async def _finish(api: Api, turn: TurnRow) -> None:
    """The command's outcome ends the turn. This waits for that, or ends it at the deadline."""
    with api.live.follow(turn.session_id) as follower, contextlib.suppress(Refusal):
        while (left_s := (turn.deadline - now()).total_seconds()) > 0:
            async with api.read() as reader:
                if await reader.find(TurnRow, turn.id) is None:
                    return
            await follower.wait(left_s)
        async with api.project(turn.project_id) as tx:
            if still_there := await lifecycle.locked_turn(tx, turn.id):
                await lifecycle.end(tx, still_there, STOPPED)
