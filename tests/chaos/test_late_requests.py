"""A paused api wakes to requests that another has long answered. The test is their engine."""

import pytest

from crewdock_contracts import subjects, turns
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import AgentResponse, Entry
from crewdock_runtime.bus import Bus
from tests.support.crew import ok

NEED = {"title": "A need", "markdown": "Words."}


async def test_late_copies_of_an_engines_requests_change_nothing(private_crew):
    crew = await private_crew(engine=0, relay=0, broker=0, CREWDOCK_LEASE_SECONDS=600)
    session = await crew.session()
    claim = turns.ClaimTurn(
        turn_id=ok(await session.send("creative"))["id"], engine="test", claim_id="once"
    )
    said = Entry.of(AgentResponse(text="Once."), Actor(kind="agent", id="creative"), "creative")

    async with Bus(crew.stack.nats_url("engine"), "engine") as bus:
        lease = (await bus.insist(subjects.CLAIM_TURN, claim)).turn.lease
        write = turns.Write(lease=lease, number=2, entries=[said])
        await bus.insist(subjects.WRITE, write)

        await bus.insist(subjects.CLAIM_TURN, claim)
        await bus.insist(subjects.WRITE, write)
        overtaken = turns.RecordArtifact(
            lease=lease, number=1, entries=[], call_id="call", kind="need", content=NEED
        )
        with pytest.raises(Refusal, match="late copy"):
            await bus.insist(subjects.RECORD_ARTIFACT, overtaken)

    assert len(await session.events("agent.response")) == 1
    assert await session.events("artifact.need") == []
