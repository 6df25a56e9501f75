"""What the person asked for."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crewdock_cli.errors import CannotContinue
from crewdock_cli.terminal import one_line
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.policy import Permissions
from crewdock_contracts.runs import SessionRoute

RunMode = Literal["container", "mounted", "runner"]

_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[^/]+:")


@dataclass(frozen=True)
class Job:
    source: str
    """An absolute path, or a git URL."""
    brief: str
    mode: RunMode = "container"
    architecture: Architecture | None = None
    permissions: Permissions | None = None
    yes: bool = False
    allow_network: bool = False
    budget_usd: float | None = None
    resume: bool = False
    route: SessionRoute | None = None
    module: str | None = None
    base: str | None = None
    branch: str | None = None
    with_changes: bool = False
    session_budget_usd: float | None = None
    continues: str | None = None
    """The id of a session."""
    detach: bool = False
    forge: bool | None = None

    @property
    def folder(self) -> Path | None:
        return Path(self.source) if self.source.startswith("/") else None

    @property
    def name(self) -> str:
        last = re.split("[/:]", self.source.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        return one_line(last, 200) or "project"

    @property
    def title(self) -> str:
        return one_line(self.brief, 72)


def source_of(path_or_url: str, mode: RunMode) -> str:
    """One spelling for each repository, so that a second run finds the first one's project."""
    path = Path(path_or_url).expanduser()
    if path_or_url and path.exists():
        return str(path.resolve())
    if not _URL.match(path_or_url):
        raise CannotContinue(f"{path_or_url!r} is neither a folder that exists nor a git URL.")
    if mode != "container":
        raise CannotContinue(f"--mode {mode} needs a folder, not a URL.")
    return path_or_url.rstrip("/")
