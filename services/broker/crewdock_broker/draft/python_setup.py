"""How a Python project's dependencies are installed: by the tool whose lock file it has."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import Any

from crewdock_broker.draft.project import Files, chain, items, strings, table, word

_PIP = "python -m pip install"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_TEST_REQUIREMENTS = (
    *(f"requirements{mark}{group}.txt" for group in _TEST_GROUPS for mark in "-_/"),
    *(f"{group}{mark}requirements.txt" for group in _TEST_GROUPS for mark in "-_"),
    "tests/requirements.txt",
)


@dataclass(frozen=True)
class Installer:
    needs: str
    """Names what gets installed."""
    install: str | None = None
    add: str = _PIP
    """Installs more into the same environment."""
    arguments: Sequence[str] = ()
    run: str = ""
    """Goes before a command that needs the environment."""
    env: Mapping[str, str] = field(default_factory=dict)

    def setup(self, runner: str | None) -> str | None:
        is_declared = self.install and re.search(rf"\b{runner}\b", self.needs)
        is_there = is_declared or runner in self.arguments
        more = [*self.arguments, *([runner] if runner and not is_there else [])]
        return chain(self.install, f"{self.add} {shlex.join(more)}" if more else None)


def installer(files: Files, folder: str, manifest: dict[str, Any]) -> Installer | None:
    """None where pyproject.toml only holds the settings of tools."""
    if "project" in manifest and (root := _uv_root(files, folder)) is not None:
        return _uv(files, folder, root, manifest)
    poetry = table(manifest, "tool", "poetry")
    if files.has(folder, "poetry.lock") or {"dependencies", "package-mode", "group"} & set(poetry):
        return _poetry(manifest, poetry)
    if files.has(folder, "Pipfile"):
        return _pipenv(files, folder)
    return _pip(files, folder, manifest)


def _uv_root(files: Files, folder: str) -> str | None:
    root, _ = files.nearest(folder, "uv.lock") or (None, None)
    if root is None or root == folder:
        return root
    workspace = table(tomllib.loads(files.text(root, "pyproject.toml")), "tool", "uv", "workspace")
    members = (
        posixpath.normpath(posixpath.join(root, m)) for m in strings(workspace.get("members"))
    )
    return root if any(fnmatch(folder, member) for member in members) else None


def _uv(files: Files, folder: str, root: str, manifest: dict[str, Any]) -> Installer:
    project, groups = table(manifest, "project"), table(manifest, "dependency-groups")
    extra, group = _for_tests(table(project, "optional-dependencies")), _for_tests(groups)
    options = ["--all-packages"] if root != folder else []
    options += ["--extra", extra] if extra else []
    options += ["--group", group] if group and group != "dev" else []
    dev = strings(table(manifest, "tool", "uv").get("dev-dependencies")) + _group(groups, "dev")
    return Installer(
        needs=" ".join([*_declared(project), *_group(groups, group), *dev]),
        install=f"{_PIP} uv && {shlex.join(['uv', 'sync', '--frozen', *options])}",
        add="uv pip install",
        run="uv run --no-sync ",
    )


def _poetry(manifest: dict[str, Any], poetry: dict[str, Any]) -> Installer:
    project, groups = table(manifest, "project"), table(poetry, "group")
    extra = _for_tests(table(project, "optional-dependencies") | table(poetry, "extras"))
    optional = {name for name in groups if table(groups, name).get("optional")}
    options = ["--extras", extra] if extra else []
    options += [word for name in _TEST_GROUPS if name in optional for word in ("--with", name)]
    installed = [name for name in groups if name in _TEST_GROUPS or name not in optional]
    tables = [table(poetry, "dependencies"), table(poetry, "dev-dependencies")]
    tables += [table(groups, name, "dependencies") for name in installed]
    standard = table(manifest, "dependency-groups")
    named = [*_declared(project), *_group(standard, _for_tests(standard))]
    return Installer(
        needs=" ".join([*named, *(name for each in tables for name in each)]),
        install=f"{_PIP} poetry && {shlex.join(['poetry', 'install', '-n', *options])}",
        add=f"poetry run {_PIP}",
        run="poetry run ",
        # By default it lives in the download cache, which sandboxes share.
        env={"POETRY_VIRTUALENVS_IN_PROJECT": "true"},
    )


def _pipenv(files: Files, folder: str) -> Installer:
    pipfile = tomllib.loads(files.text(folder, "Pipfile"))
    command = "sync --dev" if files.has(folder, "Pipfile.lock") else "install --dev --skip-lock"
    return Installer(
        needs=" ".join([*table(pipfile, "packages"), *table(pipfile, "dev-packages")]),
        install=f"{_PIP} pipenv && pipenv {command}",
        add=f"pipenv run {_PIP}",
        run="pipenv run ",
    )


def _pip(files: Files, folder: str, manifest: dict[str, Any]) -> Installer | None:
    project, groups = table(manifest, "project"), table(manifest, "dependency-groups")
    for_tests = next((name for name in _TEST_REQUIREMENTS if files.has(folder, name)), None)
    lists = [name for name in ("requirements.txt", for_tests) if name and files.has(folder, name)]
    is_package = _is_package(files, folder, manifest)
    if not (project or is_package or lists or table(manifest, "tool", "pytest")):
        return None
    older = files.text(folder, "setup.py") + files.text(folder, "setup.cfg")
    extra = _for_tests(table(project, "optional-dependencies")) or _older_extra(older)
    own = ["-e", f".[{extra}]" if extra else "."] if is_package else _declared(project)
    # Spelt out, because only a recent pip can install a dependency group.
    grouped = _group(groups, _for_tests(groups))
    listed = [re.sub("#.*", "", files.text(folder, name)) for name in lists]
    return Installer(
        needs=" ".join([*_declared(project), *grouped, *listed]),
        arguments=[*own, *(each for name in lists for each in ("-r", name)), *grouped],
    )


def _is_package(files: Files, folder: str, manifest: dict[str, Any]) -> bool:
    """An application may list its dependencies, and still not be something that pip can build."""
    in_src = "project" in manifest and any(p.startswith("src/") for p in files.inside(folder))
    return files.has(folder, "setup.py") or "build-system" in manifest or in_src


def _older_extra(setup_files: str) -> str | None:
    """pip only warns of an extra that turns out not to exist."""
    after = setup_files.partition("extras_require")[2]
    return _for_tests(dict.fromkeys(re.findall(r"""(?m)(?:^|["'])(\w+)["']?\s*[:=]""", after)))


def _for_tests(groups: Mapping[str, object]) -> str | None:
    return next((name for name in _TEST_GROUPS if name in groups), None)


def _declared(project: dict[str, Any]) -> list[str]:
    extras = table(project, "optional-dependencies")
    return strings(project.get("dependencies")) + strings(extras.get(_for_tests(extras) or ""))


def _group(groups: dict[str, Any], name: str | None) -> list[str]:
    """Each group counts once, however often it is included."""
    wanted, requirements = [name], []
    for each in wanted:
        entries = items(groups.get(each or ""))
        requirements += strings(entries)
        included = dict.fromkeys(word(table(entry), "include-group") for entry in entries)
        wanted += [group for group in included if group and group not in wanted]
    return requirements
