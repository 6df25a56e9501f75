"""Services, variables and versions from the job of a CI workflow that tests a module."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from crewdock_broker.draft import services, settings
from crewdock_broker.draft.project import Files, Found, items, strings, table, word
from crewdock_broker.draft.services import Surroundings
from crewdock_contracts.architecture import Service

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_IN_MATRIX = re.compile(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}")
_PORT_OF_SERVICE = re.compile(r"job\.services\.[\w-]+\.ports\W+(\d+)\W*")
_SYSTEM_PACKAGES = re.compile(r"\bapt(?:-get)? +(?:-\S+ +)*install +([^\n&|;]+)")
_IN_NODE = r"\b(npm|pnpm|yarn|bun)\b.*\btest|\b(jest|vitest|mocha)\b|--test\b"
_IN_JAVA = r"\b(mvnw?|gradlew?)\b.*\b(test|verify|check|build|package|install)\b"
_RUNS_TESTS = {
    "Python": r"\b(py\.?test|tox|nox|unittest|coverage run|manage\.py test)\b",
    "JavaScript": _IN_NODE,
    "TypeScript": _IN_NODE,
    "Go": r"\b(go test|gotestsum)\b",
    "Rust": r"\bcargo\b.*\b(test|nextest)\b",
    "Java": _IN_JAVA,
    "Kotlin": _IN_JAVA,
}
_RUNS_ANY_TESTS = r"\b(make|just|task)\b.*\btest|\btests?\.sh\b|\bscripts?/test"
_FOR_ANOTHER_PURPOSE = re.compile(r"bench|fuzz|miri|sanitiz|nightly|\bdocs?\b")
_INSTALLS = re.compile(r"(?m)^.*\b(pip3?|pipx|uv|poetry|npm|go) (\S+ )?(install|add)\b[^&;\n]*")


@dataclass(frozen=True)
class Step:
    path: str
    workflow: dict[str, Any]
    job: dict[str, Any]
    step: dict[str, Any]

    @property
    def folder(self) -> str:
        owners = (self.step, *(table(o, "defaults", "run") for o in (self.job, self.workflow)))
        start = next(filter(None, (word(o, "working-directory") for o in owners)), ".")
        moved = re.search(r"(?m)(?:^|&&|;)\s*cd\s+[\"']?([^\s\"';&]+)", self.step["run"])
        return posixpath.normpath(posixpath.join(start, moved[1] if moved else "."))

    def is_for(self, folder: str, language: str) -> bool:
        run = _INSTALLS.sub("", self.step["run"])
        is_near = self.folder in (folder, ".") or "${{" in self.folder
        if re.search(_RUNS_TESTS[language], run):
            return is_near
        return self.folder == (folder or ".") and bool(re.search(_RUNS_ANY_TESTS, run))

    def is_in_shared_job(self, folder: str) -> bool:
        return any(replace(self, step=s).folder not in (folder, ".") for s in _commands(self.job))

    def versions_of(self, toolchain: str) -> list[str]:
        """All that its job sets up, as major.minor."""
        steps = items(self.job.get("steps"))
        asked = " ".join(word(table(s, "with"), f"{toolchain}-version") or "" for s in steps)
        matrix = table(self.job, "strategy", "matrix")
        written = _IN_MATRIX.sub(lambda part: " ".join(strings(matrix.get(part[1]))), asked)
        return re.findall(r"(?<!\S)\d+\.\d+", written)

    def resolve(self, text: str, depth: int = 2) -> str | None:
        return settings.substitute(_EXPRESSION, lambda part: self._value(part[1], depth), text)

    def _value(self, expression: str, depth: int) -> str | None:
        scope, _, name = expression.partition(".")
        if port := _PORT_OF_SERVICE.fullmatch(expression):
            return port[1]
        if scope == "matrix":
            return next(iter(strings(table(self.job, "strategy", "matrix").get(name))), None)
        outer = word(table(self.workflow, "env") | table(self.job, "env"), name)
        return self.resolve(outer, depth - 1) if scope == "env" and outer and depth else None


def steps_in(files: Files) -> list[Step]:
    """A workflow counts as read only once it has given something."""
    used = len(files.used)
    paths = sorted(filter(_WORKFLOW.fullmatch, files.paths))
    read = (files.unless_broken(path, partial(_steps, files, path)) for path in paths)
    steps = [step for each in read for step in each or []]
    del files.used[used:]
    return steps


def _steps(files: Files, path: str) -> list[Step]:
    workflow = settings.load(files, path)
    jobs = {name: table(job) for name, job in table(workflow, "jobs").items()}
    return [
        Step(path, workflow, job, step)
        for name, job in jobs.items()
        if not re.search("windows|macos", word(job, "runs-on") or "")
        if not _FOR_ANOTHER_PURPOSE.search(f"{posixpath.basename(path)} {name}")
        for step in _commands(job)
    ]


def _commands(job: dict[str, Any]) -> list[dict[str, Any]]:
    return [step for step in items(job.get("steps")) if word(table(step), "run")]


def step_for(steps: list[Step], folder: str, found: Found) -> Step | None:
    """One in the module's own folder before one at the root, then one with services."""
    fitting = (step for step in steps if step.is_for(folder, found.language))
    return max(fitting, key=lambda s: (s.folder == folder, "services" in s.job), default=None)


def image_for(steps: list[Step], folder: str, found: Found) -> str:
    """An old lock file often has no wheels for a version that is newer than any that CI tests."""
    toolchain = found.image.partition(":")[0]
    fitting = (step for step in steps if step.is_for(folder, found.language))
    tested = {version for step in fitting for version in step.versions_of(toolchain)}
    return next((f"{toolchain}:{v}" for v in found.versions if v in tested), found.image)


def surroundings(files: Files, at: Step, folder: str, needs: str) -> Surroundings:
    files.has("", at.path)
    entries = {name: table(entry) for name, entry in table(at.job, "services").items()}
    started = list(filter(None, (_service(files, at, *each) for each in entries.items())))
    env: dict[str, str] = {}
    for owner in (at.workflow, at.job, table(at.job, "container"), at.step):
        env |= settings.variables(owner.get("env"))
    # One job often tests several modules, of which only some have a database.
    if at.is_in_shared_job(folder) and not any(
        services.may_be_used_by(each, needs) for each in started
    ):
        started = []
    ports = [port for entry in entries.values() for port in items(entry.get("ports"))]
    env = settings.known(files, at.path, env, at.resolve)
    files.notes += _system_packages(at)
    return Surroundings(started, services.on_own_ports(env, services.moved_ports(ports)))


def _service(files: Files, at: Step, name: str, entry: dict[str, Any]) -> Service | None:
    written = word(entry, "image") or ""
    env = settings.known(files, at.path, settings.variables(entry.get("env")), at.resolve)
    options = shlex.split((word(entry, "options") or "").replace("--health-cmd=", "--health-cmd "))
    ready = dict(pairwise(options)).get("--health-cmd", "")
    return services.service(files, name, at.resolve(written) or written, env, None, ready)


def _system_packages(at: Step) -> Iterator[str]:
    """Not drafted: they are Ubuntu's names, and the official images have many of them already."""
    runs = "\n".join(step["run"] for step in _commands(at.job))
    words = " ".join(_SYSTEM_PACKAGES.findall(runs.replace("\\\n", " "))).split()
    if names := [name for name in words if name[0].isalnum()]:
        yield f"{at.path} installs {', '.join(names)}. Add any that is missing to `packages`."
