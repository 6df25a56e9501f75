"""A short run of `make chaos`, and proof that its checks can fail. The model is scripted."""

import asyncio
import os
import re
from pathlib import Path

import pytest

from crewdock_broker.sandbox.variables import CACHE
from tests.chaos.cluster import Layout, running_cluster
from tests.chaos.faults import Fault, draw, inflict, ways_in
from tests.chaos.parts import layout_of, parts_of
from tests.chaos.remains import ledger_of
from tests.chaos.script import Script
from tests.chaos.trial import Trial
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(900)

NO_JOURNAL = Path(__file__).with_name("no_journal")
REPEATED = re.compile(
    r"no_effect_ran_twice: team 1: The command (?P<command>\S+) came [2-9] times\."
)
ONE_OF_EACH = [
    Fault("api-1", "kill", 0.5, after_s=0.5),
    Fault("engine-2", "pause", 10, after_s=0.5),
    Fault("broker-1", "terminate", 0.5, after_s=0.5),
    Fault("api-2 to postgres", "sever", 1, after_s=0.5),
    Fault("broker-1 to nats", "partition", 1, after_s=0.5),
    Fault("nats", "wipe", 0.5, after_s=2),
    Fault("relay-1", "kill", 0.5, after_s=2),
    Fault("postgres", "kill", 0.5, after_s=2),
    Fault("engine-1", "kill", 0.5, after_s=3),
]


@pytest.fixture(scope="module")
async def cluster(docker_client, tmp_path_factory):
    async with running_cluster(tmp_path_factory.mktemp("chaos"), Layout()) as cluster:
        yield cluster


@pytest.mark.parametrize("seed", [1, 2])
def test_a_seed_gives_the_same_faults_and_each_part_has_every_kind(seed):
    layout = layout_of(seed, as_root=True)
    faults = draw(seed, 50, layout)

    assert faults == draw(seed, 50, layout) != draw(seed + 2, 50, layout)
    assert {fault.kind for fault in faults} == {
        Fault(target, way).kind for target, ways in ways_in(layout).items() for way in ways
    }


def test_a_run_in_pieces_has_the_parts_of_the_whole():
    assert parts_of(1, 1000, 4) == parts_of(1, 250, 1) + parts_of(2, 750, 3)
    assert sum(count for _, count in parts_of(1, 950, 4)) == 950
    assert len({layout_of(seed, as_root=True) for seed, _ in parts_of(3, 200, 4)}) == 4


async def test_sessions_finish_and_nothing_is_lost_or_repeated_when_every_part_fails(cluster):
    async def disturb():
        await eventually(lambda: asyncio.to_thread(cluster.sandboxes), "the first container")
        return await inflict(cluster, ONE_OF_EACH, trial.until_moving)

    trial = Trial(cluster)
    await trial.run(disturb(), ["team", "direct"])

    assert trial.violations == []
    assert len(trial.remains) >= 2
    assert all(left.ledger for left in trial.remains)


async def test_without_the_brokers_journal_a_command_runs_twice_and_the_checks_say_so(cluster):
    broker = cluster.stack.broker
    cluster.model.script = Script(linger=f"until [ -e {CACHE}/go-on ]; do sleep 0.2; done")

    def entries(at_least):
        return len(ledger_of(cluster)) >= at_least

    async def kill_the_broker_under_both_commands():
        await eventually(lambda: entries(2), "both dev agents' first commands", 300)
        await broker.kill()
        path = filter(None, [str(NO_JOURNAL), os.environ.get("PYTHONPATH")])
        await broker.start(PYTHONPATH=os.pathsep.join(path))
        await eventually(lambda: entries(4), "both to run again")
        for cache in cluster.caches():
            (cache / "go-on").touch()

    trial = await Trial(cluster).run(kill_the_broker_under_both_commands(), ["team"])

    # The api hands a slow action over again and again, and this broker may run it each time.
    found = [REPEATED.fullmatch(violation) for violation in trial.violations]
    assert all(found), trial.violations
    assert {"left-1", "right-1"} <= {match["command"] for match in found}
