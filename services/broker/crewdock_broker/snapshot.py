"""A stopped broker's directory, into a tar archive and out of it.

Sandboxes wrote much of it, and may be writing still. So a link is stored as a link and never
followed, and only files, folders and links are stored.
"""

import contextlib
import errno
import fcntl
import os
import shutil
import sqlite3
import stat
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

from crewdock_broker.disk import sandbox_user
from crewdock_broker.folders import FOLDER_FLAGS

ROOT = "broker"
_NOT_WORTH_KEEPING = [f"{ROOT}/projects/*/private/{name}-*" for name in ("scratch", "spare")]
_PERMISSIONS = 0o777
# A sandbox can nest folders without end, and a restore has to reach each by its path.
_DEEPEST, _LONGEST_PATH_BYTES = 100, 3000

Warn = Callable[[str], None]


class UnsafeMember(Exception):
    """No backup holds such a member."""


def pack(directory: Path, archive: tarfile.TarFile, warn: Warn) -> None:
    """The caller holds the broker's claim on the directory."""
    for lock in directory.glob("projects/*/private/repository.flock"):
        with lock.open() as file:
            # A git that outlived its broker holds this until it is done.
            fcntl.flock(file, fcntl.LOCK_EX)
    _Packer(archive, warn).add(None, str(directory.resolve()), PurePosixPath(ROOT))


def _sandbox_folder(path: PurePosixPath) -> str | None:
    """Which of the folders that a sandbox can write the path is in, if any."""
    match path.parts:
        case (_, "projects", _, "workspace" | "home" | "tmp" as folder, *_):
            return folder
        case (_, "projects", _, "sandboxes", _, "workspace" | "home" | "tmp" as folder, *_):
            return folder
        case (_, "projects", _, "caches", _, *_):
            return "cache"
    return None


class _Packer:
    def __init__(self, archive: tarfile.TarFile, warn: Warn) -> None:
        self._archive, self._warn = archive, warn

    def add(self, parent: int | None, name: str, path: PurePosixPath) -> None:
        if _sandbox_folder(path) == "tmp" or any(map(path.match, _NOT_WORTH_KEEPING)):
            return
        if len(path.parts) > _DEEPEST or len(os.fsencode(path)) > _LONGEST_PATH_BYTES:
            self._warn(f"Left out {path}: its path is too long.")
            return
        member = tarfile.TarInfo(str(path))
        try:
            opened = _describe(member, parent, name)
        except OSError as error:
            # A sandbox must not be able to make the backup of every project fail.
            if not _sandbox_folder(path):
                raise
            self._warn(f"Left out {path}: {error.strerror}.")
            return
        if member.issym() and not _sandbox_folder(path.parent):
            raise OSError(
                errno.ELOOP, "a backup follows no link; mount the folder there", str(path)
            )
        if member.issym():
            self._archive.addfile(member)
        elif opened is not None:
            try:
                (self._add_folder if member.isdir() else self._add_file)(member, opened)
            finally:
                os.close(opened)

    def _add_folder(self, member: tarfile.TarInfo, opened: int) -> None:
        self._archive.addfile(member)
        for name in sorted(os.listdir(opened)):
            self.add(opened, name, PurePosixPath(member.name, name))

    def _add_file(self, member: tarfile.TarInfo, opened: int) -> None:
        before = os.fstat(opened)
        if stat.S_ISREG(before.st_mode):
            member.size = before.st_size
            self._archive.addfile(member, _Padded(opened))
            if os.fstat(opened).st_mtime_ns != before.st_mtime_ns:
                self._warn(f"{member.name} changed while it was read.")


def _describe(member: tarfile.TarInfo, parent: int | None, name: str) -> int | None:
    """Fills the member in, and opens it if it is a file or a folder."""
    status = os.lstat(name, dir_fd=parent)
    member.mode, member.mtime = status.st_mode & _PERMISSIONS, int(status.st_mtime)
    if stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, os.readlink(name, dir_fd=parent)
    elif stat.S_ISDIR(status.st_mode):
        member.type = tarfile.DIRTYPE
        return os.open(name, FOLDER_FLAGS, dir_fd=parent)
    elif stat.S_ISREG(status.st_mode):
        # It may have become a link or a pipe by now.
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    return None


class _Padded:
    """A member's size is written first, so a file that shrinks must still fill it."""

    def __init__(self, opened: int) -> None:
        self._opened = opened

    def read(self, size: int = 0, /) -> bytes:
        return os.read(self._opened, size).ljust(size, b"\0")


class Unpacker:
    """Writes only new names, in folders that it has made itself, so never through a link."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._folders: dict[PurePosixPath, int] = {}

    def add(self, member: tarfile.TarInfo, content: IO[bytes] | None) -> None:
        path = PurePosixPath(member.name)
        target = self._parent / path
        is_root = member.name == ROOT and member.isdir()
        if not (is_root or path.parent in self._folders) or os.path.lexists(target):
            raise UnsafeMember(member.name)
        if member.isdir():
            target.mkdir(mode=0o700)
            self._folders[path] = member.mode & _PERMISSIONS
        elif member.issym() and _sandbox_folder(path.parent):
            target.symlink_to(member.linkname)
        elif content:
            with target.open("xb") as file:
                shutil.copyfileobj(content, file)
            target.chmod(member.mode & _PERMISSIONS)
            os.utime(target, (member.mtime, member.mtime))
        else:
            raise UnsafeMember(member.name)
        if _sandbox_folder(path):
            os.chown(target, *sandbox_user(None), follow_symlinks=False)

    def finish(self) -> None:
        _disown_containers(self._parent / ROOT / "journal.db")
        # Last, and innermost first, because a folder may be read-only.
        for path, mode in reversed(self._folders.items()):
            (self._parent / path).chmod(mode)


def _disown_containers(journal: Path) -> None:
    """They mount the original's files. The broker now finds none of them, and tells the api so."""
    if journal.exists():
        with contextlib.closing(sqlite3.connect(journal)) as database, database:
            for table in ("actions", "containers"):
                disowned = "json_set(site, '$.installation', 'restored')"
                database.execute(f"UPDATE {table} SET site = {disowned}")
