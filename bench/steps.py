"""Steps, against LangGraph. The two sides take turns, so that drift falls on both."""

from statistics import median

from bench.rig import turns
from bench.table import Row
from bench.workload import ANSWER, STEPS

AT_ONCE = 50


async def _conversations(rig, project, count):
    """Each has had one exchange, so that setting a session up is not counted as steps."""
    sessions = [await project.session() for _ in range(count)]
    threads = [session.id for session in sessions]
    await turns(*sessions, text=ANSWER)
    await rig.peer_turns(*threads, text=ANSWER)
    return sessions


async def _both(rig, *sessions):
    return await turns(*sessions), await rig.peer_turns(*(session.id for session in sessions))


def _per_step(measure, pairs, target):
    ours, theirs = (1000 * median(times) / STEPS for times in zip(*pairs, strict=True))
    return Row(measure, ours, theirs, "ms", "LangGraph", target)


async def _short_turns(rig):
    sessions = await _conversations(rig, await rig.project(), 25 if rig.quick else 65)
    return [await _both(rig, sessions[n]) async for n in rig.rounds(len(sessions))][5:]


async def short(rig):
    yield _per_step("A step, in a turn of 14", await _short_turns(rig), 0.8)


async def sqlite(rig):
    async with rig.on_sqlite() as other:
        yield _per_step("A step on SQLite, with a real tool", await _short_turns(other), 1.2)


async def long(rig):
    sessions = await _conversations(rig, await rig.project(), 5)
    async for _ in rig.rounds(10):
        await _both(rig, *sessions)
    pairs = [await _both(rig, sessions[n]) async for n in rig.rounds(len(sessions))]
    yield _per_step("A step, after 140 steps of history", pairs, 0.45)


async def many(rig):
    project = await rig.project()
    pairs = [
        await _both(rig, *await _conversations(rig, project, AT_ONCE))
        async for _ in rig.rounds(5, quick=2)
    ]
    ours, theirs = (AT_ONCE * STEPS / median(times) for times in zip(*pairs, strict=True))
    yield Row("Steps a second, 50 turns at once", ours, theirs, "/s", "LangGraph", 2.5, True)
