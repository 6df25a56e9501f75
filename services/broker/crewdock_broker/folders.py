"""Where a project's files are, and who owns them."""

import os
from dataclasses import dataclass
from pathlib import Path

from crewdock_contracts.effects import ProjectRef
from crewdock_runtime import room

FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

Owner = tuple[int, int]


@dataclass(frozen=True)
class ProjectFolders:
    project: ProjectRef
    workspace: Path
    """Mounted by the project's container, which can write all of it, so none of it is trusted."""
    private: Path
    """The broker's own files for the project, such as its git repository. Never mounted."""
    user_folder: Path | None
    """The user's folder, in `mounted` and `runner` mode. Never mounted."""
    uid: int
    gid: int
    """The sandbox's user, who owns all that is in the workspace."""

    def shortage(self) -> str | None:
        """Says that a disk which holds them is full, if one is."""
        return room.shortage(self.private) or room.shortage(self.workspace)

    def checkout(self, name: str) -> Path:
        return self.workspace_of(name) / name

    def workspace_of(self, checkout: str) -> Path:
        """The folder that holds a checkout, and that its sandbox mounts at `/workspace`."""
        own = self.own_workspace(checkout)
        return own if own.is_dir() else self.workspace

    def own_workspace(self, checkout: str) -> Path:
        """For a checkout with a sandbox of its own. No other sandbox can reach it."""
        return self.workspace.with_name("sandboxes") / checkout / "workspace"

    @property
    def home(self) -> Path:
        """Mounted as the sandbox's home, and trusted no more than the workspace."""
        return self.private.with_name("home")

    @property
    def temp(self) -> Path:
        return self.private.with_name("tmp")

    @property
    def passwd(self) -> Path:
        return self.private.with_name("passwd")


def make_folder(parent: int, name: str, owner: Owner, mode: int = 0o755) -> int:
    """Opens a folder in an open one, making it if it is missing. A link is an `OSError`."""
    try:
        os.mkdir(name, mode, dir_fd=parent)
    except FileExistsError:
        return os.open(name, FOLDER_FLAGS, dir_fd=parent)
    folder = os.open(name, FOLDER_FLAGS, dir_fd=parent)
    hand_over(folder, owner)
    return folder


def hand_over(descriptor: int, owner: Owner) -> None:
    """A broker that is not root is the sandbox's user already."""
    if os.geteuid() == 0:
        os.fchown(descriptor, *owner)
