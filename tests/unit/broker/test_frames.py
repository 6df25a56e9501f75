import asyncio

import pytest

from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.queries import About, Observed
from crewdock_contracts.subjects import OBSERVE, PURGE
from crewdock_runtime.frames import FrameLink

MISSING = Observed(project_id="p", state="missing")


async def connect(one, other):
    """Returns what drops the connection."""

    async def drain(queue):
        while True:
            yield await queue.get()

    there, back = asyncio.Queue(), asyncio.Queue()
    ends = asyncio.gather(one.carry(there.put, drain(back)), other.carry(back.put, drain(there)))
    await asyncio.sleep(0)
    return ends.cancel


async def test_replies_and_refusals_cross_a_connection(site):
    api, runner = FrameLink(), FrameLink()
    await runner.serve(OBSERVE, lambda about: asyncio.sleep(0, MISSING))
    drop = await connect(api, runner)

    assert await api.ask(OBSERVE, About(site=site)) == MISSING
    with pytest.raises(Refusal, match="not served here"):
        await api.ask(PURGE, About(site=site))
    drop()


async def test_a_dropped_connection_fails_its_requests_and_the_next_one_works(site):
    api, runner, asked, release = FrameLink(), FrameLink(), asyncio.Event(), asyncio.Event()

    async def observe(about):
        asked.set()
        await release.wait()
        return MISSING

    await runner.serve(OBSERVE, observe)
    drop = await connect(api, runner)
    asking = asyncio.create_task(api.ask(OBSERVE, About(site=site)))
    await asked.wait()

    drop()

    with pytest.raises(Unavailable, match="is down"):
        await asking
    insisting = asyncio.create_task(api.insist(OBSERVE, About(site=site)))
    release.set()
    drop = await connect(api, runner)
    assert await insisting == MISSING
    drop()
