"""One gate: what can be read from the change, then the tests on a clean checkout."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from crewdock_broker.gates.infra import check_file
from crewdock_broker.gates.secrets import scan
from crewdock_broker.gates.suites import empty_modules, set_up_and_test, without_tests
from crewdock_broker.places import Place
from crewdock_broker.repository.checkouts import Checkout
from crewdock_broker.repository.diffs import Change
from crewdock_broker.repository.git import shown
from crewdock_broker.repository.store import FILE, PROGRAM, Store, exclusively, off_the_loop
from crewdock_broker.shell import EffectFailed, Shell
from crewdock_contracts.effects import Gate
from crewdock_contracts.evidence import Check, GateReport, TestChange
from crewdock_contracts.queries import FileDiff

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)(test_[^/]+|tests?\.\w+|conftest\.py)$"
    r"|[._-](test|spec)s?\.\w+$|[a-z]Tests?\.\w+$"
)

_in_use: set[Path] = set()


async def run_gate(gate: Gate, place: Place, shell: Shell) -> GateReport:
    report, empty = await off_the_loop(lambda: _inspect(Store(place), gate))
    if any(suite.setup_command or suite.test_command for suite in gate.suites):
        checks = await _test(gate, report.commit, empty, place, shell)
    else:
        checks = [without_tests(suite) for suite in gate.suites]
    return report.model_copy(update={"checks": checks + report.checks})


def changed_tests(files: list[FileDiff]) -> list[TestChange]:
    changes = []
    for file in files:
        before = file.old_path or file.path
        if file.status == "added" or not _TEST_FILE.search(before):
            continue
        if file.status == "deleted" or not _TEST_FILE.search(file.path):
            changes.append(TestChange(path=before, change="removed"))
        elif file.deletions or Path(before).name != Path(file.path).name:
            changes.append(TestChange(path=before, change="edited"))
    return changes


def _inspect(store: Store, gate: Gate) -> tuple[GateReport, set[str]]:
    """Also returns the modules whose failures are excused, because they have no files yet."""
    commit = store.commit(gate.commit)
    files = {shown(path): entry for path, entry in store.files(commit).items()}
    change = Change(store, gate.base, commit) if gate.base else None
    checks = [scan(change.added_lines())] if change else []
    for path in ([file.path for file in change.files] if change else files) if gate.infra else ():
        if path in files and files[path].mode in (FILE, PROGRAM):
            checks += check_file(path, store.read(files[path]))
    changed = change.files if change else []
    report = GateReport(commit=commit, checks=checks, changed_tests=changed_tests(changed))
    # Emptying a module excuses nothing, and nor does a change that leaves every module empty.
    empty = empty_modules(gate.suites, {*files, *(file.old_path or file.path for file in changed)})
    return report, set() if change and len(empty) == len(gate.suites) else empty


async def _test(
    gate: Gate, commit: str, empty: set[str], place: Place, shell: Shell
) -> list[Check]:
    with _free_checkout(place) as name:
        await _clear(name, place, shell)
        try:
            await exclusively(place, lambda s: Checkout(s, name).create("gate", commit, commit))
            return await set_up_and_test(shell, name, gate.suites, empty)
        finally:
            # What cannot be cleared now is cleared before the name is used again.
            with suppress(EffectFailed, OSError):
                await _clear(name, place, shell)


async def _clear(name: str, place: Place, shell: Shell) -> None:
    await shell.forget(name)
    await exclusively(place, lambda store: Checkout(store, name).remove())


@contextmanager
def _free_checkout(place: Place) -> Iterator[str]:
    """Names are reused, so that what a crashed gate left is cleared by the next one."""
    names = (f"gate-{number}" for number in count(1))
    name = next(name for name in names if place.checkout(name) not in _in_use)
    _in_use.add(place.checkout(name))
    try:
        yield name
    finally:
        _in_use.discard(place.checkout(name))
