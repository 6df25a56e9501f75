"""A module from package.json, alone or as a member of a workspace."""

import json
import posixpath
import re
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

import yaml

from crewdock_broker.draft.project import Files, Found, in_folder, table, word

_USUAL_VERSION = 22
_INSTALLS = {
    "pnpm-lock.yaml": ("corepack pnpm", "install --frozen-lockfile"),
    "yarn.lock": ("corepack yarn", "install --frozen-lockfile"),
    "package-lock.json": ("npm", "ci"),
    "npm-shrinkwrap.json": ("npm", "ci"),
}


def read(files: Files, folder: str) -> Found | None:
    manifest = _manifest(files, folder)
    script = word(table(manifest, "scripts"), "test")
    has_tests = script is not None and "no test specified" not in script
    if _members(files, folder) and not has_tests:
        return None
    root = _workspace_root(files, folder)
    manager, install = _manager(files, root)
    needs = ("dependencies", "devDependencies", "workspaces")
    has_needs = root != folder or any(manifest.get(key) for key in needs)
    return Found(
        name=(word(manifest, "name") or "").rpartition("/")[2],
        language="TypeScript" if files.has(folder, "tsconfig.json") else "JavaScript",
        image=f"node:{_version(files, root)}",
        description=word(manifest, "description"),
        setup=in_folder(root, f"{manager} {install}" if has_needs else None),
        # Without CI, some runners wait for changes instead of ending.
        test=in_folder(folder, f"CI=true {manager} test" if has_tests else None),
    )


def _manifest(files: Files, folder: str) -> dict[str, Any]:
    manifest = json.loads(files.text(folder, "package.json") or "{}")
    if not isinstance(manifest, dict):
        raise ValueError("package.json holds no object")
    return manifest


def _members(files: Files, folder: str) -> list[str]:
    listed = _manifest(files, folder).get("workspaces")
    listed = listed or yaml.safe_load(files.text(folder, "pnpm-workspace.yaml"))
    patterns = listed.get("packages") if isinstance(listed, dict) else listed
    return [p for p in patterns if isinstance(p, str)] if isinstance(patterns, list) else []


def _workspace_root(files: Files, folder: str) -> str:
    for parent in PurePosixPath(folder).parents:
        root = "/".join(parent.parts)
        try:
            patterns = _members(files, root)
        except (ValueError, yaml.YAMLError):
            continue
        if any(fnmatch(folder, posixpath.normpath(posixpath.join(root, p))) for p in patterns):
            return root
    return folder


def _manager(files: Files, root: str) -> tuple[str, str]:
    for lock_file, commands in _INSTALLS.items():
        if files.has(root, lock_file):
            return commands
    if files.has(root, "pnpm-workspace.yaml"):
        return "corepack pnpm", "install --no-lockfile"
    # A lock file written by setup would end up in the agent's commit.
    return "npm", "install --no-package-lock"


def _version(files: Files, root: str) -> int:
    chosen = files.text(root, ".nvmrc") or files.text(root, ".node-version")
    wanted = chosen or word(table(_manifest(files, root), "engines"), "node") or ""
    newest = wanted.rpartition("||")[2].strip()
    major = re.match(r"[>=^~v ]*(\d\d)", newest)
    if major is None:
        return _USUAL_VERSION
    open_ended = newest.startswith(">") and "<" not in newest
    return max(int(major[1]), _USUAL_VERSION) if open_ended else int(major[1])
