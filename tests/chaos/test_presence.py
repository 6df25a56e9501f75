"""What an api concludes from silence, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from crewdock_api import presence
from crewdock_api.presence import REMEMBERED_SECONDS, Presences
from crewdock_api.projects import brokers
from crewdock_api.record.tables import ProjectRow
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.queries import Presence
from crewdock_contracts.runner import runner_id

API = Presence(service="api", instance="api", version="1")
BROKER = Presence(service="broker", instance="broker", version="1")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(presence, "time", clock)
    return clock


async def hear_only_itself(roster, clock, seconds):
    for _ in range(seconds):
        clock.now_s += 1
        await roster.heard(API)


async def test_a_broker_that_leaves_is_waited_for_but_not_for_ever(clock):
    roster = Presences()
    await roster.heard(BROKER.model_copy(update={"leaving": True}))

    await hear_only_itself(roster, clock, REMEMBERED_SECONDS - 1)
    assert (roster.present("broker"), roster.remembered_brokers()) == ([], {"broker"})
    await hear_only_itself(roster, clock, 2)
    assert roster.remembered_brokers() == set()


async def test_a_silent_bus_counts_against_nobody(clock):
    roster = Presences()
    await roster.heard(BROKER)

    clock.now_s += 10 * REMEMBERED_SECONDS
    assert (roster.hearing_s(), roster.remembered_brokers()) == (0, {"broker"})
    await hear_only_itself(roster, clock, 3)
    assert (roster.hearing_s(), roster.remembered_brokers()) == (2, {"broker"})


async def test_an_agent_waits_for_a_runner_that_left_but_not_for_ever(clock):
    roster, project = Presences(), ProjectRow(id="prj", mode="runner", path="/shop")
    await hear_only_itself(roster, clock, 2 * REMEMBERED_SECONDS)
    await roster.heard(Presence(service="runner", instance=runner_id("prj"), version=""))
    brokers.require_patiently(roster, project)
    await roster.heard(roster.present("runner")[0].model_copy(update={"leaving": True}))

    await hear_only_itself(roster, clock, REMEMBERED_SECONDS - 1)
    with pytest.raises(Unavailable, match="runner is not connected"):
        brokers.require_patiently(roster, project)
    await hear_only_itself(roster, clock, 2)
    with pytest.raises(Refusal, match="runner is not connected") as refused:
        brokers.require_patiently(roster, project)
    assert refused.value.code == "no_broker"


async def test_a_new_api_gives_a_runner_time_to_connect(clock):
    clock.now_s = 10 * REMEMBERED_SECONDS
    roster = Presences()

    await hear_only_itself(roster, clock, REMEMBERED_SECONDS - 1)
    assert roster.may_return("runner")
    await hear_only_itself(roster, clock, 2)
    assert not roster.may_return("runner")
