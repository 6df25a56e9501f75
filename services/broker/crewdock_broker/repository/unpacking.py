"""Writes commits into a checkout: files, submodules, LFS content, and a .git to look at."""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from crewdock_broker.repository import lfs
from crewdock_broker.repository.git import hashing, nul_joined
from crewdock_broker.repository.store import (
    LINK,
    PROGRAM,
    SUBMODULE,
    Changes,
    Entry,
    Store,
    write_rules,
)
from crewdock_broker.repository.submodules import holder_of
from crewdock_broker.repository.workspace import Workspace, chunks_in


def write_files(store: Store, folder: str, changes: Changes) -> None:
    workspace, pointers = Workspace(store.folders), lfs.present(store, changes)
    links: dict[str, Entry] = {}
    plain: dict[str, dict[str, Entry]] = defaultdict(dict)
    for path, entry in changes.items():
        target = f"{folder}/{path}"
        if entry is None:
            workspace.remove(target)
            workspace.prune(target)
        elif entry.mode == SUBMODULE:
            _write_submodule(store, target, entry.oid)
        elif entry.mode == LINK:
            links[target] = entry
        elif path in pointers:
            content = pointers[path].under(lfs.objects_of(store))
            workspace.write(target, chunks_in(content), entry.mode == PROGRAM)
        else:
            above, _, name = target.rpartition("/")
            plain[above][name] = entry
    if links:
        with store.reader() as chunks_of:
            for target, link in links.items():
                workspace.link(target, b"".join(chunks_of(link)))
    if plain:
        _write_plain(store, plain)


def _write_plain(store: Store, by_folder: dict[str, dict[str, Entry]]) -> None:
    workspace = Workspace(store.folders)
    with store.contents(e for files in by_folder.values() for e in files.values()) as next_content:
        for path, files in by_folder.items():
            with workspace.folder(path, make=True) as folder:
                for name, entry in files.items():
                    workspace.write_in(folder, name, next_content(), entry.mode == PROGRAM)


def write_git_folder(store: Store, folder: str, commit: str, branch: str | None) -> None:
    """The history and tags of `commit` and no other object. It has no remote, and is never read."""
    workspace, tags = Workspace(store.folders), store.refs("refs/tags/", f"--merged={commit}")
    if branch is None:
        tags = {name.partition("/")[2]: oid for name, oid in tags.items()}
    with store.scratch() as scratch:
        built = scratch / ".git"
        git = store.git.having({"core.fsync": "none"}, GIT_DIR=str(built))
        git.run("init", "--template=", hashing(commit), f"--initial-branch={branch or 'main'}")
        _pack(store, [commit, *tags.values()], built)
        refs = "".join(f"{oid} refs/tags/{name}\n" for name, oid in tags.items())
        (built / "packed-refs").write_text(refs, errors="surrogateescape")
        git.run("update-ref", *([] if branch else ["--no-deref"]), "HEAD", commit)
        git.run("read-tree", commit)
        if lfs.objects_of(store).is_dir():
            # They differ from their pointers, and the image need not have git-lfs.
            paths = nul_joined(lfs.present(store, store.files(commit)))
            git.run("update-index", "--assume-unchanged", "-z", "--stdin", stdin=paths)
        write_rules(built)
        workspace.remove(f"{folder}/.git")
        workspace.copy_in(built, f"{folder}/.git")


def _pack(store: Store, tips: Iterable[str], git_folder: Path) -> None:
    """Reuses the deltas that there are, and looks for no more."""
    options = (
        "-q",
        "--revs",
        "--delta-base-offset",
        "--window=0",
        f"{git_folder}/objects/pack/pack",
    )
    asked = "".join(f"{tip}\n" for tip in tips).encode()
    store.git.having({"core.fsync": "none"}).run("pack-objects", *options, stdin=asked)
    if (store.path / "shallow").exists():
        shutil.copyfile(store.path / "shallow", git_folder / "shallow")


def _write_submodule(store: Store, folder: str, commit: str) -> None:
    workspace = Workspace(store.folders)
    workspace.remove(folder)
    workspace.make_folder(folder)
    if held := holder_of(store, commit):
        write_files(held, folder, held.files(commit))
        write_git_folder(held, folder, commit, None)
