"""The project's bare repository, which no sandbox can reach, and the lock on changing it."""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, NamedTuple, TypeVar
from urllib.parse import quote
from weakref import WeakValueDictionary

from crewdock_broker.folders import ProjectFolders
from crewdock_broker.repository.git import Git, nul_joined, shown
from crewdock_broker.shell import DiskFull, EffectFailed
from crewdock_contracts.effects import Identity
from crewdock_contracts.limits import MIB
from crewdock_runtime.text import clean
from crewdock_runtime.threads import in_thread

T = TypeVar("T")

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
CREWDOCK = Identity(name="Crewdock", email="crewdock@localhost")
LOCK = "repository.flock"
_NO_MESSAGE = "Work in progress"
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

# Threads of our own, so that a few slow imports cannot use up the event loop's.
_threads = ThreadPoolExecutor(32, "git")
_queues: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

_LITTER = "__pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .tox/ .venv *.egg-info/"
LITTER = [*_LITTER.split(), "node_modules", ".coverage", ".hypothesis/", ".DS_Store", "/.crewdock/"]
# Files are checked out and committed byte for byte, and none can hide from a diff.
_ATTRIBUTES = "* -text -ident !filter !working-tree-encoding !diff !merge !conflict-marker-size\n"


class Entry(NamedTuple):
    mode: str
    oid: str
    size: int


Changes = Mapping[str, Entry | None]
"""By path. None removes the file."""


class Store:
    def __init__(
        self, folders: ProjectFolders, lock_fds: tuple[int, ...] = (), name: str = "repository.git"
    ) -> None:
        self.folders = folders
        self.path = folders.private / name
        self.git = Git(folders.private, {"GIT_DIR": str(self.path)}, lock_fds=lock_fds)
        self.project_checkout_is_current = folders.private / "project-checkout-is-current"

    @property
    def exists(self) -> bool:
        return self.path.is_dir()

    @property
    def submodules(self) -> "Store":
        """One repository beside it, with the commits of all of them."""
        return Store(self.folders, self.git.lock_fds, "submodules.git")

    @cached_property
    def default_branch(self) -> str:
        return self.git.text("symbolic-ref", "HEAD").removeprefix("refs/heads/")

    def set_default_branch(self, branch: str) -> None:
        self.project_checkout_is_current.unlink(missing_ok=True)
        self.git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        self.default_branch = branch

    def head(self, branch: str) -> str | None:
        return self.git.resolve(f"refs/heads/{branch}")

    def head_of(self, branch: str) -> str:
        self.check_branch_name(branch)
        if head := self.head(branch):
            return head
        raise EffectFailed(f"The repository has no branch {branch!r}.")

    def check_branch_name(self, branch: str) -> None:
        odd = branch.startswith("-") or branch in ("HEAD", "@") or "\0" in branch
        if odd or not _is_ref_name(f"refs/heads/{branch}"):
            raise EffectFailed(f"{branch!r} is not a valid name for a branch.")

    def commit(self, revision: str) -> str:
        find = _commit if _OBJECT_ID.fullmatch(revision) else _commit.__wrapped__
        return find(self.path, revision)

    def move(self, branch: str, commit: str) -> None:
        if branch == self.default_branch:
            self.project_checkout_is_current.unlink(missing_ok=True)
        self.git.run("update-ref", f"refs/heads/{branch}", commit)

    def refs(self, prefix: str, *options: str) -> dict[str, str]:
        """By what follows the prefix, which ends in a slash."""
        lines = self.git.text("for-each-ref", "--format=%(refname) %(objectname)", *options, prefix)
        return dict(line.removeprefix(prefix).split(" ") for line in lines.split("\n") if line)

    def noted(self, what: str, branch: str) -> str | None:
        """A commit that the broker keeps in mind about a branch."""
        return self.git.resolve(_note(what, branch))

    def note(self, what: str, branch: str, commit: str) -> None:
        self.git.run("update-ref", _note(what, branch), commit)

    def pin(self, commit: str) -> str:
        """Keeps it for good. No task's next commit replaces it."""
        self.git.run("update-ref", f"refs/crewdock/bases/{commit}", commit)
        return commit

    def is_a_sessions(self, branch: str) -> bool:
        """Crewdock made it for a session, so its copy is the original."""
        return self.noted("base", branch) is not None

    def has_files_of(self, commit: str, other: str | None) -> bool:
        return other is not None and self.tree_of(commit) == self.tree_of(self.commit(other))

    def merge_trees(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The merged tree, with markers in the files that conflict, and those files."""
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        git = self.git.having({"merge.conflictStyle": "zdiff3"})
        tree, *conflicts = git.fields("merge-tree", *options, ours, theirs, ok=(0, 1))
        return tree, [shown(path) for path in conflicts]

    def are_related(self, one: str, other: str) -> bool:
        return self.git.holds("merge-base", one, other)

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.git.holds("merge-base", "--is-ancestor", ancestor, commit)

    def merge_base(self, one: str, other: str) -> str:
        if one == other:
            return self.commit(one)
        if base := self.git.text("merge-base", one, other, ok=(0, 1)):
            return base
        raise EffectFailed(f"{one[:12]} and {other[:12]} have no history in common.")

    def tree_of(self, commit: str) -> str:
        find = _tree_of if _OBJECT_ID.fullmatch(commit) else _tree_of.__wrapped__
        return find(self.path, commit)

    def parents_of(self, commit: str) -> list[str]:
        return self.git.text("rev-parse", f"{commit}^@").split()

    def files(self, tree: str | None) -> dict[str, Entry]:
        return dict(_files_of(self.path, self.tree_of(tree))) if tree else {}

    def read(self, entry: Entry) -> bytes:
        return self.git.run("cat-file", "blob", entry.oid).stdout

    @contextmanager
    def reader(self) -> Iterator[Callable[[Entry], Iterator[bytes]]]:
        """For many files, through one process. Each must be read to its end before the next."""

        def chunks_of(entry: Entry) -> Iterator[bytes]:
            asks.write(f"{entry.oid}\n".encode())
            asks.flush()
            return _next_blob(answers)

        with self.git.stream("cat-file", "--batch") as (asks, answers):
            yield chunks_of

    @contextmanager
    def contents(self, entries: Iterable[Entry]) -> Iterator[Callable[[], Iterator[bytes]]]:
        """As `reader`, where all are known beforehand, so that git can work ahead."""
        options = ("--batch-command", "--buffer")
        with self.git.stream("cat-file", *options) as (asks, answers):
            asks.write("".join(f"contents {entry.oid}\n" for entry in entries).encode())
            asks.close()  # git answers only now, so neither pipe can hold up the other.
            yield lambda: _next_blob(answers)

    def write_blob(self, content: bytes, mode: str = FILE) -> Entry:
        oid = self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
        return Entry(mode, oid, len(content))

    def write_tree(self, start: str, changes: Changes) -> str:
        removals = [f"0 {'0' * len(start)}\t{path}" for path, new in changes.items() if not new]
        additions = [f"{new.mode} {new.oid}\t{path}" for path, new in changes.items() if new]
        with self.scratch() as scratch:
            git = self.git.having({"core.protectHFS": "true"}, GIT_INDEX_FILE=f"{scratch}/index")
            git.run("read-tree", start)
            lines = nul_joined(removals + additions)
            ignored = git.run("update-index", "-z", "--index-info", stdin=lines).stderr
            if ignored:
                path = shown(os.fsdecode(ignored)).splitlines()[0].removeprefix("Ignoring path ")
                raise EffectFailed(f"git cannot hold a file named {path}. Rename or remove it.")
            return git.text("write-tree")

    def write_commit(
        self, tree: str, parents: Sequence[str], message: str, author: Identity | None = None
    ) -> str:
        author = author or CREWDOCK
        # git refuses a name that is nothing but punctuation.
        name = clean(author.name) if re.search(r"\w", author.name) else CREWDOCK.name
        return self.git.having(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=clean(author.email)).text(
            "commit-tree",
            tree,
            *(word for parent in parents for word in ("-p", parent)),
            stdin=f"{clean(message).strip() or _NO_MESSAGE}\n".encode(errors="replace"),
        )

    def authorship(self, commit: str) -> tuple[str, Identity]:
        """Its message and its author."""
        name, email, message = self.git.text("log", "-1", "--format=%an%n%ae%n%B", commit).split(
            "\n", 2
        )
        return shown(message), Identity(name=shown(name), email=shown(email))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Only for whoever holds the lock, since the next holder clears what a crash left."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.folders.private) as folder:
            yield Path(folder)


def write_rules(git_folder: Path) -> None:
    (git_folder / "info").mkdir(exist_ok=True)
    (git_folder / "info" / "exclude").write_text("\n".join([*LITTER, ""]))
    (git_folder / "info" / "attributes").write_text(_ATTRIBUTES)


def credited(message: str, identity: Identity | None) -> str:
    """Crewdock is a co-author of what it commits in a person's name."""
    if identity is None:
        return message
    return f"{message.strip() or _NO_MESSAGE}\n\nCo-authored-by: {CREWDOCK.name} <{CREWDOCK.email}>"


def blob_id(content: bytes, like: str) -> str:
    digest = blob_hash(len(content), like)
    digest.update(content)
    return digest.hexdigest()


def blob_hash(size: int, like: str) -> "hashlib._Hash":
    """Of the kind that the object `like` was named by."""
    kind = hashlib.sha256 if len(like) == 64 else hashlib.sha1
    return kind(b"blob %d\0" % size, usedforsecurity=False)


def _next_blob(answers: IO[bytes]) -> Iterator[bytes]:
    size = int(answers.readline().split()[2])
    for start in range(0, size, MIB):
        yield answers.read(min(MIB, size - start))
    answers.readline()


@lru_cache(1024)
def _commit(repository: Path, revision: str) -> str:
    """No object is ever pruned, so one that was there still is."""
    if re.fullmatch(r"[\w./-]+", revision) and (commit := _reading(repository).resolve(revision)):
        return commit
    raise EffectFailed(f"The repository has no commit {revision!r}.")


@lru_cache(1024)
def _tree_of(repository: Path, commit: str) -> str:
    return _reading(repository).text("rev-parse", f"{commit}^{{tree}}")


@lru_cache(4)
def _files_of(repository: Path, tree: str) -> Mapping[str, Entry]:
    """A job asks a dozen times for the same two or three."""
    files = {}
    for line in _reading(repository).fields("ls-tree", "-rlz", tree):
        about, path = line.split("\t", 1)
        mode, _, oid, size = about.split()
        files[path] = Entry(sys.intern(mode), oid, 0 if mode == SUBMODULE else int(size))
    return files


def _reading(repository: Path) -> Git:
    return Git(repository.parent, {"GIT_DIR": str(repository)})


@lru_cache(1024)
def _is_ref_name(name: str) -> bool:
    return Git(Path("/")).holds("check-ref-format", name)


def _note(what: str, branch: str) -> str:
    """With no slash in the name, so that notes on `a` and on `a/b` cannot collide."""
    return f"refs/crewdock/{what}/{quote(branch, safe='')}"


async def off_the_loop(work: Callable[[], T]) -> T:
    return await in_thread(work, _threads)


async def exclusively(folders: ProjectFolders, work: Callable[[Store], T]) -> T:
    """One change at a time. Once begun it runs to its end, even if the caller is cancelled."""
    async with _queues.setdefault(folders.private, asyncio.Lock()):
        try:
            return await off_the_loop(lambda: _locked(folders, work))
        except (EffectFailed, OSError) as failure:
            if problem := folders.shortage():
                raise DiskFull(problem) from failure
            raise


async def imported(folders: ProjectFolders) -> Store | None:
    """For reading. Waits for an import that is under way."""
    store = Store(folders)
    if not store.exists and (queue := _queues.get(folders.private)):
        async with queue:
            pass
    return store if store.exists else None


def give_way(folders: ProjectFolders) -> None:
    """Waits for the change that is under way. Two threads that both walk files crawl."""
    with (folders.private / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)


def _locked(folders: ProjectFolders, work: Callable[[Store], T]) -> T:
    if shutil.which("git") is None:
        raise EffectFailed("git is not installed where the broker runs. Install 2.38 or later.")
    folders.private.mkdir(parents=True, exist_ok=True)
    with (folders.private / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        store = Store(folders, (lock.fileno(),))
        _clear_what_a_crash_left(store)
        return work(store)


def _clear_what_a_crash_left(store: Store) -> None:
    """No git that writes can be alive now, because it would still hold the lock."""
    for path in (store.path, store.submodules.path):
        for stale in (*path.glob("*.lock"), *path.glob("refs/**/*.lock")):
            stale.unlink()
    for scratch in store.folders.private.glob("scratch-*"):
        shutil.rmtree(scratch)
