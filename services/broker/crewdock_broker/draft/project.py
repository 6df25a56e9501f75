"""A repository's files as the draft sees them, and what it finds in one folder."""

import posixpath
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

_LONGEST_MANIFEST_BYTES = 1024 * 1024


class Files:
    """Remembers which files were used, as evidence."""

    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes]) -> None:
        self.paths = set(paths)
        self.used: list[str] = []
        self._read = read

    def has(self, folder: str, name: str) -> bool:
        found = posixpath.join(folder, name) in self.paths
        if found:
            self.used.append(posixpath.join(folder, name))
        return found

    def text(self, folder: str, name: str) -> str:
        """Empty for a file that is not there."""
        content = self._read(posixpath.join(folder, name)) if self.has(folder, name) else b""
        if len(content) > _LONGEST_MANIFEST_BYTES:
            raise ValueError(f"{name} is too long for a manifest")
        return content.decode("utf-8-sig")

    def inside(self, folder: str) -> list[str]:
        prefix = f"{folder}/" if folder else ""
        return [path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)]


@dataclass(frozen=True)
class Found:
    """A module. Its commands start at the repository's root."""

    name: str | None
    language: str
    image: str
    description: str | None
    setup: str | None
    test: str | None


def in_folder(folder: str, command: str | None) -> str | None:
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder and command else command


def table(document: Any, *keys: str) -> dict[str, Any]:
    """What is under those keys. Empty where a manifest has nothing, or something else, there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def word(document: dict[str, Any], key: str) -> str | None:
    value = document.get(key)
    return value if isinstance(value, str) and value.strip() else None
