"""What the broker remembers of a checkout's setup, to tell its output from the agent's work."""

import json
import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from crewdock_broker.disk import write_whole
from crewdock_broker.files import patterns
from crewdock_broker.folders import ProjectFolders
from crewdock_broker.repository.store import Entry
from crewdock_contracts.errors import Refusal

Marks = dict[str, str]
"""By path, the `mark_of` each file that differs from the commit."""


def mark_of(entry: Entry | None) -> str:
    return f"{entry.mode} {entry.oid}" if entry else "removed"


@dataclass
class SetupNote:
    """Plain JSON, which can hold a file name that is not UTF-8."""

    before: Marks | None = None
    """While setup runs: the agent's work so far."""
    generated: Marks = field(default_factory=dict)
    since_ns: int | None = None
    """When the agent got the checkout."""
    looked_ns: int = 0
    """When its files were last searched for what would be left out."""
    told: list[str] = field(default_factory=list)
    """The paths that the agent knows will be left out."""
    reports: list[str] = field(default_factory=list)
    """Globs for the reports that the agent writes whenever it runs the tests."""

    def reports_among(self, paths: Iterable[str]) -> set[str]:
        matchers = []
        for glob in self.reports:
            with suppress(Refusal):  # One such as `[z-a]` matches nothing.
                pattern = patterns.from_glob(posixpath.normpath(glob), braces=False)
                matchers.append(patterns.compiled(pattern, ""))
        return {path for path in paths if any(m.fullmatch(os.fsencode(path)) for m in matchers)}

    @staticmethod
    def path_of(folders: ProjectFolders, checkout: str) -> Path:
        return folders.private / "checkouts" / f"{checkout}.setup"

    @classmethod
    def load(cls, folders: ProjectFolders, checkout: str) -> Self:
        try:
            return cls(**json.loads(cls.path_of(folders, checkout).read_bytes()))
        except FileNotFoundError:
            return cls()

    def save(self, folders: ProjectFolders, checkout: str) -> None:
        write_whole(self.path_of(folders, checkout), json.dumps(asdict(self)))
