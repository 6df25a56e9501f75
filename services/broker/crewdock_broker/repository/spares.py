"""Keeps the files of used checkouts for the next ones, since checking is cheaper than writing.

Nothing that a sandbox did is carried over. Once it has ended, its checkout is moved out of every
sandbox's reach, and all goes that is not, byte for byte, a plain file of the commit.
"""

import os
import secrets
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crewdock_broker.disk import remove_in, remove_tree
from crewdock_broker.folders import FOLDER_FLAGS, ProjectFolders
from crewdock_broker.repository.store import FILE, PROGRAM, Entry, Store, blob_id, give_way
from crewdock_broker.repository.trees import between, folders_of
from crewdock_broker.repository.unpacking import write_files
from crewdock_broker.repository.workspace import Workspace
from crewdock_contracts.limits import MIB

LEAST_FILES = 1000
_MOST = 3
_KEEP_SECONDS = 24 * 3600
_LARGEST_BYTES = 16 * MIB
_OURS = f"spare-{secrets.token_hex(8)}"
"""After a loss of power, what an earlier process checked may not have reached the disk."""


def keep(store: Store, checkout: str, tree: str) -> None:
    """For one whose own sandbox has been removed. It needs no lock."""
    files, private = store.files(tree), store.folders.private
    # Without `listxattr`, as on macOS, a file cannot be shown to be as it was written.
    if len(files) < LEAST_FILES or len(_ready(private)) >= _MOST or not hasattr(os, "listxattr"):
        return
    holder = Path(tempfile.mkdtemp(prefix=f"{_OURS}-", dir=private))
    try:
        # A workspace in the user's folder may be on another disk.
        with suppress(OSError):
            store.folders.checkout(checkout).rename(holder / "files")
            (holder / "model").mkdir(0o755)
            sieve = _Sieve(store.folders, files, (holder / "model").stat().st_mode)
            if sieve.sift(str(holder / "files")):
                (holder / "files").rename(f"{holder}.{tree}")
    finally:
        remove_tree(holder)


def fill(store: Store, checkout: str, tree: str) -> bool:
    """Gives an empty checkout the tree's files, if there is a spare to start from."""
    wanted = store.files(tree)
    for spare in _ready(store.folders.private) if len(wanted) >= LEAST_FILES else ():
        held = store.files(spare.suffix[1:])
        try:
            missing = {path: wanted[path] for path in _renewed(spare, held) if path in wanted}
            Workspace(store.folders).move_in(spare, checkout)
        except OSError:  # It is being pruned, or is on another disk than this checkout.
            continue
        write_files(store, checkout, {**between(held, wanted), **missing})
        return True
    return False


def prune(private: Path) -> None:
    for spare in private.glob("spare-*"):
        with suppress(OSError):
            is_old = time.time() - spare.stat().st_ctime > _KEEP_SECONDS
            if is_old or not spare.name.startswith(_OURS):
                remove_tree(spare.rename(spare.with_name(f"spare-{secrets.token_hex(8)}")))


def _ready(private: Path) -> list[Path]:
    return list(private.glob(f"{_OURS}-*.*"))


def _renewed(spare: Path, files: dict[str, Entry]) -> Iterator[str]:
    """Dates each file now, or a build might trust an older result. Yields those it lacks."""
    root = os.open(spare, FOLDER_FLAGS)
    try:
        for path in files:
            try:
                os.utime(path, dir_fd=root)
            except FileNotFoundError:
                yield path
    finally:
        os.close(root)


class _Sieve:
    def __init__(self, project: ProjectFolders, files: dict[str, Entry], folder_mode: int) -> None:
        self._project = project
        self._files, self._folders, self._folder_mode = files, folders_of(files), folder_mode
        allowed = stat.S_IMODE(folder_mode)
        self._modes = {
            FILE: stat.S_IFREG | allowed & 0o644,
            PROGRAM: stat.S_IFREG | allowed & 0o755,
        }

    def sift(self, name: str, parent: int | None = None, prefix: str = "") -> bool:
        """False if the folder itself has to go."""
        give_way(self._project)
        if os.lstat(name, dir_fd=parent).st_mode != self._folder_mode:
            return False
        folder = os.open(name, FOLDER_FLAGS, dir_fd=parent)
        try:
            if _has_attributes(folder):
                return False
            for child in [each.name for each in os.scandir(folder)]:
                if not self._may_stay(child, folder, prefix + child):
                    remove_in(folder, child)
            return True
        finally:
            os.close(folder)

    def _may_stay(self, name: str, parent: int, path: str) -> bool:
        if path in self._folders:
            return self.sift(name, parent, f"{path}/")
        entry, status = self._files.get(path), os.lstat(name, dir_fd=parent)
        if entry is None or entry.size > _LARGEST_BYTES:
            return False
        wanted = self._modes.get(entry.mode), entry.size, 1
        if (status.st_mode, status.st_size, status.st_nlink) != wanted:
            return False
        file = os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            is_same = blob_id(os.read(file, entry.size), like=entry.oid) == entry.oid
            return is_same and not _has_attributes(file)
        finally:
            os.close(file)


def _has_attributes(descriptor: int) -> bool:
    """Such as an access list. SELinux labels every file."""
    return any(name != "security.selinux" for name in os.listxattr(descriptor))
