"""A shutdown waits for its background work, so that work must not outlive a cancellation."""

import asyncio
import contextlib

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
