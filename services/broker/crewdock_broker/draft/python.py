"""A module from pyproject.toml, setup.py, a Pipfile or requirements.txt. setup.py is never run."""

import re
import tomllib
from typing import Any

from packaging.specifiers import SpecifierSet

from crewdock_broker.draft.project import Files, Found, in_folder, report_in, table, word
from crewdock_broker.draft.python_setup import Installer, installer
from crewdock_broker.draft.python_tests import runner
from crewdock_broker.draft.versions import pinned

# Those that most packages have wheels for come first.
_VERSIONS = ("3.12", "3.13", "3.11", "3.14", "3.10", "3.9", "3.8")


def read(files: Files, folder: str) -> Found | None:
    manifest = tomllib.loads(files.text(folder, "pyproject.toml"))
    project = table(manifest, "project") or table(manifest, "tool", "poetry")
    how = installer(files, folder, manifest)
    if how is None:
        return None
    tests, versions = runner(files, folder, manifest, how.needs), _versions(files, folder, project)
    return Found(
        name=word(project, "name"),
        language="Python",
        image=f"python:{versions[0]}",
        versions=versions,
        description=word(project, "description"),
        setup=in_folder(folder, how.setup(tests.package if tests else None)),
        test=in_folder(folder, how.run + tests.command if tests else None),
        report=report_in(folder, tests.report) if tests and tests.report else None,
        checks=_checks(files, folder, manifest, how),
        env=how.env,
        needs=how.needs,
    )


def _checks(files: Files, folder: str, manifest: dict[str, Any], how: Installer) -> dict[str, str]:
    """Only what the project both configures and installs, so at the version that it chose."""
    is_installed = re.search(r"\bruff\b", how.needs)
    is_configured = "ruff" in table(manifest, "tool") or files.nearest(
        folder, "ruff.toml", ".ruff.toml"
    )
    lint = in_folder(folder, f"{how.run}ruff check .")
    return {"lint": lint} if lint and is_installed and is_configured else {}


def _versions(files: Files, folder: str, project: dict[str, Any]) -> list[str]:
    pipfile = table(tomllib.loads(files.text(folder, "Pipfile")), "requires")
    chosen = pinned(files, folder, "python", ".python-version") or word(pipfile, "python_version")
    if version := re.match(r"(?:c?python[-@]?)?(3\.\d+)", chosen or ""):
        return [version[1]]
    allowed = SpecifierSet(word(project, "requires-python") or _poetrys_range(project))
    fitting = [v for v in _VERSIONS if f"{v}.0" in allowed or f"{v}.99" in allowed]
    return fitting or [_VERSIONS[0]]


def _poetrys_range(project: dict[str, Any]) -> str:
    written = (word(table(project, "dependencies"), "python") or "").rpartition("||")[2]
    operators = {"^": ">=", "~": "==", "~=": ">=", "": "==", "=": "=="}
    bounds = re.findall(r"([<>=!^~]*) *(3\.\d+)[\d.*]*", written)
    translated = ((operators.get(sign, sign), version) for sign, version in bounds)
    return ",".join(f"{s}{v}.*" if s in ("==", "!=") else f"{s}{v}" for s, v in translated)
