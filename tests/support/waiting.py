"""Waits for a fact, never for the clock."""

import asyncio
import inspect
import os
import time

DEADLINE_S = float(os.environ.get("CREWDOCK_TEST_DEADLINE_SECONDS", 90))


async def eventually(probe, what="it", deadline_s=DEADLINE_S):
    """Calls `probe`, plain or async, until it gives something true, and returns that."""
    deadline, pause_s = time.monotonic() + deadline_s, 0.02
    while True:
        found = probe()
        if found := await found if inspect.isawaitable(found) else found:
            return found
        assert time.monotonic() < deadline, f"Waited {deadline_s} s for {what}."
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 1.3, 0.25)


def until(probe, what="it"):
    """`eventually`, for code that blocks."""
    deadline = time.monotonic() + DEADLINE_S
    while not (found := probe()):
        assert time.monotonic() < deadline, f"Waited {DEADLINE_S} s for {what}."
        time.sleep(0.05)
    return found
