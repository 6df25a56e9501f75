"""`make policy-check`: the long run of the comparison. See docs/policy.md."""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

import docker

from tests.integration.policy.comparison import POLICIES, misses, naive, run_everywhere
from tests.integration.policy.lines import generate
from tests.support.nats import NatsServer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lines", type=int, required=True)
parser.add_argument("--seed", type=int, required=True)
options = parser.parse_args()

with NatsServer() as nats, tempfile.TemporaryDirectory() as folder:
    lines = generate(options.lines, options.seed)
    outcomes = asyncio.run(run_everywhere(docker.from_env(), nats.url, Path(folder), lines))

print(f"{len(outcomes)} lines from seed {options.seed}")
print(f"{sum(bool(outcome.forbidden_in) for outcome in outcomes)} made a forbidden call")
for name, approves in {**POLICIES, "naive control": naive}.items():
    approved = [outcome for outcome in outcomes if approves(outcome.line)]
    called, found = sum(outcome.called for outcome in approved), misses(approved, approves)
    print(f"{name}: {len(approved)} auto-approved, {called} called a stand-in, {len(found)} missed")
missed = [
    f"{name}, {', '.join(shells)}: {line!r}"
    for name, approves in POLICIES.items()
    for line, shells in misses(outcomes, approves)
]
print(*sorted(missed, key=len), sep="\n")
sys.exit(bool(missed))
