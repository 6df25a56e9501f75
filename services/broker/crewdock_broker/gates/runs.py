"""Runs modules' commands on a commit, each time in a new sandbox, and never the same run twice."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from crewdock_broker.folders import ProjectFolders
from crewdock_broker.gates import reports
from crewdock_broker.gates.junit import Unreadable
from crewdock_broker.gates.results import Run
from crewdock_broker.gates.suites import Commands, set_up, without_tests
from crewdock_broker.repository.checkouts import Checkout
from crewdock_broker.repository.store import Store, exclusively, off_the_loop
from crewdock_broker.repository.workspace import Workspace
from crewdock_broker.shell import EffectFailed, Shell, Shells
from crewdock_contracts.environment import Environment
from crewdock_contracts.evidence import Suite

_KEEP_SECONDS = 24 * 3600
"""What setup downloads, and what an image's tag names, can change under the same commands."""
_KEEP_GOING = 'export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-} --continue-on-collection-errors"; '

_under_way: WeakValueDictionary[tuple[Path, str], asyncio.Lock] = WeakValueDictionary()


class Subject(NamedTuple):
    """What a run is of."""

    commit: str
    tree: str
    again: bool = False
    """A second run, to tell a flake."""
    crossed: bool = False
    """One side's tests on the other's code, where some test files may not load."""


@dataclass(frozen=True)
class Runner:
    """For the modules that share an environment. Each run follows the setup of them all."""

    folders: ProjectFolders
    shells: Shells
    environment: Environment | None
    suites: Sequence[Suite]
    afresh: bool = False

    async def run(self, subject: Subject, suites: Sequence[Suite]) -> dict[str, Run]:
        """By module. A gate that wants a run which is under way waits for it."""
        key = self._key(subject) if self.environment else "the project's container"
        async with _under_way.setdefault((self.folders.private, key), asyncio.Lock()):
            runs = await off_the_loop(lambda: self._recall(subject, suites))
            if missing := [suite for suite in suites if suite.module not in runs]:
                runs |= await self._perform(subject, missing)
                await off_the_loop(lambda: self._keep(subject, missing, runs))
        return runs

    async def _perform(self, subject: Subject, suites: Sequence[Suite]) -> dict[str, Run]:
        if not any(s.setup_command or s.test_command or s.checks for s in suites):
            return {suite.module: Run(tests=without_tests(suite)) for suite in suites}
        async with self.shells.fresh(self.environment) as shell, self._checked_out(shell, subject):
            setups = {check.subject: check for check in await set_up(shell, self.suites, ())}
            runs = {
                s.module: Run(setup=setups.get(s.module), tests=without_tests(s)) for s in suites
            }
            ready = [s for s in suites if runs[s.module].is_set_up]
            shared: dict[tuple[str | None, str | None], Run] = {}
            for suite in (suite for suite in ready if suite.test_command):
                key = suite.test_command, suite.test_report
                shared[key] = run = shared.get(key) or await self._test(shell, suite, subject)
                tests = run.tests.model_copy(update={"subject": suite.module})
                runs[suite.module] = run.model_copy(
                    update={"setup": setups.get(suite.module), "tests": tests, "checks": []}
                )
            # After the tests, so that a check which rewrites files cannot change what they see.
            commands = Commands(shell)
            for suite in () if subject.again or subject.crossed else ready:
                for name, command in suite.checks.items():
                    shown = f"{name}-check" if name in ("setup", "tests", "secrets") else name
                    runs[suite.module].checks.append(await commands.check(shown, suite, command))
        return runs

    async def _test(self, shell: Shell, suite: Suite, subject: Subject) -> Run:
        workspace, glob, command = Workspace(self.folders), suite.test_report, suite.test_command
        assert command is not None
        if glob:
            await off_the_loop(lambda: reports.clear(workspace, shell.checkout, glob))
        commands = Commands(shell)
        check = await commands.check("tests", suite, command, _KEEP_GOING * subject.crossed)
        run = Run(tests=check, timed_out=commands.results[command].timed_out)
        if glob:
            try:
                run.report = await off_the_loop(
                    lambda: reports.read(workspace, shell.checkout, glob)
                )
            except Unreadable as error:
                run.unreadable = str(error)
            await off_the_loop(lambda: reports.clear(workspace, shell.checkout, glob))
        return run

    @asynccontextmanager
    async def _checked_out(self, shell: Shell, subject: Subject) -> AsyncIterator[None]:
        name, commit = shell.checkout, subject.commit

        def create(store: Store) -> None:
            Checkout(store, name).remove()
            Checkout(store, name).create("gate", commit, commit)

        try:
            await exclusively(self.folders, create)
            yield
        finally:
            # One in a sandbox of its own goes with that. What cannot be cleared now is cleared
            # before the name is used again.
            if self.environment is None:
                with suppress(EffectFailed, OSError):
                    await exclusively(self.folders, lambda store: Checkout(store, name).remove())

    def _recall(self, subject: Subject, suites: Sequence[Suite]) -> dict[str, Run]:
        runs = {}
        for suite in () if self.afresh else suites:
            file = self._file(subject, suite)
            with suppress(OSError, ValueError):
                if not _has_expired(file):
                    runs[suite.module] = Run.model_validate_json(file.read_bytes())
        return runs

    def _keep(self, subject: Subject, suites: Sequence[Suite], runs: dict[str, Run]) -> None:
        """Nothing says what the project's container holds, so a run in it is not kept."""
        if self.environment is None:
            return
        self._folder.mkdir(exist_ok=True)
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if _has_expired(file):
                    file.unlink()
        for suite in suites:
            file, run = self._file(subject, suite), runs[suite.module]
            file.unlink(missing_ok=True)
            if run.is_lasting:
                file.write_text(run.model_dump_json())

    @property
    def _folder(self) -> Path:
        return self.folders.private / "runs"

    def _file(self, subject: Subject, suite: Suite) -> Path:
        commands = suite.model_dump(mode="json", exclude={"bystander"})
        return self._folder / f"{_digest(self._key(subject), commands)}.json"

    def _key(self, subject: Subject) -> str:
        """By tree, so that a commit made again with another message or parent is not run again."""
        setups = [suite.setup_command for suite in self.suites if suite.setup_command]
        environment = self.environment and self.environment.model_dump(mode="json")
        return _digest(subject._replace(commit=""), setups, environment)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _has_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > _KEEP_SECONDS
