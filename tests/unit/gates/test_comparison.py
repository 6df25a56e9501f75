import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewdock_broker.gates.comparison import compare
from crewdock_broker.gates.required import unmet
from crewdock_contracts.digest import digest_of
from crewdock_contracts.evidence import Check
from tests.unit.gates.runs import CODE, EDITED_TESTS, NEW_TESTS, SUITE, evidence_of, gate, run

P, F, S = "passed", "failed", "skipped"
NO_REPORT = SUITE.model_copy(update={"test_report": None})

statuses = st.dictionaries(st.sampled_from(["x::a", "y::a", "b", "c"]), st.sampled_from([P, F, S]))
runs = st.builds(run, statuses) | st.builds(
    run,
    st.none() | statuses,
    st.sampled_from([0, 1, 2, 5, 139]),
    st.sampled_from([(), (), ("file",)]),
)
ROLES = ("head", "head_again", "base", "base_again", "old_tests", "old_code")
worlds = st.fixed_dictionaries(dict.fromkeys(ROLES, runs))
touches = st.sampled_from([CODE, NEW_TESTS, EDITED_TESTS])


@given(worlds, touches)
def test_passed_means_that_a_test_passed_and_none_got_worse(world, touch):
    evidence, _ = gate(touch, **world)
    head, base = world["head"], world["base"]

    if evidence.verdict == "passed":
        assert head.ended
        assert head.report.having(P)
        assert not head.report.unloaded
        assert bool(head.report.having(F)) or head.tests.exit_code == 0
        if not evidence.tests.moved:
            assert all(
                base.status(name) == world["base_again"].status(name) == F
                for name in head.report.having(F)
            )
            assert all(head.status(name) == P for name in (base.report or head.report).having(P))


@given(worlds, touches)
def test_each_failing_test_is_on_exactly_one_list(world, touch):
    tests = gate(touch, **world)[0].tests
    listed = [*tests.broken, *tests.failing_before, *tests.flaky]

    assert len(listed) == len(set(listed))
    if report := world["head"].report:
        assert set(report.having(F)) <= set(listed)
        assert tests.passed == len(set(report.having(P)) - set(tests.flaky))
    assert set(tests.proven) <= set(tests.added)
    assert not set(tests.fixed) & {*listed, *tests.changed, *tests.added}


@given(statuses, statuses, statuses, statuses, touches)
def test_a_run_that_is_left_out_could_not_have_changed_the_evidence(head, base, old, new, touch):
    world = {"head": run(head), "base": run(base)}
    world |= {"head_again": world["head"], "base_again": world["base"]}
    world |= {"old_tests": run(old)} if touch.old_tests and base else {}
    world |= {"old_code": run(new)} if touch.tests else {}

    assert gate(touch, **world)[0] == evidence_of(compare(SUITE, world, touch))


@given(statuses)
def test_a_change_that_changes_no_result_is_never_blamed(same):
    evidence, _ = gate(head=run(same), base=run(same))

    assert evidence.verdict == ("passed" if P in same.values() else "untested")


@given(worlds, touches)
def test_the_headline_begins_with_any_verdict_but_passed(world, touch):
    evidence, _ = gate(touch, **world)

    leads = evidence.headline.lower().startswith(("failed:", "flagged:", "untested:"))
    assert leads == (evidence.verdict != "passed")
    assert not leads or evidence.headline.lower().startswith(evidence.verdict)


@given(worlds, worlds, touches)
def test_a_waiver_covers_what_it_saw_and_no_other_broken_test(seen, later, touch):
    first, second = gate(touch, **seen)[0], gate(touch, **later)[0]
    waived = first.waived("u1", "Ana", "Known.")
    carried = second.model_copy(update={"waivers": waived.waivers})

    assert waived.verdict == ("waived" if first.verdict == "failed" else first.verdict)
    if set(second.tests.broken) - set(first.tests.broken):
        assert carried.verdict == "failed"


def test_the_headline_counts_what_the_change_did():
    base = run({"a": P, "b": F, "c": F})
    head = run({"a": P, "b": P, "c": F, "d": P, "e": P})

    evidence, made = gate(NEW_TESTS, head=head, base=base, old_code=run({"d": F, "e": P}))

    assert evidence.headline == "4 pass, 1 fixed, 1 new and proven, 1 other new, 1 already failing"
    assert made == {"head", "base", "base_again", "old_code"}


def test_a_passing_change_that_touches_no_test_needs_no_further_run():
    assert gate(head=run({"a": P}), base=run({"a": P}))[1] == {"head", "base"}
    assert gate(suite=NO_REPORT, head=run())[1] == {"head"}


def test_a_test_that_failed_only_once_on_the_base_is_not_excused():
    world = {"base": run({"a": F, "b": P}), "base_again": run({"a": P, "b": P})}

    assert gate(head=run({"a": F, "b": P}), **world)[0].tests.broken == ["a"]
    lucky = gate(head=run({"a": P, "b": P}), **world)[0]
    assert (lucky.verdict, lucky.tests.flaky, lucky.tests.fixed) == ("flagged", ["a"], [])


@pytest.mark.parametrize("exit_code", [2, 139])
def test_a_known_failure_does_not_explain_a_worse_exit(exit_code):
    same = {"a": P, "b": F}

    assert gate(head=run(same, exit_code), base=run(same))[0].verdict == "failed"


def test_a_flake_does_not_hide_a_crash_in_the_second_run():
    world = {"head": run({"a": F}), "head_again": run({"a": P}, 1), "base": run({"a": P})}

    assert gate(**world)[0].verdict == "failed"


def test_a_file_that_did_not_load_on_the_base_either_still_fails():
    same = run({"a": P}, unloaded=["file"])

    assert gate(head=same, base=same)[0].headline.startswith("Failed: tests failed")


def test_a_failing_test_that_is_emptied_is_not_fixed():
    world = {"base": run({"a": F}), "head": run({"a": P}), "old_tests": run({"a": F})}

    evidence, _ = gate(EDITED_TESTS, **world)

    assert (evidence.verdict, evidence.tests.fixed) == ("flagged", [])


def test_a_command_that_never_wrote_its_report_is_untested_and_one_that_stops_fails():
    assert gate(head=run(), base=run())[0].verdict == "untested"
    assert gate(head=run(), base=run({"a": P}))[0].verdict == "failed"


@pytest.mark.parametrize(
    ("output", "exit_code", "verdict"),
    [
        ("Ran 0 tests in 0.000s\n\nOK", 0, "untested"),
        ("no tests ran in 0.01s", 5, "untested"),
        ("# tests 0\n# pass 0", 0, "untested"),
        ("?   shop [no test files]", 0, "untested"),
        ("?   shop [no test files]\nok  \tshop/cart 0.1s", 0, "passed"),
        ("running 0 tests\nrunning 3 tests", 0, "passed"),
        ("Ran 0 tests", 1, "failed"),
    ],
)
def test_with_no_report_a_run_of_no_tests_is_known_by_its_words(output, exit_code, verdict):
    assert gate(suite=NO_REPORT, head=run(None, exit_code, output=output))[0].verdict == verdict


@pytest.mark.parametrize(("on_base", "verdict"), [(P, "failed"), (F, "flagged")])
def test_a_red_check_fails_unless_it_was_red_before(on_base, verdict):
    def linted(status):
        return run({"a": P}, checks=[Check(name="lint", subject="app", status=status)])

    assert gate(head=linted(F), base=linted(on_base))[0].verdict == verdict


@pytest.mark.parametrize(
    ("asked", "is_met"),
    [
        ("test_add", False),
        ("test_add[1]", True),
        ("tests/test_sums.py::test_sub", True),
        ("api/tests/test_sums.py::test_sub", True),
        ("tests.test_sums.test_sub", True),
        ("tests/test_other.py::test_sub", False),
        ("test_su", False),
        ("adds two", True),
        ("", False),
    ],
)
def test_a_required_test_is_found_however_it_is_spelled(asked, is_met):
    outcomes = [
        ("tests.test_sums::test_add[1]", True),
        ("tests.test_sums::test_add[2]", False),
        ("tests.test_sums::test_sub", True),
        ("cart::adds two", True),
    ]

    assert (not list(unmet([asked], outcomes))) == is_met


def test_the_digest_of_a_base_is_short_and_names_what_already_fails():
    base = run({f"test_{n}": F if n % 2 else P for n in range(2000)}, output="noise " * 5000)

    digest = digest_of(gate(None, head=base)[0].head)

    assert "Tests that pass: 1000." in digest
    assert "against you (1000):\n- test_1" in digest
    assert len(digest) < 600


@pytest.mark.parametrize(
    ("head", "verdict", "listed"),
    [
        ({"t": P}, "passed", {"fixed": ["t"]}),
        ({"t": F, "t (1)": F}, "passed", {"failing_before": ["t", "t (1)"]}),
        ({"t": F, "t (3)": F}, "failed", {"failing_before": ["t"], "broken": ["t (3)"]}),
        ({"t": S, "t (1)": S}, "failed", {"skipped": ["t", "t (1)"]}),
        ({}, "failed", {"removed": ["t", "t (1)", "t (2)"]}),
    ],
)
def test_a_subtest_that_is_listed_only_while_it_fails_is_not_missed_once_it_passes(
    head, verdict, listed
):
    base = run({"a": P, "t": F, "t (1)": F, "t (2)": F})

    evidence, _ = gate(head=run({"a": P, **head}), base=base)

    assert evidence.verdict == verdict
    for name in ("fixed", "failing_before", "broken", "skipped", "removed"):
        assert getattr(evidence.tests, name) == listed.get(name, [])


def test_a_failing_subtest_that_was_taken_out_is_removed():
    base = run({"t": F, "t (1)": F})

    evidence, _ = gate(EDITED_TESTS, head=run({"t": P}), base=base, old_tests=base)

    assert (evidence.verdict, evidence.tests.removed) == ("failed", ["t (1)"])
