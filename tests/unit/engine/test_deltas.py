from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewdock_engine.turns.deltas import split_sendable
from crewdock_runtime import text

SECRET = "sk-sk-0123456789abcdef"
SPOKEN = f"The key is sk-{SECRET}, not sk-sk-0. Again: {SECRET}{SECRET}."


@pytest.fixture(scope="module", autouse=True)
def held_secret():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_held", set())
        text.hold_secret(SECRET)
        yield


@given(st.sets(st.integers(0, len(SPOKEN))))
def test_a_secret_is_masked_however_the_stream_splits_it(cuts):
    places = [0, *sorted(cuts), len(SPOKEN)]
    shown = waiting = ""
    for start, end in pairwise(places):
        sendable, waiting = split_sendable(waiting + SPOKEN[start:end])
        shown += sendable

    assert shown == SPOKEN.replace(SECRET, text.MASK)
