"""Makes and removes folders, never through a link, and writes the broker's own notes."""

import contextlib
import os
import shutil
import stat
from pathlib import Path
from threading import get_ident

from crewdock_broker.folders import FOLDER_FLAGS, Owner, ProjectFolders, hand_over, make_folder
from crewdock_contracts.errors import Refusal

IN_FOLDER = ".crewdock"
_UNPRIVILEGED_ID = 65532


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


def remove_tree(path: Path) -> None:
    """For a tree in which nothing runs any more. Go, for one, leaves folders read-only."""
    if path.is_symlink() or not path.is_dir():
        return
    for parent, names, _files in os.walk(path):
        for folder in (Path(parent, name) for name in names):
            mode = folder.lstat().st_mode
            if stat.S_ISDIR(mode) and ~mode & stat.S_IRWXU:
                folder.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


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
