"""A module from package.json, alone or as a member of a workspace."""

import json
import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any

import yaml

from crewdock_broker.draft import settings
from crewdock_broker.draft.node_tests import Reporting, reporting
from crewdock_broker.draft.project import (
    Files,
    Found,
    chain,
    in_folder,
    report_in,
    strings,
    table,
    upwards,
    word,
)
from crewdock_broker.draft.versions import pinned

_USUAL_VERSION = 22
_LONG_TERM = ("argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen")
_CODENAMES = {
    f"lts/{name}": 4 + 2 * n for n, name in enumerate((*_LONG_TERM, "iron", "jod", "krypton"))
}
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_PNPM_BY_LOCK_VERSION = {"5": "7", "6": "8"}
_CHECKS = ("lint", "typecheck", "type-check", "check-types")


@dataclass(frozen=True)
class _Manager:
    name: str
    install: str
    tool: str | None = None
    """Installed with npm, since Corepack is gone from newer images and puts nothing on PATH."""


def read(files: Files, folder: str) -> Found | None:
    manifest = _manifest(files, folder)
    scripts = {k: v for k, v in table(manifest, "scripts").items() if isinstance(v, str)}
    script = _test_script(manifest)
    if _members(files, folder) and (script is None or _only_delegates(script)):
        return None
    root = _workspace_root(files, folder)
    manager, version = _manager(files, root), _version(files, folder, root)
    needs = ("dependencies", "devDependencies", "workspaces")
    has_needs = root != folder or any(manifest.get(key) for key in needs)
    reports = reporting(scripts, version)
    tools = " ".join(filter(None, (manager.tool, reports.tool)))
    return Found(
        name=(word(manifest, "name") or "").rpartition("/")[2],
        language="TypeScript" if files.has(folder, "tsconfig.json") else "JavaScript",
        image=f"node:{version}",
        description=word(manifest, "description"),
        setup=chain(
            f"npm install --global {tools}" if tools else None,
            in_folder(root, manager.install if has_needs else None),
        ),
        test=in_folder(folder, _test(manager, reports, scripts) if script else None),
        report=reports.report and report_in(folder, reports.report),
        checks={
            name: command
            for name in _CHECKS
            if word(scripts, name) and not re.search("--(fix|write|watch)", scripts[name])
            if (command := in_folder(folder, f"{manager.name} run {name}"))
        },
        needs=" ".join(name for key in needs for name in table(manifest, key)),
    )


def _test_script(manifest: dict[str, Any]) -> str | None:
    script = word(table(manifest, "scripts"), "test")
    return None if script is None or "no test specified" in script else script


def _only_delegates(script: str) -> bool:
    """To the members of its workspace, each of which is a module with its own report."""
    return bool(re.search(r"\b(turbo|lerna|nx|workspaces)\b|\s(-r|--recursive|-ws)\b", script))


def _test(manager: _Manager, reports: Reporting, scripts: dict[str, str]) -> str | None:
    # Without `run`, pnpm keeps the arguments for itself, and Bun starts a runner of its own.
    run = "npm test" if manager.name == "npm" else f"{manager.name} run test"
    # An audit asks the network, and its answer changes with the day and not with the code.
    audits = manager.name == "npm" and re.search(r"\baud(it)?\b", scripts.get("posttest", ""))
    before = "npm run pretest" if audits and "pretest" in scripts else None
    run += " --ignore-scripts" if audits else ""
    separator = "--" if manager.name == "npm" and reports.arguments else ""
    # Without CI, some runners wait for changes instead of ending.
    words = ("CI=true", reports.variables, run, separator, reports.arguments)
    return chain(before, " ".join(filter(None, words)))


def _manifest(files: Files, folder: str) -> dict[str, Any]:
    manifest = json.loads(files.text(folder, "package.json") or "{}")
    if not isinstance(manifest, dict):
        raise ValueError("it holds no object")
    return manifest


def _members(files: Files, folder: str) -> list[str]:
    listed = _manifest(files, folder).get("workspaces")
    listed = listed or settings.load(files, posixpath.join(folder, "pnpm-workspace.yaml"))
    return strings(listed.get("packages") if isinstance(listed, dict) else listed)


def _workspace_root(files: Files, folder: str) -> str:
    for root in upwards(folder)[1:]:
        try:
            patterns = _members(files, root)
        except (ValueError, yaml.YAMLError):
            continue
        if any(fnmatch(folder, posixpath.normpath(posixpath.join(root, p))) for p in patterns):
            return root
    return folder


def _manager(files: Files, root: str) -> _Manager:
    declared = word(_manifest(files, root), "packageManager") or ""
    named = re.match(r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)", declared)
    locks = {name: file for file, name in _LOCK_FILES.items() if files.has(root, file)}
    usual = "pnpm" if files.has(root, "pnpm-workspace.yaml") else "npm"
    name, version = named.groups() if named else (next(iter(locks), usual), None)
    if name == "npm":
        return _Manager(name, "npm ci" if name in locks else "npm install --no-package-lock")
    version = version or _major_of(name, files.start_of(root, locks[name]) if name in locks else "")
    if name == "yarn" and version.partition(".")[0] != "1":
        install = "yarn install --immutable" if name in locks else "yarn install --no-immutable"
        # Any Yarn hands over to the repository's own copy, whose version npm may not have.
        has_own = word(settings.load(files, posixpath.join(root, ".yarnrc.yml")), "yarnPath")
        version = version.partition(".")[0] if has_own else version
        return _Manager(name, install, f"@yarnpkg/cli-dist@{version}")
    unlocked = "--no-save" if name == "bun" else "--no-lockfile"
    install = f"{name} install {'--frozen-lockfile' if name in locks else unlocked}"
    return _Manager(name, install, f"{name}@{version}")


def _major_of(manager: str, lock_file: str) -> str:
    if manager == "pnpm":
        written = re.search(r"lockfileVersion: '?(\d+)", lock_file)
        return _PNPM_BY_LOCK_VERSION.get(written[1] if written else "", "10")
    return "4" if "__metadata:" in lock_file else "1"


def _version(files: Files, folder: str, root: str) -> int:
    chosen = pinned(files, folder, "node", ".nvmrc", ".node-version").lower()
    if chosen in _CODENAMES:
        return _CODENAMES[chosen]
    if chosen in ("lts/*", "lts", "node", "stable", "latest"):
        return max(_CODENAMES.values())
    manifests = (_manifest(files, where) for where in (folder, root))
    stated = (word(table(each, key), "node") for each in manifests for key in ("volta", "engines"))
    newest = (chosen or next(filter(None, stated), "")).rpartition("||")[2].strip()
    major = re.match(r"[>=^~v ]*(\d\d)", newest)
    if major is None:
        return _USUAL_VERSION
    open_ended = newest.startswith(">") and "<" not in newest
    return max(int(major[1]), _USUAL_VERSION) if open_ended else int(major[1])
