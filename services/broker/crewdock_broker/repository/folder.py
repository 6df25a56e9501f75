"""A repository of the user's own. Its files, index and checked-out branches are left alone."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from crewdock_broker.repository.git import Git
from crewdock_broker.repository.store import Store
from crewdock_broker.shell import EffectFailed

_EXCLUDED = b"/.crewdock/"
_OWN_FOLDER = Path("/proc/self/cwd")
_APPEND = 'alias.append=!f() { mkdir -p "${1%/*}" && cat >> "$1"; }; f'


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._git = Git(path)

    def has_uncommitted_changes(self) -> bool:
        if not (self.path / ".git").exists():
            return False
        # `git status` would run the filters that the repository's own config names.
        keys = self._git.fields("config", "-z", "--name-only", "--get-regexp", "^filter", ok=(0, 1))
        git = self._git.having(dict.fromkeys(keys, ""))
        return bool(git.text("status", "--porcelain", "--ignore-submodules=all"))

    def exclude_checkouts(self) -> None:
        file = self._common_folder() / "info" / "exclude"
        with suppress(FileNotFoundError):
            if _EXCLUDED in file.read_bytes().splitlines():
                return
        line = b"\n" + _EXCLUDED + b"\n"
        self._as_owner().run("-c", _APPEND, "append", "info/exclude", stdin=line)

    def head(self, branch: str) -> str | None:
        return self._git.resolve(f"refs/heads/{branch}")

    def receive(self, store: Store, branch: str, commit: str, replacing: str | None = None) -> None:
        """Moves `branch` forward to `commit`, or to anywhere if it is still at `replacing`."""
        theirs = self.head(branch)
        if theirs == commit:
            return
        self._receive_objects(store, commit)
        if where := self._checked_out_in(branch):
            raise EffectFailed(
                f"{branch} is checked out in {where}, and Crewdock never changes your working "
                f"tree. Merge it yourself: git -C {shlex.quote(where)} merge {commit}"
            )
        if theirs and theirs != replacing and not self._is_ancestor(theirs, commit):
            raise EffectFailed(
                f"{branch} in {self.path} has commits of its own that would be lost. Check it "
                f"out and run: git merge {commit}"
            )
        self._as_owner().run("update-ref", f"refs/heads/{branch}", commit, theirs or "")

    def _is_ancestor(self, ancestor: str, commit: str) -> bool:
        return self._git.holds("merge-base", "--is-ancestor", ancestor, commit)

    def _receive_objects(self, store: Store, commit: str) -> None:
        """Through a pipe, because the owner may not be allowed to read the broker's files."""
        tips = self._git.run("for-each-ref", "--format=%(objectname)", "refs/heads").stdout
        known = store.git.text("cat-file", "--batch-check=%(objectname)", stdin=tips).splitlines()
        wanted = [commit, *(f"^{tip}" for tip in known if not tip.endswith(" missing")), ""]
        pack = store.git.run("pack-objects", "--revs", "--stdout", stdin="\n".join(wanted).encode())
        self._as_owner().run("unpack-objects", "-q", stdin=pack.stdout)

    def _checked_out_in(self, branch: str) -> str | None:
        where = None
        for line in self._git.fields("worktree", "list", "--porcelain", "-z"):
            if line.startswith("worktree "):
                where = line.removeprefix("worktree ")
            elif line == f"branch refs/heads/{branch}":
                return where
        return None

    def _common_folder(self) -> Path:
        return self.path / self._git.text("rev-parse", "--git-common-dir")

    def _as_owner(self) -> Git:
        owner = self.path.stat()
        user = (owner.st_uid, owner.st_gid) if os.geteuid() == 0 else None
        # Where the broker sees the folder, its owner may not be let through the folders above.
        here = _OWN_FOLDER if _OWN_FOLDER.exists() else Path()
        return Git(self._common_folder(), {"GIT_DIR": str(here)}, user=user)
