"""A module from pyproject.toml, setup.py, a Pipfile or requirements.txt. setup.py is never run."""

import re
import tomllib
from typing import Any

from packaging.specifiers import SpecifierSet

from crewdock_broker.draft.project import Files, Found, in_folder, report_in, table, word
from crewdock_broker.draft.python_setup import Installer, installer
from crewdock_broker.draft.versions import pinned

# Those that most packages have wheels for come first.
_VERSIONS = ("3.12", "3.13", "3.11", "3.14", "3.10", "3.9", "3.8")
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
_FOUND_BY_PYTEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_REPORT = "junit-pytest.xml"


def read(files: Files, folder: str) -> Found | None:
    manifest = tomllib.loads(files.text(folder, "pyproject.toml"))
    project = table(manifest, "project") or table(manifest, "tool", "poetry")
    tests = list(filter(_TEST_FILE.fullmatch, files.inside(folder)))
    how = installer(files, folder, manifest)
    if how is None:
        return None
    is_django = bool(tests) and files.has(folder, "manage.py") and "pytest" not in how.needs
    uses_pytest = bool(tests) and not is_django
    test = _pytest(tests) if uses_pytest else "python manage.py test"
    if uses_pytest and "pytest" not in how.needs:
        files.notes.append(
            f"{folder or 'The project'} does not depend on pytest, which is drafted for its report."
            " It leaves out the tests that unittest finds by `load_tests`, so compare the count"
            " that `crewdock check` prints with your own runner's."
        )
    return Found(
        name=word(project, "name"),
        language="Python",
        image=f"python:{_version(files, folder, project)}",
        description=word(project, "description"),
        setup=in_folder(folder, how.setup(with_pytest=uses_pytest)),
        test=in_folder(folder, how.run + test if tests else None),
        report=report_in(folder, _REPORT) if uses_pytest else None,
        checks=_checks(files, folder, manifest, how),
        env=how.env,
        needs=how.needs,
    )


def _pytest(tests: list[str]) -> str:
    by_itself = any(map(_FOUND_BY_PYTEST.fullmatch, tests))
    also = "" if by_itself else " -o 'python_files=test.py tests.py'"
    return f"python -m pytest{also} --junitxml={_REPORT}"


def _checks(files: Files, folder: str, manifest: dict[str, Any], how: Installer) -> dict[str, str]:
    """Only what the project both configures and installs, so at the version that it chose."""
    is_installed = re.search(r"\bruff\b", how.needs)
    is_configured = "ruff" in table(manifest, "tool") or files.nearest(
        folder, "ruff.toml", ".ruff.toml"
    )
    lint = in_folder(folder, f"{how.run}ruff check .")
    return {"lint": lint} if lint and is_installed and is_configured else {}


def _version(files: Files, folder: str, project: dict[str, Any]) -> str:
    pipfile = table(tomllib.loads(files.text(folder, "Pipfile")), "requires")
    chosen = pinned(files, folder, "python", ".python-version") or word(pipfile, "python_version")
    if version := re.match(r"(?:c?python[-@]?)?(3\.\d+)", chosen or ""):
        return version[1]
    allowed = SpecifierSet(word(project, "requires-python") or _poetrys_range(project))
    fitting = (v for v in _VERSIONS if f"{v}.0" in allowed or f"{v}.99" in allowed)
    return next(fitting, _VERSIONS[0])


def _poetrys_range(project: dict[str, Any]) -> str:
    written = (word(table(project, "dependencies"), "python") or "").rpartition("||")[2]
    operators = {"^": ">=", "~": "==", "~=": ">=", "": "==", "=": "=="}
    bounds = re.findall(r"([<>=!^~]*) *(3\.\d+)[\d.*]*", written)
    translated = ((operators.get(sign, sign), version) for sign, version in bounds)
    return ",".join(f"{s}{v}.*" if s in ("==", "!=") else f"{s}{v}" for s, v in translated)
