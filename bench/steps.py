"""Steps, against LangGraph. The two sides take turns, so that drift falls on both."""

import secrets
from statistics import median

from bench.rig import turns
from bench.table import Row
from bench.workload import STEPS

AT_ONCE = 50


def _thread():
    return secrets.token_hex(8)


def _per_step(measure, pairs):
    ours, theirs = (1000 * median(times) / STEPS for times in zip(*pairs, strict=True))
    return Row(measure, ours, theirs, "ms", "LangGraph")


async def short(rig):
    project = await rig.project()
    pairs = [
        (await turns(await project.session()), await rig.peer_turns(_thread())) for _ in range(25)
    ]
    yield _per_step("A step, in a turn of 14", pairs[4:])


async def long(rig):
    project, pairs = await rig.project(), []
    for _ in range(5):
        session, thread = await project.session(), _thread()
        for _ in range(10):
            await turns(session)
            await rig.peer_turns(thread)
        pairs.append((await turns(session), await rig.peer_turns(thread)))
    yield _per_step("A step, after 140 steps of history", pairs)


async def many(rig):
    project, pairs = await rig.project(), []
    for _ in range(4):
        sessions = [await project.session() for _ in range(AT_ONCE)]
        pairs.append((await turns(*sessions), await rig.peer_turns(*(_thread() for _ in sessions))))
    ours, theirs = (AT_ONCE * STEPS / median(times) for times in zip(*pairs[1:], strict=True))
    yield Row("Steps a second, 50 turns at once", ours, theirs, "/s", "LangGraph", 1.5, True)
