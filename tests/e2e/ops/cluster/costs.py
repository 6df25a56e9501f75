"""What a pod and a command cost, on the cluster of `tools/with-cluster`. No model is involved."""

import asyncio
import contextlib
import os
import re
import statistics
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.e2e.ops.cluster.ground import cluster_ground

SANDBOXES, COMMANDS = 10, 100
PARTS = ("broker", "control plane", "node")
_CONTROL_PLANE = ("kube-apiserver", "etcd", "kube-scheduler", "kube-controller")
_IDLE_SECONDS = 20


def used():
    """Seconds of CPU and MB of memory, by part. Only the cluster's processes can be seen here."""
    cpu_s, memory_mb = Counter(), Counter()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, TypeError):
            name, fields = re.match(r"\d+ \((.*)\) (.*)", (process / "stat").read_text()).groups()
            part = "control plane" if name in _CONTROL_PLANE else "node"
            part = "broker" if int(process.name) == os.getpid() else part
            # With its ended children, so that nothing is lost when a process goes.
            cpu_s[part] += sum(map(int, fields.split()[11:15])) / os.sysconf("SC_CLK_TCK")
            rollup = (process / "smaps_rollup").read_text()
            memory_mb[part] += int(re.search(r"Pss_Anon:\s*(\d+)", rollup)[1]) / 1000
    return cpu_s, memory_mb


async def idle_rate():
    (before, _), _, (after, _) = used(), await asyncio.sleep(_IDLE_SECONDS), used()
    return {part: (after[part] - before[part]) / _IDLE_SECONDS for part in PARTS}


async def measure(what, calls, idle):
    """One after another. Says the median time, and what each has used and kept."""
    (cpu_before, memory_before), times = used(), []
    for call in calls:
        began = time.monotonic()
        await call()
        times.append(time.monotonic() - began)
    cpu, memory = used()
    cells = [
        f"{(cpu[p] - cpu_before[p] - idle[p] * sum(times)) / len(times) * 1000:.0f} ms, "
        f"{(memory[p] - memory_before[p]) / len(times):.2f} MB"
        for p in PARTS
    ]
    print(f"| {what} | {statistics.median(times):.2f} s | {' | '.join(cells)} |", flush=True)


async def main():
    ground = await cluster_ground(pytest.MonkeyPatch(), accept_open_network=True)
    async with contextlib.aclosing(ground):
        first, boxes = await ground.started(), [ground.box() for _ in range(SANDBOXES)]
        empty = await idle_rate()
        print(f"| Each | Time | {' | '.join(PARTS)} |")
        await measure("Start", [box.start for box in boxes], empty)
        full = await idle_rate()
        idle = (f"{(full[p] - empty[p]) / SANDBOXES * 1000:.1f} ms a second" for p in PARTS)
        print(f"| Idle | | {' | '.join(idle)} |")
        await measure("Command", [lambda: first.output("true")] * COMMANDS, full)
        held = [lambda: first.underway("echo up; sleep 900")] * (COMMANDS // 2)
        await measure("Command that goes on", held, full)
        await first.sandbox.remove()
        await measure("Removal", [box.sandbox.remove for box in boxes], await idle_rate())
        print(f"Load average: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    asyncio.run(main())
