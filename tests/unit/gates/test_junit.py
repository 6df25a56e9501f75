"""The files in reports/ were written by the tools that they are named after.

pytest 9.2, Node 20, Jest 29 with jest-junit 17, Vitest 3.2, gotestsum 1.8, cargo 1.95, nextest 0.9,
Maven Surefire 2.22, Gradle 9.3 and xmlrunner 4.0. Paths were rewritten, and properties and stack
frames cut.
"""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewdock_broker.gates.junit import Unreadable, read_reports

REPORTS = Path(__file__).parent / "reports"


def written_by(tool):
    files = sorted([*REPORTS.glob(f"{tool}.xml"), *REPORTS.glob(f"{tool}.*.xml")])
    return read_reports([(file.name, file.read_bytes()) for file in files], "gate-1")


def read(text):
    return read_reports([("report.xml", text.encode())], "gate-1")


@pytest.mark.parametrize(
    ("tool", "passed", "failed", "skipped", "unloaded"),
    [
        ("pytest", 5, 6, 2, []),
        ("pytest-collection", 0, 0, 1, ["broken.test_import"]),
        ("node", 5, 3, 3, ["node/import.test.js"]),
        # jest-junit writes a to-do test as passed, and by default leaves out a file that fails.
        ("jest", 4, 3, 1, []),
        ("jest-suite-errors", 4, 3, 1, ["Test suite failed to run::jest/import.test.js"]),
        ("vitest", 3, 3, 3, ["vitest/import.test.js"]),
        ("gotestsum", 3, 3, 1, ["shop/broken::TestMain"]),
        ("cargo", 2, 1, 0, []),
        ("nextest", 2, 1, 0, []),
        ("maven", 1, 1, 1, ["shop.HookTest"]),
        ("gradle", 1, 2, 1, ["shop.HookTest::classMethod"]),
        (
            "xmlrunner",
            1,
            8,
            6,
            [f"tests.test_{n}" for n in ("import", "table", "module", "shop.Hook")],
        ),
    ],
)
def test_tests_are_told_from_files_that_did_not_load(tool, passed, failed, skipped, unloaded):
    report = written_by(tool)

    counts = [len(report.having(status)) for status in ("passed", "failed", "skipped")]
    assert counts == [passed, failed, skipped]
    assert list(report.unloaded) == unloaded


@pytest.mark.parametrize(
    ("tool", "name", "status", "says"),
    [
        ("pytest", "test_shop::test_each[2]", "failed", "2 != 2"),
        ("pytest", "test_shop::test_each[a.b/c]", "passed", ""),
        ("pytest", "test_shop::test_expected_to_fail", "skipped", ""),
        ("pytest", "test_shop::test_teardown_breaks", "failed", "left open"),
        ("pytest", "test_shop.TestCart.TestEmpty::test_passes", "passed", ""),
        ("node", "cart > empty::passes", "passed", ""),
        ("node", "twice", "passed", ""),
        ("node", "twice #2", "failed", "falsy"),
        ("node", "failing to do", "skipped", ""),
        ("jest", "cart empty passes", "passed", ""),
        ("vitest", "vitest/shop.test.js::twice #2", "failed", "falsy"),
        ("gotestsum", "shop/cart::TestEach/b", "failed", "no b"),
        ("cargo", "tests::fails", "failed", "left: 2"),
        ("nextest", "shop::tests::fails", "failed", "left: 2"),
        ("maven", "shop.CartTest::flakes", "flaky", "again"),
        ("gradle", "shop.CartTest::fails", "failed", "expected:<3> but was:<2>"),
        ("xmlrunner", "tests.test_shop.Cart::test_each", "failed", "2 not less than 2"),
        ("xmlrunner", "tests.test_shop.Cart::test_each (n=3)", "failed", "3 not less than 2"),
        ("xmlrunner", "tests.test_shop.Cart::test_each_named", "failed", "price"),
        ("xmlrunner", "tests.test_shop.Cart::test_partly_skipped", "skipped", ""),
        ("xmlrunner", "tests.test_shop.Off", "skipped", ""),
    ],
)
def test_a_test_has_a_name_a_status_and_its_message(tool, name, status, says):
    case = written_by(tool).cases[name]

    assert case.status == status
    assert says in case.message


def test_a_subtest_of_unittest_names_its_test():
    cases = written_by("xmlrunner").cases
    test = "tests.test_shop.Cart::test_each"

    assert [name for name, case in cases.items() if case.part_of == test] == [
        f"{test} (n=2)",
        f"{test} (n=3)",
    ]


def test_a_failed_teardown_is_not_a_second_test():
    assert sum("fails_and_teardown" in name for name in written_by("pytest").cases) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cut short"),
        ('<testsuite><testcase name="a"/>', "cut short"),
        ("<project/>", "not a JUnit report"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite name="&b;"/>', "DOCTYPE"),
        ('<?xml version="1.0" encoding="nope"?><testsuite/>', "not XML"),
        ("<testsuite>" * 3000 + "</testsuite>" * 3000, "not a JUnit report"),
    ],
    ids=["empty", "cut", "other", "doctype", "encoding", "deep"],
)
def test_what_is_no_whole_report_is_refused_by_name(text, cause):
    with pytest.raises(Unreadable, match=f"report.xml.*{cause}"):
        read(text)


@given(st.lists(st.sampled_from(["a", "a #2", "a #3", "b"])))
def test_no_test_is_lost_to_another_of_the_same_name(names):
    cases = "".join(f'<testcase name="{name}"/>' for name in names)

    assert len(read(f"<testsuite>{cases}</testsuite>").cases) == len(names)
