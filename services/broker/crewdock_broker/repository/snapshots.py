"""Reads a checkout into the repository. git itself never looks at the checkout."""

import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from crewdock_broker.disk import is_beyond_reach
from crewdock_broker.repository import lfs
from crewdock_broker.repository.git import nul_joined, shown
from crewdock_broker.repository.setups import Marks, SetupNote, mark_of
from crewdock_broker.repository.store import (
    FILE,
    LINK,
    PROGRAM,
    SUBMODULE,
    Changes,
    Entry,
    Store,
    blob_hash,
    blob_id,
)
from crewdock_broker.repository.trees import folders_of
from crewdock_broker.repository.workspace import Workspace
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.limits import KIB, MIB

_LARGEST_FILE_MIB = 100


def uncommitted(store: Store, checkout: str, since: str) -> Changes:
    """How the files differ from the tree `since`, but for test reports and setup's output."""
    return work_and_generated(store, checkout, since)[0]


def work_and_generated(store: Store, checkout: str, since: str) -> tuple[Changes, list[str]]:
    """The work's new content is stored as blobs. Setup's, which may hold a secret, is not."""
    note = SetupNote.load(store.folders, checkout)
    with store.scratch() as scratch:
        found = _Snapshot(store, checkout, since, scratch, copying=True).changes()
        reports = {path for path in note.reports_among(found) if _is_report(found[path], scratch)}
        changes = {path: entry for path, entry in found.items() if path not in reports}
        work = {path: e for path, e in changes.items() if note.generated.get(path) != mark_of(e)}
        _store_blobs(store, work, scratch)
    return work, sorted(changes.keys() - work.keys())


def marks(store: Store, checkout: str, since: str) -> Marks:
    """All differences. Nothing is stored."""
    with store.scratch() as scratch:
        changes = _Snapshot(store, checkout, since, scratch, copying=False).changes()
    return {path: mark_of(entry) for path, entry in changes.items()}


def ignored_among(store: Store, outline: Path, paths: list[str]) -> set[str]:
    """`outline` has a checkout's folders and `.gitignore` files alone, for git to judge by."""
    if not paths:
        return set()
    git = store.git.having(GIT_WORK_TREE=str(outline))
    # The prefix keeps a name such as ":x" from being read as a pathspec's magic.
    asked = nul_joined(f"./{path}" for path in paths)
    command = ("-C", str(outline), "check-ignore", "--no-index", "-z", "--stdin")
    return {path.removeprefix("./") for path in git.fields(*command, stdin=asked, ok=(0, 1))}


def copy_rules(folder: int, into: Path) -> None:
    """The folder's `.gitignore`, if that is a plain file."""
    with suppress(FileNotFoundError):
        if stat.S_ISREG(os.lstat(".gitignore", dir_fd=folder).st_mode):
            with os.fdopen(_open(".gitignore", folder), "rb") as rules:
                (into / ".gitignore").write_bytes(rules.read(MIB))


def _is_report(entry: Entry | None, scratch: Path) -> bool:
    """A wide glob must not cost the agent a file. A run that is cut short leaves an empty one."""
    if entry is None or entry.size > _LARGEST_FILE_MIB * MIB:
        return False
    with (scratch / entry.oid).open("rb") as copy:
        return not entry.size or b"<testsuite" in copy.read(4 * KIB)


def _store_blobs(store: Store, work: Changes, scratch: Path) -> None:
    for path, entry in work.items():
        if entry and entry.size > _LARGEST_FILE_MIB * MIB:
            raise EffectFailed(
                f"{shown(path)} is larger than {_LARGEST_FILE_MIB} MiB, which is too large to "
                "commit. Remove it, or add it to .gitignore."
            )
    # Each copy is named after its hash, so no odd file name reaches git's input.
    if copies := "".join(f"{scratch.name}/{entry.oid}\n" for entry in work.values() if entry):
        store.git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=copies.encode())


class _Snapshot:
    def __init__(
        self, store: Store, checkout: str, since: str, scratch: Path, copying: bool
    ) -> None:
        self._store, self._copying = store, copying
        self._workspace = Workspace(store.folders)
        self._checkout = checkout
        self._since, self._tracked = since, store.files(since)
        self._tracked_folders = folders_of(self._tracked)
        self._pointers = lfs.present(store, self._tracked)
        self._scratch = scratch
        self._outline = scratch / "outline"
        self._outline.mkdir()

    def changes(self) -> Changes:
        gone = {path for path, entry in self._tracked.items() if entry.mode != SUBMODULE}
        changed: dict[str, Entry | None] = {}
        for path, entry in self._entries():
            gone.discard(path)
            if entry != self._tracked.get(path):
                changed[path] = entry
        return dict.fromkeys(gone) | changed

    def _entries(self) -> Iterator[tuple[str, Entry]]:
        for above, paths in groupby(self._paths(), lambda path: path.rpartition("/")[0]):
            inside = f"{self._checkout}/{above}".removesuffix("/")
            with suppress(FileNotFoundError), self._workspace.folder(inside) as folder:
                found = [(path, self._entry(path, folder)) for path in paths]
                yield from ((path, entry) for path, entry in found if entry)

    def _paths(self) -> Iterator[str]:
        """Level by level, so that an ignored folder is never entered."""
        folders = [""]
        while folders:
            found = dict(child for folder in folders for child in self._children(folder))
            new = [path for path, is_dir in found.items() if not self._has(path, is_dir)]
            ignored = ignored_among(self._store, self._outline, new)
            kept = [path for path in found if path not in ignored]
            yield from (path for path in kept if not found[path])
            folders = [f"{path}/" for path in kept if found[path]]

    def _has(self, path: str, is_folder: bool) -> bool:
        return path in (self._tracked_folders if is_folder else self._tracked)

    def _children(self, folder: str) -> Iterator[tuple[str, bool]]:
        with self._workspace.folder(f"{self._checkout}/{folder}"[:-1]) as fd:
            for child in list(os.scandir(fd)):
                path, is_folder = folder + child.name, child.is_dir(follow_symlinks=False)
                tracked = self._tracked.get(path)
                if child.name.lower() == ".git" or (tracked and tracked.mode == SUBMODULE):
                    continue
                if child.name == ".gitignore":
                    copy_rules(fd, self._outlined(folder))
                if is_folder and path not in self._tracked_folders:
                    self._outlined(path)
                yield path, is_folder

    def _outlined(self, folder: str) -> Path:
        """git needs to see only those that have rules, and those that it is asked about."""
        if is_beyond_reach(folder):
            raise EffectFailed(
                f"{shown(folder)[:80]}… is nested too deeply to commit. "
                "Remove it, or add it to .gitignore."
            )
        (self._outline / folder).mkdir(parents=True, exist_ok=True)
        return self._outline / folder

    def _entry(self, path: str, folder: int) -> Entry | None:
        """None for a socket or a pipe, or for a file that has just gone."""
        name = path.rpartition("/")[2]
        try:
            mode = os.lstat(name, dir_fd=folder).st_mode
            if stat.S_ISLNK(mode):
                return self._keep(path, LINK, os.fsencode(os.readlink(name, dir_fd=folder)))
            return self._file_entry(path, _open(name, folder)) if stat.S_ISREG(mode) else None
        except FileNotFoundError:
            return None

    def _file_entry(self, path: str, fd: int) -> Entry:
        with io.BufferedReader(io.FileIO(fd)) as file:
            status, tracked = os.fstat(fd), self._tracked.get(path)
            mode = PROGRAM if status.st_mode & stat.S_IXUSR else FILE
            if tracked and (pointer := self._pointers.get(path)) and pointer.size == status.st_size:
                if hashlib.file_digest(file, "sha256").hexdigest() == pointer.sha256:
                    return tracked._replace(mode=mode)
                file.seek(0)
            if status.st_size <= _LARGEST_FILE_MIB * MIB:
                return self._keep(path, mode, file.read(status.st_size))
            if tracked and tracked.size == status.st_size:
                digest = hashlib.file_digest(file, lambda: blob_hash(tracked.size, self._since))
                if digest.hexdigest() == tracked.oid:
                    return tracked._replace(mode=mode)
        # It cannot be committed, so it is only told from its own later versions.
        return Entry(mode, f"{status.st_size}@{status.st_mtime_ns}", status.st_size)

    def _keep(self, path: str, mode: str, content: bytes) -> Entry:
        entry = Entry(mode, blob_id(content, self._since), len(content))
        if self._copying and entry != self._tracked.get(path):
            (self._scratch / entry.oid).write_bytes(content)
        return entry


def _open(name: str, parent: int) -> int:
    # Without O_NONBLOCK, a file that has just been swapped for a pipe would hang the broker.
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
