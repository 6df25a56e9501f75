from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from crewdock_broker.sandbox.capacity import Capacity
from crewdock_broker.sandbox.protocol import SandboxId

TASKS = [SandboxId("i", "p", f"task-{number}") for number in range(8)]
GATES = [SandboxId("i", "p", f"gate-{number}") for number in range(8)]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(2, 8), st.lists(st.sampled_from(TASKS + GATES), max_size=50))
def test_the_cap_holds_and_a_gate_only_ever_waits_for_another_gate(places, comings_and_goings):
    capacity, asked = Capacity(places), {}
    for sandbox in comings_and_goings:
        if asked.pop(sandbox, None):
            capacity.leave(sandbox)
        else:
            asked[sandbox] = capacity.ask(sandbox)
        running = {each for each, admitted in asked.items() if admitted.is_set()}

        assert len(running) <= places
        assert running or not asked
        if set(GATES) & asked.keys():
            assert set(GATES) & running


def test_the_queue_is_measured_until_it_is_empty():
    def measured():
        sample = REGISTRY.get_sample_value
        counts = (sample("crewdock_sandboxes", {"kind": "task", "state": s}) for s in states)
        return *counts, sample("crewdock_sandbox_wait_seconds") > 0

    capacity, states = Capacity(2), ("running", "waiting")
    capacity.ask(TASKS[0]), capacity.ask(TASKS[1])
    assert measured() == (1, 1, True)

    capacity.leave(TASKS[0])
    assert measured() == (1, 0, False)


def test_a_free_place_goes_to_a_gate_and_then_to_the_earliest_task():
    capacity = Capacity(2)
    capacity.ask(GATES[0]), capacity.ask(GATES[1])
    waiting = [capacity.ask(each) for each in (TASKS[0], TASKS[1], GATES[2])]

    capacity.leave(GATES[0])
    assert [each.is_set() for each in waiting] == [False, False, True]
    capacity.leave(GATES[1])
    assert [each.is_set() for each in waiting] == [True, False, True]


def test_a_gate_runs_though_adopted_tasks_exceed_a_lowered_cap():
    capacity = Capacity(2)
    for task in TASKS:
        capacity.count_in(task)

    assert capacity.ask(GATES[0]).is_set()
