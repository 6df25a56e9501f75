"""Names what a commit leaves out: ignored files, those under a submodule, and setup's output."""

import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from fnmatch import translate
from functools import cached_property
from pathlib import Path, PurePosixPath

from crewdock_broker.disk import is_beyond_reach
from crewdock_broker.repository.checkouts import Checkout
from crewdock_broker.repository.git import shown
from crewdock_broker.repository.setups import SetupNote
from crewdock_broker.repository.snapshots import copy_rules, ignored_among, marks
from crewdock_broker.repository.store import LITTER, SUBMODULE, Entry, Store
from crewdock_broker.repository.workspace import Workspace
from crewdock_contracts.evidence import Suite
from crewdock_contracts.left_out import LeftOut, Why

_IS_LITTER = re.compile("|".join(translate(name.strip("/")) for name in [*LITTER, ".git"])).match
_MOST_NAMED = 10
_CLOCK_TICK_NS = 10_000_000  # A file's time lags the clock by up to this.


def before_setup(store: Store, checkout: str) -> None:
    """A checkout is set up again on a retry, with the agent's work in it."""
    note, state = SetupNote.load(store.folders, checkout), Checkout(store, checkout).state()
    if state and note.before is None:
        note.since_ns = note.since_ns if at_commit(store, checkout, []) else None
        note.before = marks(store, checkout, state.tree)
        note.save(store.folders, checkout)


def after_setup(store: Store, checkout: str, suites: Sequence[Suite]) -> None:
    note, state = SetupNote.load(store.folders, checkout), Checkout(store, checkout).state()
    if state is None or note.before is None:
        return
    work = {path for path, mark in note.before.items() if note.generated.get(path) != mark}
    note.looked_ns = time.time_ns()
    note.since_ns = note.since_ns or note.looked_ns
    had_commands = any(suite.setup_command for suite in suites)
    found = marks(store, checkout, state.tree) if had_commands else note.before
    note.reports = [suite.test_report for suite in suites if suite.test_report]
    note.before = None
    note.generated = {path: mark for path, mark in found.items() if path not in work}
    note.save(store.folders, checkout)


def after_command(store: Store, checkout: str) -> list[LeftOut]:
    """Each is named once."""
    note = SetupNote.load(store.folders, checkout)
    if note.since_ns is None:
        return []
    search, now_ns = _Search(store, checkout), time.time_ns() - _CLOCK_TICK_NS
    found = search.judged(search.touched(note.looked_ns))
    note.looked_ns = max(note.looked_ns, now_ns)
    return _tell(store, checkout, note, [file for file in found if file.path not in note.told])


def after_write(store: Store, checkout: str, path: str) -> list[LeftOut]:
    note = SetupNote.load(store.folders, checkout)
    if note.since_ns is None:
        return []
    path = os.path.normpath(path).removeprefix(f"/workspace/{checkout}/")
    return _tell(store, checkout, note, _Search(store, checkout).judged([path]))


def at_commit(store: Store, checkout: str, generated: list[str]) -> list[LeftOut]:
    note, search = SetupNote.load(store.folders, checkout), _Search(store, checkout)
    touched = search.touched(note.since_ns) if note.since_ns else ()
    return search.judged(
        {*touched, *(path for path in note.told if not path.endswith("/"))}
    ) + _named(generated, "generated")


def _tell(store: Store, checkout: str, note: SetupNote, files: list[LeftOut]) -> list[LeftOut]:
    note.told = sorted({*note.told, *(file.path for file in files)})
    note.save(store.folders, checkout)
    return files


class _Search:
    """Needs no lock, and reads no file but `.gitignore`."""

    def __init__(self, store: Store, checkout: str) -> None:
        self._store, self._checkout, self._workspace = store, checkout, Workspace(store.folders)

    @cached_property
    def _tracked(self) -> dict[str, Entry]:
        return self._store.files(Checkout(self._store, self._checkout).tree())

    def touched(self, since_ns: int) -> Iterator[str]:
        """Files made since then, or edited in a submodule, but for the caches of tools."""
        folders = [("", since_ns, 0)]
        while folders:
            folder, since_ns, unpacked_ns = folders.pop()
            if is_beyond_reach(folder):
                continue
            with suppress(OSError), self._open(folder) as fd:
                unpacked_ns = max(unpacked_ns, _unpacked_ns(fd) if folder else 0)
                since_ns = max(since_ns, unpacked_ns)
                has_news = unpacked_ns or os.fstat(fd).st_ctime_ns > since_ns
                for child in (c for c in list(os.scandir(fd)) if not _IS_LITTER(c.name)):
                    if child.is_dir(follow_symlinks=False):
                        folders.append((f"{folder}{child.name}/", since_ns, unpacked_ns))
                    elif has_news and child.stat(follow_symlinks=False).st_ctime_ns > since_ns:
                        yield folder + child.name

    def judged(self, paths: Iterable[str]) -> list[LeftOut]:
        """Those of them that exist and would not be committed."""
        new = [path for path in paths if path not in self._tracked and self._exists(path)]
        if not new:
            return []
        reports = SetupNote.load(self._store.folders, self._checkout).reports_among(new)
        submodules = tuple(f"{path}/" for path, e in self._tracked.items() if e.mode == SUBMODULE)
        inside = {path for path in new if path.startswith(submodules)}
        others = [path for path in new if path not in inside and path not in reports]
        return _named(self._ignored(others), "ignored") + _named(inside, "submodule")

    def _ignored(self, paths: list[str]) -> set[str]:
        with tempfile.TemporaryDirectory(prefix="crewdock-outline-") as outline:
            for folder in {up for path in paths for up in PurePosixPath(path).parents}:
                Path(outline, folder).mkdir(parents=True, exist_ok=True)
                with suppress(OSError), self._open("/".join(folder.parts)) as fd:
                    copy_rules(fd, Path(outline, folder))
            return ignored_among(self._store, Path(outline), paths)

    def _exists(self, path: str) -> bool:
        above, _, name = path.rpartition("/")
        with suppress(OSError), self._open(above) as fd:
            return (
                name not in ("", "..")
                and not path.startswith("/")
                and bool(os.lstat(name, dir_fd=fd))
            )
        return False

    def _open(self, folder: str) -> AbstractContextManager[int]:
        return self._workspace.folder(f"{self._checkout}/{folder}".removesuffix("/"))


def _unpacked_ns(folder: int) -> int:
    """A merge may unpack a submodule anew. This is written after its files, and git leaves it."""
    with suppress(OSError):
        return os.lstat(".git/info", dir_fd=folder).st_ctime_ns
    return 0


def _named(paths: Iterable[str], why: Why) -> list[LeftOut]:
    """Folders stand for their files, the fullest first, until the list is short."""
    names = Counter(paths)
    while len(names) > _MOST_NAMED:
        counts = Counter(f"{up}/" for name in names for up in PurePosixPath(name).parents[:-1])
        folder = max(counts, key=lambda up: (counts[up], len(up)), default=None)
        if folder is None or counts[folder] == 1:
            break
        names[folder] = sum(names.pop(name) for name in list(names) if name.startswith(folder))
    named = [LeftOut(path=shown(name), why=why, files=names[name]) for name in sorted(names)]
    shown_singly, rest = named[: 3 * _MOST_NAMED], named[3 * _MOST_NAMED :]
    others = LeftOut(path="./", why=why, files=sum(file.files for file in rest))
    return [*shown_singly, others] if rest[1:] else named
