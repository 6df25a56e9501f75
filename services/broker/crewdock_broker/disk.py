"""Makes and removes folders, never through a link, and writes the broker's own notes."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from threading import get_ident

from crewdock_broker.folders import FOLDER_FLAGS, Owner, ProjectFolders, hand_over, make_folder
from crewdock_contracts.errors import Refusal

IN_FOLDER = ".crewdock"
_UNPRIVILEGED_ID = 65532
_MOST_OPEN = 32
_DEEPEST, _LONGEST_PATH_BYTES = 500, 3000


def make_sandbox_folders(folders: ProjectFolders) -> None:
    for folder in (folders.home, folders.temp):
        make_under(folder.parent, [folder.name], (folders.uid, folders.gid))


def write_whole(note: Path, text: str) -> None:
    """A reader finds the old text or the new. After a crash, a `NAME.*` may be left beside it."""
    draft = note.with_name(f"{note.name}.{get_ident()}")
    try:
        draft.write_text(text)
        draft.replace(note)
    finally:
        draft.unlink(missing_ok=True)


def is_beyond_reach(path: str) -> bool:
    """A sandbox can nest folders without end, but git and Python reach them by their paths."""
    return path.count("/") > _DEEPEST or len(os.fsencode(path)) > _LONGEST_PATH_BYTES


def remove_tree(path: Path) -> None:
    if not path.is_symlink() and path.is_dir():
        remove_in(None, str(path))


def remove_in(parent: int | None, name: str) -> None:
    """Not by `shutil.rmtree`, which gives up on deep folders, and on Go's read-only ones."""
    if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
        os.unlink(name, dir_fd=parent)
        return
    with _unlocked(parent, name) as top:
        while _empty([top]):
            pass
    os.rmdir(name, dir_fd=parent)


def _empty(folders: list[int]) -> bool:
    """Empties the last. True if what lay too deep was moved to the first, for another round."""
    folder, has_moved = folders[-1], False
    for child in list(os.scandir(folder)):
        if not child.is_dir(follow_symlinks=False):
            os.unlink(child.name, dir_fd=folder)
            continue
        with _unlocked(folder, child.name) as inner:
            if len(folders) < _MOST_OPEN:
                has_moved |= _empty([*folders, inner])
                os.rmdir(child.name, dir_fd=folder)
            else:
                os.rename(
                    child.name, secrets.token_hex(8), src_dir_fd=folder, dst_dir_fd=folders[0]
                )
                has_moved = True
    return has_moved


@contextlib.contextmanager
def _unlocked(parent: int | None, name: str) -> Iterator[int]:
    try:
        folder = os.open(name, FOLDER_FLAGS, dir_fd=parent)
    except PermissionError:
        os.chmod(name, stat.S_IRWXU, dir_fd=parent, follow_symlinks=False)
        folder = os.open(name, FOLDER_FLAGS, dir_fd=parent)
    try:
        if ~os.fstat(folder).st_mode & stat.S_IRWXU:
            os.fchmod(folder, stat.S_IRWXU)
        yield folder
    finally:
        os.close(folder)


def sandbox_user(folder: Path | None) -> Owner:
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    if folder and (status := folder.stat()).st_uid != 0:
        return status.st_uid, status.st_gid or _UNPRIVILEGED_ID
    return _UNPRIVILEGED_ID, _UNPRIVILEGED_ID


def make_in_folder(folder: Path, project_id: str, owner: Owner) -> Path:
    base = make_under(folder, [IN_FOLDER, project_id], owner, mode=0o700)
    with contextlib.suppress(FileExistsError), (base.parent / ".gitignore").open("x") as file:
        file.write("*\n")
        hand_over(file.fileno(), owner)
    return base


def make_under(base: Path, names: list[str], owner: Owner, mode: int = 0o755) -> Path:
    with contextlib.ExitStack() as opened:
        try:
            folder = os.open(base, FOLDER_FLAGS)
            opened.callback(os.close, folder)
            for name in names:
                base /= name
                folder = make_folder(folder, name, owner, mode)
                opened.callback(os.close, folder)
        except OSError as error:
            cause = "it is a symbolic link; remove it" if base.is_symlink() else error.strerror
            raise Refusal("forbidden", f"Crewdock cannot keep files in {base}: {cause}.") from None
    return base
