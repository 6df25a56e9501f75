"""`python -m bench [--against CHECKOUT] [--quick] [MEASURE...]` prints a Markdown table."""

import argparse
import asyncio
import os
import platform
from pathlib import Path

import uvloop

from bench import bulk, bus, deadlines, jobs, load, sandbox, steps, table
from bench.rig import python_of, rigs

MEASURES = {
    measure.__name__: measure
    for measure in (
        load.idle,
        steps.short,
        steps.long,
        steps.sqlite,
        steps.many,
        sandbox.start,
        sandbox.command,
        jobs.job,
        jobs.large,
        load.log,
        load.flat,
        load.waiting,
        deadlines.stop,
        deadlines.takeover,
        bulk.clone,
        bulk.large_calls,
        bus.bus,
    )
}
SLOW = {"flat", "takeover", "large"}
OF_NO_CHECKOUT = {"bus"}


async def rows_of(measure, rig):
    async with rig.floor:
        return [row async for row in measure(rig)]


async def report(names, against, quick):
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}\n")
    async with rigs(against, quick) as sides:
        print(table.COMPARISON_HEADING if against else table.HEADING)
        for name in names:
            results = await asyncio.gather(*(rows_of(MEASURES[name], rig) for rig in sides))
            for rows in zip(*results, strict=True):
                print(table.compared(*rows) if against else rows[0], flush=True)
        for rig in sides:
            assert not rig.stack.errors(), rig.stack.errors()


def main():
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("measures", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="one with its own .venv")
    parser.add_argument("--quick", action="store_true", help="fewer samples, and no slow measure")
    asked = parser.parse_args()
    if unknown := set(asked.measures) - MEASURES.keys():
        parser.error(f"unknown measures: {', '.join(unknown)}. Choose from: {', '.join(MEASURES)}.")
    if asked.against and not python_of(asked.against).exists():
        parser.error(f"{python_of(asked.against)} is missing. Run `make .venv/.runtime` there.")
    left_out = (SLOW if asked.quick else set()) | (OF_NO_CHECKOUT if asked.against else set())
    names = asked.measures or [name for name in MEASURES if name not in left_out]
    uvloop.run(report(names, asked.against and asked.against.resolve(), asked.quick))


main()
