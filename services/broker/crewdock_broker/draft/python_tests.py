"""Which runner finds all of a Python project's tests, and how it writes a JUnit report."""

import posixpath
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from typing import Any

from crewdock_broker.draft.project import Files, table, upwards

_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
_FOUND_BY_PYTEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_LOADS_TESTS = re.compile(rb"^def load_tests\([^,)]+,", re.MULTILINE)


@dataclass(frozen=True)
class Runner:
    command: str
    report: str | None = None
    package: str | None = None
    """Installed with the project, unless that depends on it already."""


def runner(files: Files, folder: str, manifest: dict[str, Any], needs: str) -> Runner | None:
    """pytest finds both styles of test, but not those that unittest gets from `load_tests`."""
    paths = set(files.inside(folder))
    tests = sorted(filter(_TEST_FILE.fullmatch, paths))
    if not tests:
        return None
    if "pytest" in needs:
        return _pytest(tests)
    if files.has(folder, "manage.py"):
        return Runner("python manage.py test")
    names = set(map(posixpath.basename, paths))
    if table(manifest, "tool", "pytest") or names & {"conftest.py", "pytest.ini"}:
        return _pytest(tests)
    packages = {posixpath.join(up, "__init__.py") for test in tests for up in upwards(test)[1:]}
    if any(files.holds(folder, name, _LOADS_TESTS) for name in [*tests, *packages & paths]):
        return _unittest(files, folder, tests, paths)
    return _pytest(tests)


def _pytest(tests: list[str]) -> Runner:
    by_itself = any(map(_FOUND_BY_PYTEST.fullmatch, tests))
    also = "" if by_itself else " -o 'python_files=test.py tests.py'"
    report = "junit-pytest.xml"
    return Runner(f"python -m pytest{also} --junitxml={report}", report, "pytest")


def _unittest(files: Files, folder: str, tests: list[str], paths: set[str]) -> Runner:
    """Discovery starts in one folder, and enters only the packages in it."""
    starts = {test: _imported_from(test, paths) for test in tests}
    [(start, _)] = Counter(starts.values()).most_common(1)
    if missed := [posixpath.join(folder, test) for test in tests if starts[test] != start]:
        more = f" and {len(missed) - 1} more" if missed[1:] else ""
        files.notes.append(
            f"unittest will not find {missed[0]}{more}: it enters only folders with an __init__.py."
        )
    is_usual = all(posixpath.basename(t).startswith("test") for t in tests if starts[t] == start)
    options = ["-s", f"./{start}"] if start else []
    options += [] if is_usual else ["-p", "*test*.py"]
    report = "junit-unittest.xml"
    command = ["python", "-m", "xmlrunner", "discover", *options, "--output-file", report]
    return Runner(shlex.join(command), report, "unittest-xml-reporting")


def _imported_from(test: str, paths: set[str]) -> str:
    return next(up for up in upwards(test)[1:] if not up or f"{up}/__init__.py" not in paths)
