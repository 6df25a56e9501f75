"""`make chaos`: whole sessions under seeded faults. The model is scripted. See docs/faults.md."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.chaos.parts import judge_part, parts_of


def report(found, violations):
    for heading, counts in found.items():
        print(f"\n{heading}")
        for name, count in sorted(counts.items()) or [("none", "")]:
            print(f"  {count:>6}  {name}")
    print("", *violations, f"{len(violations)} violations, with a scripted model", sep="\n")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--parts", type=int, default=4, help="each has a new installation")
    parser.add_argument("--seed", type=int, default=1, help="of the first part")
    parser.add_argument("--at-once", type=int, default=1, help="parts, each with about a core")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a clean part too")
    options, as_root = parser.parse_args(), sys.platform == "linux" and os.geteuid() == 0
    if not as_root:
        print("Full disks and restarts of Docker are left out: they need root on Linux.")
    total, violations = defaultdict(Counter), []
    judge = partial(judge_part, as_root=as_root, keep=options.keep)
    with ProcessPoolExecutor(options.at_once, max_tasks_per_child=1) as pool:
        parts = parts_of(options.seed, options.faults, options.parts)
        for found, broken in pool.map(judge, *zip(*parts, strict=True)):
            for heading, counts in found.items():
                total[heading].update(counts)
            violations += broken
    report(total, violations)
    sys.exit(bool(violations))


if __name__ == "__main__":
    main()
