"""`python -m bench [MEASURE...]` prints a Markdown table."""

import os
import platform
import sys

import uvloop

from bench import deadlines, load, sandbox, steps
from bench.rig import rig
from bench.table import HEADING

MEASURES = {
    measure.__name__: measure
    for measure in (
        load.idle,
        steps.short,
        steps.long,
        steps.many,
        sandbox.start,
        sandbox.command,
        load.log,
        load.flat,
        load.waiting,
        deadlines.stop,
        deadlines.takeover,
    )
}


async def measure(names):
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}\n")
    async with rig() as running:
        print(HEADING)
        for name in names:
            async for row in MEASURES[name](running):
                print(row, flush=True)
        assert not running.stack.errors(), running.stack.errors()


if unknown := set(sys.argv[1:]) - MEASURES.keys():
    sys.exit(f"Unknown measures: {', '.join(unknown)}. Choose from: {', '.join(MEASURES)}.")
uvloop.run(measure(sys.argv[1:] or MEASURES))
