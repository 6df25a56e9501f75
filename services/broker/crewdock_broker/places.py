"""Where a project's files are, and who owns them."""

from dataclasses import dataclass
from pathlib import Path

from crewdock_contracts.effects import Site


@dataclass(frozen=True)
class Place:
    site: Site
    workspace: Path
    """Mounted at `/workspace`. The sandbox can write all of it, so nothing in it is trusted."""
    private: Path
    """The broker's own files for the project, such as its git repository. Never mounted."""
    folder: Path | None
    """The user's folder, in `mounted` and `runner` mode. Never mounted."""
    uid: int
    gid: int
    """The sandbox's user, who owns all that is in the workspace."""

    def checkout(self, name: str) -> Path:
        return self.workspace / name
