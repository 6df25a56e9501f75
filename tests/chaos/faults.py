"""Which faults a seed stands for, and how each is made and healed."""

import asyncio
import contextlib
import math
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass

import stamina
from docker.errors import APIError

from tests.chaos.cluster import links, processes
from tests.support.server import ServerDidNotStart

ROUND_FAULTS = 6
BRIEF_S = (0.2, 3)
LONG_S = (9, 14)
"""Longer than a lease, and mostly longer than a request's timeout."""
GAP_S = (0, 0.8)

_SIGNALS = ("kill", "terminate", "pause")
_SILENT = ("pause", "partition", "sever", "fill")
"""These show only if they last, so more of them are long."""


@dataclass(frozen=True)
class Fault:
    target: str
    way: str
    lasts_s: float = 0
    after_s: float = 0
    """The least time between the start of the fault before and this one's."""

    @property
    def kind(self):
        return f"{re.sub(r'-[0-9]', '', self.target)}: {self.way}"


def ways_in(layout):
    """By target."""
    fill = ("fill",) if layout.as_root else ()
    ways = {
        **dict.fromkeys(processes(layout), _SIGNALS),
        **dict.fromkeys(links(layout), ("partition", "sever")),
        "nats": (*_SIGNALS, "wipe", *fill),
        layout.database: (*_SIGNALS, *fill) if layout.database == "postgres" else fill,
        "broker's disk": fill,
        "docker": ("kill", "terminate") if layout.as_root else (),
        "runner": _SIGNALS if layout.runner else (),
        "forge": ("down", "cut before", "cut after", "cut 502") if layout.forge else (),
    }
    return {target: each for target, each in ways.items() if each}


def draw(seed, count, layout, long_share=0.25):
    """Kinds are dealt like cards, so each comes up as often as any other.

    The seed fixes the faults and their order. What each one interrupts is up to the machine.
    """
    dice, kinds, deck, faults = random.Random(seed), defaultdict(list), [], []
    for target, ways in ways_in(layout).items():
        for way in ways:
            kinds[Fault(target, way).kind].append((target, way))
    while len(faults) < count:
        deck = deck or [dice.choice(kinds[kind]) for kind in dice.sample([*kinds], len(kinds))]
        # One that was just struck is still away, and the next fault would have to wait for it.
        recent = {fault.target for fault in faults[-ROUND_FAULTS:]}
        deck.remove(card := next((card for card in deck if card[0] not in recent), deck[0]))
        # Long ones come together, since a round costs as much time as its longest.
        if len(faults) % ROUND_FAULTS == 0:
            is_long_round = dice.random() < long_share
        is_long = is_long_round and (card[1] in _SILENT or dice.random() < 0.5)
        lasts_s = dice.uniform(*(LONG_S if is_long else BRIEF_S))
        faults.append(Fault(*card, round(lasts_s, 1), round(dice.uniform(*GAP_S), 1)))
    return faults


async def inflict(cluster, faults, until_moving, tell=lambda line: None, within_s=math.inf):
    """Faults overlap, though never on one target. Gives those that began in time, all healed.

    Each round awaits `until_moving()`: a fault proves little if the work is at a standstill.
    """
    deadline, begun, busy = time.monotonic() + within_s, [], defaultdict(asyncio.Lock)

    async def one(fault):
        try:
            async with _suffering(cluster, fault):
                await asyncio.sleep(fault.lasts_s)
        finally:
            busy[fault.target].release()

    async with asyncio.TaskGroup() as under_way:
        for number, fault in enumerate(faults, 1):
            if len(begun) % ROUND_FAULTS == 0:
                await until_moving()
            await asyncio.sleep(fault.after_s)
            await busy[fault.target].acquire()
            if time.monotonic() > deadline:
                break
            begun.append(fault)
            tell(f"fault {number}/{len(faults)}: {fault.way} {fault.target}, {fault.lasts_s} s")
            under_way.create_task(one(fault))
    return begun


def _suffering(cluster, fault):
    target = cluster.targets[fault.target]
    match fault.target, fault.way.split():
        case "nats" | "postgres", ["fill"]:
            return _server_full(target)
        case _, ["fill"]:
            return _full(target)
        case _, ["partition" | "sever" | "down" | "cut" as way, *how]:
            return getattr(target, way)(*how)
        case "nats" | "postgres" | "docker", _:
            return _server_down(target, fault.way)
    return _process_down(target, fault.way)


@contextlib.asynccontextmanager
async def _process_down(process, way):
    assert process.alive, (
        f"{process.service} exited by itself, with {process.popen.returncode}:\n"
        f"{process.log()[-4000:]}"
    )
    if way == "pause":
        process.pause()
        yield
        process.resume()
    else:
        await getattr(process, way)()
        yield
        await process.start()


@contextlib.asynccontextmanager
async def _server_down(server, way):
    harm, heal = {
        "kill": (server.kill, server.start),
        "terminate": (server.stop, server.start),
        "pause": (lambda: _freeze(server), lambda: server.unpause()),
        "wipe": (server.kill, lambda: server.restart(keep_storage=False)),
    }[way]
    await asyncio.to_thread(harm)
    try:
        yield
    finally:
        await asyncio.to_thread(heal)


@contextlib.asynccontextmanager
async def _full(disk):
    async def keep_full():
        while True:
            await asyncio.sleep(0.05)
            disk.fill()

    await asyncio.to_thread(disk.fill)
    keeping = asyncio.create_task(keep_full())
    try:
        yield
    finally:
        keeping.cancel()
        disk.free()


@contextlib.asynccontextmanager
async def _server_full(server):
    async with _full(server.disk):
        yield
    await asyncio.to_thread(_supervise, server)


@stamina.retry(on=ServerDidNotStart, attempts=3, timeout=None)
def _supervise(server):
    """Postgres exits if it cannot write its log. Starting a server that runs changes nothing."""
    server.start()


@stamina.retry(on=APIError, attempts=10, timeout=None, wait_max=1)
def _freeze(server):
    """On a busy machine the kernel may not freeze every process in time, and Docker gives up."""
    server.pause()
