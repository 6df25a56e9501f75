"""Files that a sandbox can rearrange at any moment: reached by descriptor, never through a link."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crewdock_broker.disk import remove_in
from crewdock_broker.folders import FOLDER_FLAGS, ProjectFolders
from crewdock_contracts.limits import MIB


class Workspace:
    """Each path begins with its checkout's name."""

    def __init__(self, folders: ProjectFolders) -> None:
        self._folders = folders
        self._owner = (folders.uid, folders.gid) if os.geteuid() == 0 else None

    def has_folder(self, name: str) -> bool:
        try:
            return stat.S_ISDIR(self._folders.checkout(name).lstat().st_mode)
        except FileNotFoundError:
            return False

    @contextmanager
    def folder(self, path: str, make: bool = False, above: bool = False) -> Iterator[int]:
        """With `make`, whatever else stands where a folder belongs is replaced by one."""
        names = _names(path)
        root = self._folders.workspace_of(names[0])
        if make and not root.is_dir():
            root.mkdir(parents=True, exist_ok=True)
            self._hand_over(str(root), None)
        fd = os.open(root, FOLDER_FLAGS)
        try:
            for name in names[:-1] if above else names:
                if make:
                    self._make_folder(name, fd)
                fd, parent = os.open(name, FOLDER_FLAGS, dir_fd=fd), fd
                os.close(parent)
            yield fd
        finally:
            os.close(fd)

    def make_folder(self, path: str) -> None:
        with self.folder(path, make=True):
            pass

    def write(self, path: str, chunks: Iterable[bytes], executable: bool = False) -> None:
        with self.folder(path, make=True, above=True) as folder:
            self.write_in(folder, _names(path)[-1], chunks, executable)

    def write_in(self, folder: int, name: str, chunks: Iterable[bytes], executable: bool) -> None:
        [name] = _names(name)
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if executable else 0o644
        try:
            fd = os.open(name, flags, mode, dir_fd=folder)
        except FileExistsError:
            remove_in(folder, name)
            fd = os.open(name, flags, mode, dir_fd=folder)
        with os.fdopen(fd, "wb", io.DEFAULT_BUFFER_SIZE) as file:
            if self._owner:
                os.fchown(fd, *self._owner)
            file.writelines(chunks)

    def move_in(self, source: Path, path: str) -> None:
        """In the place of a folder that is empty."""
        with self.folder(path, make=True, above=True) as folder:
            os.rename(source, _names(path)[-1], dst_dir_fd=folder)

    def link(self, path: str, target: bytes) -> None:
        with self._vacated(path) as (name, parent):
            os.symlink(target, name, dir_fd=parent)
            self._hand_over(name, parent)

    def copy_in(self, source: Path, path: str) -> None:
        self.make_folder(path)
        for child in source.iterdir():
            if child.is_dir():
                self.copy_in(child, f"{path}/{child.name}")
                continue
            self.write(f"{path}/{child.name}", chunks_in(child))

    def remove(self, path: str) -> None:
        name = _names(path)[-1]
        with suppress(FileNotFoundError, NotADirectoryError), self.folder(path, above=True) as fd:
            remove_in(fd, name)

    def prune(self, path: str) -> None:
        """Removes the folders above `path` that are empty, as far up as its checkout."""
        names = _names(path)
        with suppress(OSError):
            for depth in range(len(names) - 2, 0, -1):
                with self.folder("/".join(names[:depth])) as fd:
                    os.rmdir(names[depth], dir_fd=fd)

    @contextmanager
    def _vacated(self, path: str) -> Iterator[tuple[str, int]]:
        name = _names(path)[-1]
        with self.folder(path, make=True, above=True) as fd:
            with suppress(FileNotFoundError):
                remove_in(fd, name)
            yield name, fd

    def _make_folder(self, name: str, parent: int) -> None:
        with suppress(FileNotFoundError):
            if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                return
            os.unlink(name, dir_fd=parent)
        with suppress(FileExistsError):
            os.mkdir(name, 0o755, dir_fd=parent)
        self._hand_over(name, parent)

    def _hand_over(self, name: str, parent: int | None) -> None:
        if self._owner:
            os.chown(name, *self._owner, dir_fd=parent, follow_symlinks=False)


def chunks_in(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(MIB), b"")


def _names(path: str) -> list[str]:
    names = path.split("/")
    if {"", ".", ".."} & set(names):
        raise PermissionError(f"{path!r} leads out of its folder")
    return names
