"""Reads JUnit XML, in the dialects that real test runners write."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeVar
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from junitparser import Error, Failure, JUnitXml, JUnitXmlError, TestCase, TestSuite
from junitparser.xunit2 import FlakyError, FlakyFailure

from crewdock_broker.gates import xmlrunner
from crewdock_runtime.text import clean, mask

T = TypeVar("T")
Status = Literal["passed", "failed", "skipped", "flaky"]

_NAME_LETTERS = 400
_MESSAGE_LETTERS = 800
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")
_NOT_A_TEST = {"", "TestMain", "initializationError", "executionError", "classMethod"}
_NOISE = re.compile(r"\x1b\[[\d;]*m|^\s*at .*\n?|^stack backtrace:(\n\s.*)*", re.MULTILINE)


class Unreadable(Exception):
    """Says why, to whoever has to mend it."""


class Case(NamedTuple):
    status: Status
    """`flaky` when the runner itself ran it again, and it then passed."""
    message: str = ""
    part_of: str | None = None
    """The test of a subtest that its runner lists only while it does not pass."""


class TestReport(NamedTuple):
    cases: dict[str, Case]
    """A name that comes again is numbered in the report's order: `adds`, `adds #2`."""
    unloaded: dict[str, str]
    """Files and classes that failed before any test of theirs could run, and why."""

    def having(self, *statuses: Status) -> list[str]:
        return [name for name, case in self.cases.items() if case.status in statuses]


def read_reports(files: Iterable[tuple[str, bytes]], checkout: str) -> TestReport:
    report, seen = TestReport({}, {}), Counter[str]()
    for path, content in files:
        for suites, case in _parse(path, content):
            name = _tidy(_name(suites, case), checkout)[:_NAME_LETTERS]
            outcome = _outcome(case, checkout)
            if case.name is None:  # What pytest leaves of a test that ended the whole run.
                outcome = Case(
                    "failed", outcome.message or "The run ended in the middle of a test."
                )
            if outcome.status == "failed" and _stands_for_a_file(case):
                report.unloaded.setdefault(name, outcome.message)
                continue
            # pytest lists a failed test a second time when its teardown fails too.
            again = name in report.cases and report.cases[name].status == "failed"
            if again and outcome.message.startswith("failed on teardown"):
                continue
            numbered = name
            while numbered in report.cases:
                seen[name] += 1
                numbered = f"{name} #{seen[name] + 1}"
            report.cases[numbered] = outcome._replace(part_of=_whole(case, checkout))
    return report


def from_the_root(text: str, checkout: str) -> str:
    """Makes paths relative, since the folder that the tests ran in differs from run to run."""
    if f"/{checkout}/" not in text:
        return text
    return re.sub(rf"(?:file://)?(?:/[\w.-]+){{1,16}}/{re.escape(checkout)}/", "", text)


class _NoDoctype(TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ParseError("it has a DOCTYPE")


def _parse(path: str, content: bytes) -> list[tuple[list[str], TestCase]]:
    try:
        parser = XMLParser(target=_NoDoctype())
        parser.feed(content)
        root: Element = parser.close()
        xmlrunner.restate(root)
        return list(_cases(JUnitXml.fromroot(root), []))  # type: ignore[arg-type]
    except (ParseError, ValueError, LookupError) as error:
        raise Unreadable(f"{path} is cut short, or is not XML: {error}.") from None
    except (JUnitXmlError, RecursionError):
        raise Unreadable(f"{path} is not a JUnit report.") from None


def _cases(parent: JUnitXml | TestSuite, above: list[str]) -> Iterator[tuple[list[str], TestCase]]:
    """Not by the library's own iterator, which misses the tests that Node puts in no suite."""
    yield from ((above, case) for case in _children(parent, TestCase))
    for suite in _children(parent, TestSuite):
        yield from _cases(suite, [*above, suite.name or ""])


def _children(parent: JUnitXml | TestSuite | TestCase, kind: type[T]) -> list[T]:
    return list(parent.iterchildren(kind))  # type: ignore[no-untyped-call]


def _name(suites: list[str], case: TestCase) -> str:
    name, scope = (case.name or "").strip(), (case.classname or "").strip()
    if scope in ("", "test"):  # Node calls every class `test`, and nests suites instead.
        scope = " > ".join(suite for suite in suites if suite not in ("", "pytest"))
    return "::".join(dict.fromkeys(part for part in (scope, name) if part)) or "A test with no name"


def _whole(case: TestCase, checkout: str) -> str | None:
    test = xmlrunner.part_of(case)
    return test and _tidy(f"{case.classname}::{test}", checkout)[:_NAME_LETTERS]


def _outcome(case: TestCase, checkout: str) -> Case:
    faults = [result for result in case.result if isinstance(result, Failure | Error)]
    if not faults:
        if any(_children(case, kind) for kind in (FlakyFailure, FlakyError)):
            return Case("flaky", "The test runner ran it again, and it then passed.")
        return Case("skipped" if case.is_skipped else "passed")
    # Node lists a to-do test that fails as both skipped and failed, and exits 0.
    if any(result.type == "todo" for result in case.result):
        return Case("skipped")
    summary = (faults[0].message or "").strip()
    text = _tidy(_NOISE.sub("", (faults[0].text or case.system_out or "")[-65536:]), checkout)
    return Case("failed", _message(_tidy(_NOISE.sub("", summary), checkout), text))


def _message(summary: str, text: str) -> str:
    """The runner's own summary, then the end of its account, where the cause usually is."""
    if summary == "Failed" or text.startswith(summary):
        return text[:_MESSAGE_LETTERS]
    summary = summary[: _MESSAGE_LETTERS // 2]
    return f"{summary}\n{text[len(summary) - _MESSAGE_LETTERS :]}".strip()


def _stands_for_a_file(case: TestCase) -> bool:
    name = (case.name or "").strip()
    return (
        name in _NOT_A_TEST
        or bool(_SCRIPT.fullmatch(name))
        or (name == case.classname and bool(re.fullmatch(r"(\w+\.)+[A-Z]\w*", name)))
        or any(result.message == "collection failure" for result in case.result)
    )


def _tidy(text: str, checkout: str) -> str:
    return clean(mask(from_the_root(text, checkout))).strip()
