import contextlib

from hypothesis import given
from hypothesis import strategies as st

from crewdock_api.delivery.machines import pull_request as m
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import CORRECTIONS

happenings = st.sampled_from(
    [
        m.Proposed(gated=True),
        m.Proposed(gated=False),
        m.Checked(),
        m.Checked("secrets"),
        m.Checked("secrets", has_author=False),
        m.NotChecked("No broker."),
        m.Commented(),
        m.Waived(withheld=False),
        m.Waived(withheld=True),
        m.Conflicted("It conflicts."),
        m.Conflicted("It conflicts.", "The session is closed."),
        m.NotMerged("The forge refused."),
        m.ChecksFailed("build"),
        m.ChecksCleared(),
        m.OnTheForge("open", "main"),
        m.OnTheForge("closed", "main"),
    ]
)


def play(happened):
    request, _ = m.advance(m.PullRequest(), m.Proposed(gated=False))
    for each in happened:
        with contextlib.suppress(Refusal):
            after, steps = m.advance(request, each)
            if after.status != request.status:
                assert ("gate" in steps) == (after.status == "gating")
                assert ("send_back" in steps) == (after.status == "changes_requested")
            request = after
        assert request.corrections <= CORRECTIONS
        assert request.status in ("gating", "open") or request.detail
    return request


@given(st.lists(happenings, max_size=30))
def test_whatever_has_happened_a_maintainer_can_bring_it_to_be_merged(happened):
    request = play(happened)

    if request.status == "closed":
        request, _ = m.advance(request, m.OnTheForge("open", "main"))
    if request.status == "gating":
        request, _ = m.advance(request, m.NotChecked("No broker."))
    if request.status != "open":
        request, _ = m.advance(request, m.Waived(withheld=False))

    assert request.status == "open"
    assert m.advance(request, m.Merged())[0].status == "merged"


@given(st.lists(happenings, max_size=10), happenings)
def test_a_merged_request_stays_merged(happened, later):
    merged, _ = m.advance(play(happened), m.Merged())

    with contextlib.suppress(Refusal):
        assert m.advance(merged, later) == (merged, [])
    assert merged.status == "merged"
    assert m.advance(merged, m.FoundMerged("main")) == (merged, [])


@given(st.lists(happenings, max_size=30))
def test_a_merge_on_the_forge_counts_whatever_was_under_way(happened):
    assert m.advance(play(happened), m.OnTheForge("merged", "main"))[0].status == "merged"


def test_failed_checks_go_back_three_times_and_a_review_always():
    request, sent_back = m.PullRequest("open"), []
    for _ in range(CORRECTIONS + 1):
        request, _ = m.advance(request, m.Proposed(gated=True))
        request, steps = m.advance(request, m.ChecksFailed("build"))
        sent_back += steps

    assert (request.status, sent_back) == ("blocked", ["send_back"] * CORRECTIONS)
    assert m.advance(request, m.Commented())[1] == ["send_back"]
    assert m.advance(request, m.ChecksCleared())[0].status == "open"
