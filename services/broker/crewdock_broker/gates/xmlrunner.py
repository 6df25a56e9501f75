"""Restates what unittest writes through xmlrunner, where not every case is a test."""

import re
from copy import deepcopy
from xml.etree.ElementTree import Element

from junitparser import Attr, TestCase

_NOT_LOADED = "unittest.loader._FailedTest"
_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) \((\S+)\)")
_SUBTEST = re.compile(r"(\w+) [\[(]")


class _Restated(TestCase):
    part_of = Attr()


def part_of(case: TestCase) -> str | None:
    """The name of a subtest's test."""
    name: str | None = _Restated.fromelem(case).part_of  # type: ignore[no-untyped-call]
    return name


def restate(root: Element) -> None:
    suites = [suite for suite in root.iter("testsuite") if suite.get("file", "").endswith(".py")]
    cases = [(suite, case) for suite in suites for case in suite.findall("testcase")]
    listed = {(case.get("classname", ""), case.get("name")) for _, case in cases}
    # Failures come before skips, so a test takes the worst outcome of its subtests.
    for suite, case in sorted(cases, key=lambda each: each[1].find("skipped") is not None):
        scope, name = case.get("classname", ""), case.get("name", "")
        if fixture := _FIXTURE.fullmatch(name):
            case.attrib.update(classname=fixture[1], name="")
        elif scope.startswith(_NOT_LOADED):
            case.attrib.update(classname=f"{scope}.{name}".removeprefix(f"{_NOT_LOADED}."), name="")
        elif subtest := _SUBTEST.match(name):
            if (scope, subtest[1]) not in listed:  # It is left out once a subtest is in.
                listed.add((scope, subtest[1]))
                whole = deepcopy(case)
                whole.set("name", subtest[1])
                suite.append(whole)
            case.set("part_of", subtest[1])
