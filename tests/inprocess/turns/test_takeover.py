"""Whose turn is taken before its lease has run out. The model is scripted."""

import asyncio

import pytest
import sqlalchemy as sa

from crewdock_api.record.columns import now
from crewdock_api.record.tables import TurnRow
from crewdock_contracts.subjects import CHECK_ENGINE, PRESENCE
from tests.support.crew import ok
from tests.support.waiting import eventually


@pytest.mark.slow
async def test_a_silent_engine_keeps_its_turn_until_its_connection_is_gone(private_crew):
    crew = await private_crew(CREWDOCK_LEASE_SECONDS=3)
    api, exchange, checks = crew.stack.api.inside, crew.stack.exchange, []
    held, session = crew.model.hold("architect"), await crew.session()
    ok(await session.send("architect"))
    await held.reached.wait()

    async def unheard(presence, handler):
        return None if presence.service == "engine" else await handler(presence)

    async def unanswered(check, handler):
        checks.append(check)
        await asyncio.sleep(2 * CHECK_ENGINE.timeout_s)

    with exchange.intercepting(PRESENCE, unheard), exchange.intercepting(CHECK_ENGINE, unanswered):
        await eventually(lambda: len(checks) >= 4, "the api to ask again and again")
    assert await session.events("agent.error") == []

    await crew.stack.engine.kill()
    async with api.transaction() as tx:
        await tx.sql.execute(sa.update(TurnRow).values(deadline=now().replace(year=9000, day=1)))

    await session.until("agent.error", reason="turn_interrupted")
