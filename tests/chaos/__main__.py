"""`make chaos`: whole chains under seeded faults. The model is scripted. See docs/faults.md."""

import argparse
import asyncio
import contextlib
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import docker

from tests.chaos.chain import matching
from tests.chaos.cluster import running_cluster
from tests.chaos.faults import draw, inflict
from tests.chaos.trial import Trial


def tell(line):
    print(time.strftime("%H:%M:%S"), line, flush=True)


async def run(options, folder):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    drawn, faults, began = draw(options.seed, options.faults), [], time.monotonic()

    async def disturb(cluster):
        faults.extend(await inflict(cluster, drawn, tell, options.minutes * 60))

    with contextlib.closing(docker.from_env(timeout=120)) as client:
        async with running_cluster(folder, client) as cluster:
            trial = await Trial(cluster, tell).run(disturb(cluster), options.chains)
    print(f"\nSeed {options.seed}, {time.monotonic() - began:.0f} s, scripted model")
    for name, figure in figures(trial, faults).items():
        print(f"  {name}: {figure}")
    print(*trial.violations, f"{len(trial.violations)} violations", sep="\n")
    if faults != drawn:
        print(f"Only {len(faults)} of {len(drawn)} faults began within --minutes.")
    return trial.violations or faults != drawn


def figures(trial, faults):
    events = [event for left in trial.remains for event in left.log]
    results = Counter(event["payload"]["status"] for event in matching(events, "tool.result"))
    errors = Counter(error["event"].strip() for error in trial.cluster.stack.errors())
    return {
        "faults": f"{len(faults)} ({_listed(Counter(fault.kind for fault in faults))})",
        "chains merged": f"{sum(not c.stopped_by for c in trial.chains)} of {len(trial.chains)}",
        "events": len(events),
        "messages accepted": sum(len(chain.accepted) for chain in trial.chains),
        "commands in the ledgers": sum(len(left.ledger) for left in trial.remains),
        "tool results": _listed(results),
        "turns": len(matching(events, "turn.started")),
        "turns taken over": len(matching(events, "agent.error", reason="turn_interrupted")),
        "turns given up, for a person to restart": sum(len(c.helped) for c in trial.chains),
        "errors in the services' logs": _listed(errors),
    }


def _listed(counts):
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "none"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=60, help="no fault begins after these")
    parser.add_argument("--chains", type=int, default=4, help="how many run at once")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a clean run too")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="crewdock-chaos-")).resolve()
    tell(f"Logs are in {folder}, and stay there if the run fails.")
    if asyncio.run(run(options, folder)):
        sys.exit(1)
    if not options.keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
