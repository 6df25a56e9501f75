"""A broker's directory, into a tar archive and out of it.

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
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from crewdock_broker import holds
from crewdock_broker.disk import sandbox_user
from crewdock_broker.folders import FOLDER_FLAGS, hand_over
from crewdock_broker.repository import store
from crewdock_broker.sandbox.protocol import GATE

ROOT = "broker"
_JOURNAL = "journal.db"
_NOT_COPIED = [
    f"{ROOT}/{holds.FILE}",
    f"{ROOT}/{_JOURNAL}*",
    f"{ROOT}/projects/*/sandboxes/{GATE}*",
    *(f"{ROOT}/projects/*/private/{name}-*" for name in ("scratch", "spare")),
]
_PERMISSIONS = 0o777
# A sandbox can nest folders without end, and a restore has to reach each by its path.
_DEEPEST, _LONGEST_PATH_BYTES = 100, 3000

Warn = Callable[[str], None]


class UnsafeMember(Exception):
    """No backup holds such a member."""


def wait_for_git(directory: Path) -> None:
    """Before the hold, so that a long import keeps only the backup waiting."""
    for project in directory.glob("projects/*"):
        with _unchanging(project):
            pass


def pack(
    directory: Path, archive: tarfile.TarFile, warn: Warn, release: Callable[[str], None]
) -> None:
    """The caller holds the broker, or its claim on the directory.

    The journal is read first, so the files have all that it calls done.
    """
    with _copy_of(directory / _JOURNAL) as journal:
        packer = _Packer(directory, archive, warn, release)
        packer.add(None, str(directory.resolve()), PurePosixPath(ROOT))
        if journal:
            packer.add_as(str(journal), PurePosixPath(ROOT, _JOURNAL))


@contextlib.contextmanager
def _copy_of(journal: Path) -> Iterator[Path | None]:
    if not journal.exists():
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, journal.name)
        with (
            contextlib.closing(sqlite3.connect(journal)) as source,
            contextlib.closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
        yield copy


@contextlib.contextmanager
def _unchanging(project: Path) -> Iterator[None]:
    """Waits for the git that is at work, even if it has outlived its broker."""
    with contextlib.ExitStack() as opened:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # It is being deleted.
            owner = (project / "private").stat()
            lock = opened.enter_context((project / "private" / store.LOCK).open("a"))
            hand_over(lock.fileno(), (owner.st_uid, owner.st_gid))
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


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


def _is(path: PurePosixPath, pattern: str) -> bool:
    """`match` alone would also take a checkout's own `broker/journal.db`."""
    return len(path.parts) == pattern.count("/") + 1 and path.match(pattern)


class _Packer:
    def __init__(
        self, directory: Path, archive: tarfile.TarFile, warn: Warn, release: Callable[[str], None]
    ) -> None:
        self._directory, self._archive = directory, archive
        self._warn, self._release = warn, release

    def add(self, parent: int | None, name: str, path: PurePosixPath) -> None:
        if path.parent == PurePosixPath(ROOT, "projects"):
            with _unchanging(self._directory / "projects" / name):
                self.add_as(name, path, parent)
            self._release(name)
        elif _sandbox_folder(path) != "tmp" and not any(map(partial(_is, path), _NOT_COPIED)):
            self.add_as(name, path, parent)

    def add_as(self, name: str, path: PurePosixPath, parent: int | None = None) -> None:
        if len(path.parts) > _DEEPEST or len(os.fsencode(path)) > _LONGEST_PATH_BYTES:
            self._warn(f"Left out {path}: its path is too long.")
            return
        member = tarfile.TarInfo(str(path))
        try:
            opened = _describe(member, parent, name)
        except FileNotFoundError:  # Work that is under way has removed it.
            return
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
        # Backwards, as a checkout may be moving from `workspace` to `sandboxes`.
        for name in sorted(os.listdir(opened), reverse=True):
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
        _disown_containers(self._parent / ROOT / _JOURNAL)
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
