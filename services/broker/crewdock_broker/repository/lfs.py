"""Git LFS: the content that a commit's pointer files stand for. No filter is ever run."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crewdock_broker.repository.folder import Folder
from crewdock_broker.repository.git import GitFailed, hashing, shown
from crewdock_broker.repository.sources import Source
from crewdock_broker.repository.store import FILE, PROGRAM, Entry, Store

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,18})\n"
)
_POINTER_BYTES = range(126, 144)


class Pointer(NamedTuple):
    sha256: str
    size: int

    def under(self, objects: Path) -> Path:
        return objects / self.sha256[:2] / self.sha256[2:4] / self.sha256


def objects_of(store: Store) -> Path:
    return store.folders.private / "lfs" / "objects"


def present(store: Store, files: Mapping[str, Entry | None]) -> dict[str, Pointer]:
    """The pointers among the files whose content the broker has."""
    objects = objects_of(store)
    found = _pointers(store, files) if objects.is_dir() else {}
    return {path: pointer for path, pointer in found.items() if pointer.under(objects).exists()}


def fetch(store: Store, source: Source | None, commit: str, files: dict[str, Entry]) -> list[str]:
    """Returns a sentence if some content stays missing."""
    rules = (entry for path, entry in files.items() if f"/{path}".endswith("/.gitattributes"))
    if not any(entry.mode == FILE and b"filter=lfs" in store.read(entry) for entry in rules):
        return []
    objects, pointers = objects_of(store), _pointers(store, files)
    wanted = {pointer for pointer in pointers.values() if not pointer.under(objects).exists()}
    why = "The project has no source that holds it."
    if wanted and source:
        why = _copy(store, source.path, wanted) if source.path else _download(store, source, commit)
    missing = [path for path, pointer in pointers.items() if not pointer.under(objects).exists()]
    if not missing:
        return []
    more = f" and {len(missing) - 1} more" if missing[1:] else ""
    return [f"The Git LFS content of {shown(missing[0])}{more} was left out. {why}"]


def _pointers(store: Store, files: Mapping[str, Entry | None]) -> dict[str, Pointer]:
    pointers = {}
    with store.reader() as chunks_of:
        for path, entry in files.items():
            may_be = entry and entry.mode in (FILE, PROGRAM) and entry.size in _POINTER_BYTES
            if entry and may_be and (found := _POINTER.fullmatch(b"".join(chunks_of(entry)))):
                pointers[path] = Pointer(found[1].decode(), int(found[2]))
    return pointers


def _copy(store: Store, folder: Path, wanted: set[Pointer]) -> str:
    theirs = Folder(folder).lfs_objects()
    with store.scratch() as scratch:
        for pointer in (pointer for pointer in wanted if pointer.under(theirs).is_file()):
            copy = Path(shutil.copyfile(pointer.under(theirs), scratch / "object"))
            with copy.open("rb") as file:
                is_whole = hashlib.file_digest(file, "sha256").hexdigest() == pointer.sha256
            if is_whole:
                pointer.under(objects_of(store)).parent.mkdir(parents=True, exist_ok=True)
                copy.rename(pointer.under(objects_of(store)))
    return f"Run `git lfs fetch` in {folder}."


def _download(store: Store, source: Source, commit: str) -> str:
    """From a repository with no HEAD, so that no committed .lfsconfig can name another server."""
    if shutil.which("git-lfs") is None:
        return "Install git-lfs where the broker runs."
    settings = {
        "remote.origin.url": source.address,
        "lfs.storage": str(objects_of(store).parent),
        "lfs.transfer.maxretries": "2",
    }
    with store.scratch() as scratch:
        git = store.git.having(GIT_DIR=str(scratch), GIT_OBJECT_DIRECTORY=f"{store.path}/objects")
        git.having(GIT_OBJECT_DIRECTORY="").run("init", "--bare", "--template=", hashing(commit))
        try:
            git.having({**source.access(), **settings}).run("lfs", "fetch", "origin", commit)
        except GitFailed as error:
            return str(error)
    return f"{source.address} does not have it."
