"""A shutdown waits for its background work, so that work must not outlive a cancellation."""

import asyncio
import contextlib

import httpx

from crewdock_api.http.problems import answering_at_shutdown
from crewdock_runtime.tasks import Tasks


async def test_repeated_work_ends_even_if_it_swallows_the_cancellation():
    tasks, runs, begun = Tasks(), [], asyncio.Event()

    async def deaf_the_first_time():
        runs.append("run")
        begun.set()
        if len(runs) > 1:
            raise asyncio.CancelledError
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    tasks.every(0, deaf_the_first_time)
    await begun.wait()
    await tasks.close()

    assert runs == ["run"]


async def test_a_request_that_a_shutdown_cuts_off_is_answered_503():
    async def cut_off(*_):
        raise asyncio.CancelledError

    transport = httpx.ASGITransport(answering_at_shutdown(cut_off))
    async with httpx.AsyncClient(transport=transport) as client:
        response = await client.get("http://127.0.0.1/v1/status")

    assert (response.status_code, response.json()["code"]) == (503, "unavailable")
