"""The files of a task's or a gate's own sandbox. Each method that changes them blocks.

No sandbox can write the folder above any that is mounted, so none can put a link in its place.
"""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from crewdock_broker.disk import make_under, remove_tree, write_whole
from crewdock_broker.folders import FOLDER_FLAGS, ProjectFolders
from crewdock_broker.sandbox.protocol import SandboxId
from crewdock_contracts.environment import Environment


@dataclass(frozen=True)
class OwnFolders:
    project: ProjectFolders
    checkout: str

    @property
    def id(self) -> SandboxId:
        return SandboxId.of(self.project.project, self.checkout)

    @property
    def workspace(self) -> Path:
        return self.project.own_workspace(self.checkout)

    @property
    def base(self) -> Path:
        """With the broker's files, also where the workspace is in the user's folder."""
        return self.project.private.with_name("sandboxes") / self.checkout

    @property
    def home(self) -> Path:
        return self.base / "home"

    @property
    def temp(self) -> Path:
        return self.base / "tmp"

    @property
    def passwd(self) -> Path:
        return self.base / "passwd"

    @property
    def cache(self) -> Path:
        """A project's tasks share one, and its gates another."""
        return self.project.private.with_name("caches") / ("gates" if self.id.is_gate else "tasks")

    @property
    def _note(self) -> Path:
        return self.base / "environment.json"

    def last_environment(self) -> Environment | None:
        """None until a sandbox has started here."""
        try:
            return Environment.model_validate_json(self._note.read_bytes())
        except FileNotFoundError:
            return None

    def remember(self, environment: Environment) -> None:
        write_whole(self._note, environment.model_dump_json())

    def was_in_container(self) -> bool:
        """Have commands run for this checkout in the project's container?"""
        return os.path.lexists(self.project.home / "checkouts" / self.checkout)

    def make(self) -> None:
        """A task takes along what it had in the project's container. A gate takes nothing."""
        owner = self.project.uid, self.project.gid
        self.base.mkdir(parents=True, exist_ok=True)
        self.cache.parent.mkdir(exist_ok=True)
        names = ["sandboxes", self.checkout, "workspace"]
        make_under(self.project.workspace.parent, names, owner)
        if not self.id.is_gate and not self._note.exists():
            _take(self.project.workspace, [self.checkout], self.workspace / self.checkout)
            if _take(self.project.home, ["checkouts", self.checkout], self.home):
                _take(self.project.home, ["cache"], self.cache)
        for folder in (self.home, self.temp, self.cache):
            make_under(folder.parent, [folder.name], owner)

    def remove(self) -> None:
        """With the checkout. Nothing may run in them any more."""
        remove_tree(self.workspace.parent)
        remove_tree(self.base)


def _take(root: Path, names: list[str], target: Path) -> bool:
    """Moves a folder out of the reach of a sandbox that may be swapping it for a link."""
    if os.path.lexists(target):
        return False
    with contextlib.ExitStack() as opened:
        try:
            folder = None
            for name in (str(root), *names[:-1]):
                folder = os.open(name, FOLDER_FLAGS, dir_fd=folder)
                opened.callback(os.close, folder)
            os.rename(names[-1], target, src_dir_fd=folder)
        except (FileNotFoundError, NotADirectoryError):
            return False
    if target.is_symlink() or not target.is_dir():
        target.unlink()
        return False
    return True
