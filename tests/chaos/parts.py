"""One part of a chaos run: a new installation, its faults, and its figures."""

import asyncio
import shutil
import signal
import tempfile
import time
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

import uvloop

from tests.chaos.cluster import Layout, running_cluster
from tests.chaos.faults import draw, inflict
from tests.chaos.jobs import matching
from tests.chaos.trial import Trial

FAULT_S = 15
"""For each of its faults, a part may take this long to begin them all."""
LOAD = ("team", "direct", "direct", "issue", "runner")


def parts_of(seed, faults, parts):
    """The seed of each part, and how many faults it has."""
    return [(seed + n, len(range(n, faults, parts))) for n in range(min(parts, faults))]


def layout_of(seed, as_root):
    """Any four seeds in a row have each database with each forge."""
    database, forge = ("sqlite", "postgres")[seed % 2], ("github", "gitea")[seed // 2 % 2]
    return Layout(database, forge, runner=True, as_root=as_root)


def tell(seed, line):
    print(time.strftime("%H:%M:%S"), f"seed {seed}:", line, flush=True)


async def run_part(seed, count, layout, folder):
    """Gives its figures and its violations."""
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    drawn, began = draw(seed, count, layout), time.monotonic()
    async with running_cluster(folder, layout) as cluster:
        trial = Trial(cluster, partial(tell, seed))
        faults = inflict(cluster, drawn, trial.until_moving, trial.tell, count * FAULT_S)
        await trial.run(faults, LOAD)
    if trial.faults != drawn:
        trial.violations.append(f"Only {len(trial.faults)} of {count} faults began in time.")
    found = figures(trial)
    found["Totals"]["seconds"] = round(time.monotonic() - began)
    return found, trial.violations


def figures(trial):
    """Counts only, so that those of several parts add up."""
    events, cluster = [event for left in trial.remains for event in left.log], trial.cluster
    totals = {
        "faults": len(trial.faults),
        f"faults on {cluster.layout.database}": len(trial.faults),
        "violations": len(trial.violations),
        "sessions": len(trial.jobs),
        "events": len(events),
        "events before the last fault was healed": trial.events_under_faults,
        "messages and follow-ups accepted": sum(len(job.accepted) for job in trial.jobs),
        "commands in the ledgers": sum(len(left.ledger) for left in trial.remains),
        "turns": len(matching(events, "turn.started")),
        "turns taken over": len(matching(events, "agent.error", reason="turn_interrupted")),
    }
    cuts = cluster.targets["forge"].made.items()
    return {
        "Faults by kind": Counter(fault.kind for fault in trial.faults),
        "Writes that were cut": Counter({f"{cluster.layout.forge}: {how}": n for how, n in cuts}),
        "Sessions finished": Counter(job.kind for job in trial.jobs if not job.stopped_by),
        "Tool results": Counter(e["payload"]["status"] for e in matching(events, "tool.result")),
        "A person stepped in": Counter(why[:90] for job in trial.jobs for why in job.helped),
        "Errors in the services' logs": Counter(e["event"].strip() for e in cluster.stack.errors()),
        "Totals": Counter(totals),
    }


def judge_part(seed, count, as_root, keep):
    layout = layout_of(seed, as_root)
    folder = Path(tempfile.mkdtemp(prefix=f"crewdock-chaos-{seed}-")).resolve()
    tell(seed, f"{layout.database} and {layout.forge}. Logs are in {folder}.")
    try:
        found, broken = uvloop.run(run_part(seed, count, layout, folder))
    except Exception:  # The other parts are still worth judging.
        found, broken = {"Totals": {}}, [f"The part broke off.\n{traceback.format_exc()}"]
    tell(seed, "\n".join([str(dict(found["Totals"])), *broken]))
    if not (broken or keep):
        shutil.rmtree(folder)
    return found, [f"seed {seed}: {violation}" for violation in broken]
