"""Compares a module's runs test by test, and says which further runs could tell more."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from crewdock_broker.gates.junit import TestReport
from crewdock_broker.gates.results import Run
from crewdock_broker.gates.testfiles import Touch
from crewdock_contracts.evidence import Check, CheckStatus, Suite
from crewdock_contracts.findings import Finding, FindingKind, TestResults

Role = Literal["head", "head_again", "base", "base_again", "old_tests", "old_code"]
"""`old_tests` is the base's tests on the new code, and `old_code` the new tests on the base's."""
Runs = Mapping[Role, Run]

_MOST_DETAILS = 30
_OUTPUT_LETTERS = 1500
_NOTHING = TestReport({}, {})


class Comparison(NamedTuple):
    checks: list[Check]
    findings: list[Finding]
    tests: TestResults = TestResults()
    outcomes: Mapping[str, bool] = {}
    """For each test that the change ran or skipped: whether it passed every time."""


def wanted(suite: Suite, runs: Runs, touch: Touch | None) -> list[Role]:
    """The runs still missing that can change the evidence. `touch` is None with no base."""
    return [role for role in _useful(suite, runs, touch) if role not in runs]


def _useful(suite: Suite, runs: Runs, touch: Touch | None) -> Iterator[Role]:
    if "head" not in runs:
        yield "head"
        return
    head, base = runs["head"], runs.get("base")
    if touch is None:
        if (head.tested or _NOTHING).having("failed"):
            yield "head_again"
        return
    is_green = head.tests.status == "passed" or head.ran_nothing
    is_comparable = bool(suite.test_report and head.tested)
    if base is None:
        needs_base = is_comparable or (is_green and (suite.test_report or touch.old_tests))
        if needs_base or _red(suite, head):
            yield "base"
        return
    if touch.old_tests and base.ran and not base.ran_nothing and (is_comparable or is_green):
        yield "old_tests"
    if not is_comparable:
        return
    pair = _Pair(runs, touch)
    if any(head.status(pair.now(name)) in ("passed", "failed") for name in pair.base_failures):
        yield "base_again"
        if "base_again" not in runs:
            return
    if pair.newly_failing(head):
        yield "head_again"
    if touch.code and (touch.tests or not pair.has_baseline) and pair.passing(pair.added):
        yield "old_code"


def compare(suite: Suite, runs: Runs, touch: Touch | None) -> Comparison:
    head = runs["head"]
    if touch is None:
        compared = _alone(suite, runs)
    elif suite.test_report and head.ran:
        compared = _by_report(suite, runs, touch)
    else:
        compared = _by_exit_code(suite, runs)
    [tests], findings = compared.checks, compared.findings
    if tests.status in ("untested", "not_run") and touch and (touch.code or touch.tests):
        findings = [*findings, _found(suite, "untested", "tests", tests.output.partition("\n")[0])]
    red_before = _red(suite, head) & _red(suite, runs["base"]) if "base" in runs else set()
    red_before -= set() if tests.status == "failed" else {"tests"}
    findings = [f for f in findings if not (f.kind == "failed_check" and f.name in red_before)]
    return compared._replace(
        checks=[*([head.setup] if head.setup else []), tests, *head.checks],
        findings=[*findings, *(_found(suite, "red_before", name) for name in sorted(red_before))],
    )


def _alone(suite: Suite, runs: Runs) -> Comparison:
    """A base by itself, where every failure is one from before."""
    head = runs["head"]
    if not (suite.test_report and head.ran):
        return _by_exit_code(suite, runs)
    if head.tested is None and head.tests.status == "passed":
        return Comparison([_restated(head, "untested", head.fault())], [])
    pair = _Pair({**runs, "base": head, "base_again": runs.get("head_again", head)}, Touch())
    tests = TestResults(
        passed=len(pair.passing(list(pair.head.cases))),
        failing_before=pair.failing_before,
        flaky=pair.flaky,
    )
    status: CheckStatus = "failed" if tests.failing_before or pair.broken else "passed"
    return pair.concluded(suite, tests, head.fault(), status)


def _by_exit_code(suite: Suite, runs: Runs) -> Comparison:
    head, findings = runs["head"], _failed_as_it_was(suite, runs)
    if head.ran_nothing:
        return Comparison([_restated(head, "untested", "It ran no test.")], findings)
    if head.tests.status == "passed":
        findings.append(_found(suite, "exit_code_only"))
    return Comparison([head.tests], findings)


def _failed_as_it_was(suite: Suite, runs: Runs) -> list[Finding]:
    old = runs.get("old_tests")
    if old is None or old.tests.status == "passed" or old.ran_nothing:
        return []
    return [_found(suite, "changed", "the test command", _ending(old))]


def _by_report(suite: Suite, runs: Runs, touch: Touch) -> Comparison:
    head, base = runs["head"], runs.get("base")
    if head.tested is None:
        # A command that never wrote a report is the architecture's fault, and not the change's.
        never_did = head.tests.status == "passed" and not (
            head.unreadable or (base and base.report)
        )
        status: CheckStatus = "untested" if never_did else "failed"
        checked = _restated(head, status, f"{head.fault()} It should be at {suite.test_report}.")
        return Comparison([checked], _failed_as_it_was(suite, runs))
    pair = _Pair(runs, touch)
    tests = pair.results()
    compared = pair.concluded(suite, tests, pair.fault(), "failed" if tests.broken else "passed")
    return compared._replace(findings=[*compared.findings, *pair.notes(suite, tests)])


class _Pair:
    """Two reports side by side. Names are the change's, unless they say otherwise."""

    def __init__(self, runs: Runs, touch: Touch) -> None:
        self._runs = runs
        self.head, self.base = runs["head"].tested or _NOTHING, runs["base"].tested or _NOTHING
        self.base_failures = self.base.having("failed")
        self.has_baseline = not runs["base"].lacks_tests
        self._moves = _moves(self.base, self.head) if touch.old_tests else {}
        arrived = set(self._moves.values())
        self.added = [n for n in self.head.cases if n not in self.base.cases and n not in arrived]
        self._known = {
            self.now(n) for n in self.base_failures if self._did("base_again", n, "failed")
        }
        unsteady = {self.now(n) for n in self.base_failures if self._did("base_again", n, "passed")}
        self.flaky = [name for name in self.head.cases if self._is_flaky(name, unsteady)]
        flaky = set(self.flaky)
        failing = [name for name in self.head.having("failed") if name not in flaky]
        self.failing_before = [name for name in failing if name in self._known]
        self.broken = [name for name in failing if name not in self._known]
        self._passing = set(self.head.having("passed")) - flaky

    def now(self, name_on_base: str) -> str:
        return self._moves.get(name_on_base, name_on_base)

    def passing(self, names: list[str]) -> list[str]:
        return [name for name in names if name in self._passing]

    def newly_failing(self, run: Run) -> list[str]:
        return [
            name for name in (run.tested or _NOTHING).having("failed") if name not in self._known
        ]

    def results(self) -> TestResults:
        ran = [self.now(name) for name in self.base.having("passed", "failed", "flaky")]
        changed = self._changed()
        # What did not load has not been removed, and fails by itself.
        is_cut_short = self.has_baseline and self._runs["head"].fault()
        gone = [] if is_cut_short else [name for name in ran if not self._is_there(name)]
        unfixed = set(changed)
        return TestResults(
            passed=len(self._passing),
            fixed=[n for n in self.passing(ran) if n in self._known and n not in unfixed],
            broken=self.broken,
            added=self.added,
            proven=[name for name in self.passing(self.added) if self._fails_on_old_code(name)],
            removed=gone,
            skipped=[name for name in ran if self._did("head", name, "skipped")],
            failing_before=self.failing_before,
            flaky=self.flaky,
            changed=changed,
            moved=list(self._moves.values()),
        )

    def fault(self) -> str | None:
        """A second run must be as well explained as the first, or a flake could hide a crash."""
        roles: list[Role] = ["head"] if self.broken else ["head", "head_again"]
        base_code = self._runs["base"].tests.exit_code
        runs = (self._runs[role] for role in roles if role in self._runs)
        faults = (run.fault(None if self.newly_failing(run) else base_code) for run in runs)
        return next(filter(None, faults), None)

    def concluded(
        self, suite: Suite, tests: TestResults, fault: str | None, status: CheckStatus
    ) -> Comparison:
        head, findings = self._runs["head"], list(self._findings(suite, tests))
        if fault:
            check = _restated(head, "failed", fault)
            findings.append(_found(suite, "failed_check", "tests"))
        elif status == "passed" and not (tests.passed or tests.flaky):
            why = "No test passed." if self.head.cases else "It ran no test."
            check = _restated(head, "untested", why)
        else:
            check = _restated(head, status)
        outcomes = {name: name in self._passing for name in self.head.cases}
        return Comparison([check], findings, tests, outcomes)

    def notes(self, suite: Suite, tests: TestResults) -> Iterator[Finding]:
        skipped = (name for name in self.added if self._did("head", name, "skipped"))
        yield from (_found(suite, "new_skipped", name) for name in skipped)
        for before, after in self._moves.items():
            yield _found(suite, "moved", after, f"It was {before}.")
        if not self.has_baseline:
            yield _found(suite, "no_baseline", detail=_ending(self._runs["base"])[-300:])

    def _findings(self, suite: Suite, tests: TestResults) -> Iterator[Finding]:
        kinds: dict[FindingKind, list[str]] = {
            "broken": tests.broken,
            "removed": tests.removed,
            "skipped": tests.skipped,
            "changed": tests.changed,
            "flaky": tests.flaky,
            "failing_before": tests.failing_before,
        }
        for kind, names in kinds.items():
            for index, name in enumerate(names):
                detail = self._detail(kind, name) if index < _MOST_DETAILS else ""
                yield _found(suite, kind, name, detail)

    def _detail(self, kind: FindingKind, name: str) -> str:
        if kind in ("broken", "flaky", "failing_before"):
            roles: list[Role] = ["head", "head_again", "base"]
            messages = (self._runs[role].message(name) for role in roles if role in self._runs)
            return next(filter(None, messages), "")
        if (old := self._runs.get("old_tests")) is None:
            return ""
        before = next((was for was, now in self._moves.items() if now == name), name)
        if kind == "changed":
            return (
                old.message(before) or (old.tested or _NOTHING).unloaded.get(name) or _ending(old)
            )
        outcome = {"passed": "passes", "failed": "fails"}.get(old.status(before) or "")
        return f"As the base had it, it {outcome} on the new code." if outcome else ""

    def _changed(self) -> list[str]:
        if (old := self._runs.get("old_tests")) is None:
            return []
        report = old.tested or _NOTHING
        failing = (self.now(name) for name in report.having("failed"))
        told = {*self.broken, *self.flaky, *self.failing_before}
        # One that failed before and no longer runs says nothing about the new code.
        told |= {self.now(name) for name in self.base_failures} - self._passing
        names = [name for name in failing if name not in told]
        if self._runs["head"].fault() or not old.fault():
            return names
        return [*names, *(report.unloaded or ["the test command"])]

    def _is_there(self, name: str) -> bool:
        """A subtest that passes may go unlisted, and its test then answers for it."""
        whole = self.base.cases[name].part_of if name in self.base.cases else None
        if whole and name not in self.head.cases:
            return self.now(whole) in self.head.cases and not self._did("old_tests", name, "failed")
        return name in self.head.cases

    def _is_flaky(self, name: str, unsteady: set[str]) -> bool:
        again = self._runs.get("head_again")
        statuses = {self.head.cases[name].status, again and again.status(name)}
        if "flaky" in statuses or {"passed", "failed"} <= statuses:
            return True
        return name in unsteady and "passed" in statuses

    def _fails_on_old_code(self, name: str) -> bool:
        """Also when its file cannot load there, as when it imports what the change adds."""
        run = self._runs.get("old_code")
        if run is None or not run.ended:
            return False
        if status := run.status(name):
            return status == "failed"
        return run.tests.status == "failed" and bool(run.fault())

    def _did(self, role: Role, name: str, status: str) -> bool:
        return role in self._runs and self._runs[role].status(name) == status


def _moves(base: TestReport, head: TestReport) -> dict[str, str]:
    """Tests that left one place and came to another under their own name."""
    gone, new = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for names, report, other in ((gone, base, head), (new, head, base)):
        for name in report.cases:
            if name not in other.cases:
                names[re.sub(r"^[^\[]*::", "", name)].append(name)
    alike = (own for own in gone if len(gone[own]) == len(new[own]))
    return {old: now for own in alike for old, now in zip(gone[own], new[own], strict=True)}


def _red(suite: Suite, run: Run) -> set[str]:
    """What failed, of that which is only flagged if it failed on the base too."""
    red = {check.name for check in run.checks if check.status == "failed"}
    if suite.bystander and not run.is_set_up:
        red.add("setup")
    if suite.bystander and run.tests.status == "failed" and (not suite.test_report or run.fault()):
        red.add("tests")
    return red


def _ending(run: Run) -> str:
    failed = run.setup if run.setup and not run.ran else run.tests
    return failed.output.strip()[-_OUTPUT_LETTERS:]


def _restated(run: Run, status: CheckStatus, why: str | None = None) -> Check:
    output = f"{why}\n\n{run.tests.output}" if why else run.tests.output
    return run.tests.model_copy(update={"status": status, "output": output})


def _found(suite: Suite, kind: FindingKind, name: str = "", detail: str = "") -> Finding:
    return Finding(kind=kind, module=suite.module, name=name, detail=detail)
