"""A module from pyproject.toml, setup.py or requirements.txt. setup.py is never run."""

import re
import shlex
import tomllib
from typing import Any

from packaging.specifiers import SpecifierSet

from crewdock_broker.draft.project import Files, Found, in_folder, table, word

# Those that most packages have wheels for come first.
_VERSIONS = ("3.12", "3.13", "3.11", "3.14", "3.10", "3.9", "3.8")
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_TEST_REQUIREMENTS = (
    *(f"requirements{mark}{group}.txt" for group in _TEST_GROUPS for mark in "-_/"),
    *(f"{group}-requirements.txt" for group in _TEST_GROUPS),
    "tests/requirements.txt",
)
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")


def read(files: Files, folder: str) -> Found | None:
    manifest = tomllib.loads(files.text(folder, "pyproject.toml"))
    project = table(manifest, "project") or table(manifest, "tool", "poetry")
    has_setup_py = files.has(folder, "setup.py")
    for_tests = next((name for name in _TEST_REQUIREMENTS if files.has(folder, name)), None)
    requirements = [n for n in ("requirements.txt", for_tests) if n and files.has(folder, n)]
    in_src = any(path.startswith("src/") for path in files.inside(folder))
    is_package = has_setup_py or _is_package(manifest, project) or (bool(project) and in_src)
    if not (project or is_package or requirements or table(manifest, "tool", "pytest")):
        return None
    wanted = ["-e", _editable(project)] if is_package else _strings(project.get("dependencies"))
    wanted += [argument for name in requirements for argument in ("-r", name)]
    wanted += _test_requirements(manifest)
    has_tests = any(map(_TEST_FILE.fullmatch, files.inside(folder)))
    is_django = has_tests and files.has(folder, "manage.py") and "pytest" not in str(manifest)
    wanted += [] if is_django or not has_tests or "pytest" in wanted else ["pytest"]
    setup = shlex.join(["python", "-m", "pip", "install", *wanted]) if wanted else None
    test = "python manage.py test" if is_django else "python -m pytest" if has_tests else None
    return Found(
        name=word(project, "name"),
        language="Python",
        image=f"python:{_version(files, folder, project)}",
        description=word(project, "description"),
        setup=in_folder(folder, setup),
        test=in_folder(folder, test),
    )


def _is_package(manifest: dict[str, Any], project: dict[str, Any]) -> bool:
    """An application may list its dependencies, and still not be something that pip can build."""
    return "build-system" in manifest and project.get("package-mode") is not False


def _editable(project: dict[str, Any]) -> str:
    extra = next((g for g in _TEST_GROUPS if g in table(project, "optional-dependencies")), None)
    return f".[{extra}]" if extra else "."


def _test_requirements(manifest: dict[str, Any]) -> list[str]:
    """Spelt out, because only a recent pip can install a dependency group."""
    groups = table(manifest, "dependency-groups")
    if name := next((group for group in _TEST_GROUPS if group in groups), None):
        return _group(groups, name)
    poetry = table(manifest, "tool", "poetry")
    tables = [table(poetry, "group", group, "dependencies") for group in _TEST_GROUPS]
    return [name for each in (*tables, table(poetry, "dev-dependencies")) for name in each]


def _group(groups: dict[str, Any], name: str) -> list[str]:
    others = {key: value for key, value in groups.items() if key != name}
    items = groups[name] if isinstance(groups.get(name), list) else []
    included = (word(table(item), "include-group") for item in items)
    return _strings(items) + [each for group in included if group for each in _group(others, group)]


def _strings(items: object) -> list[str]:
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def _version(files: Files, folder: str, project: dict[str, Any]) -> str:
    chosen = files.text(folder, ".python-version") or files.text("", ".python-version")
    if pinned := re.match(r"3\.\d+", chosen):
        return pinned[0]
    poetry = re.match(r"(?:\^|>=) *(3\.\d+)", word(table(project, "dependencies"), "python") or "")
    allowed = SpecifierSet(word(project, "requires-python") or (f">={poetry[1]}" if poetry else ""))
    fitting = (v for v in _VERSIONS if f"{v}.0" in allowed or f"{v}.99" in allowed)
    return next(fitting, _VERSIONS[0])
