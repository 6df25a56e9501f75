"""A repository's files as the draft sees them, and what it finds in one folder."""

import glob
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import Any, TypeVar
from xml.etree.ElementTree import ParseError

import yaml

T = TypeVar("T")

_LONGEST_MANIFEST_BYTES = 1024 * 1024


class Files:
    """Remembers which files were used, and what a person should know about the draft."""

    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes]) -> None:
        self.paths = set(paths)
        self.used: list[str] = []
        self.notes: list[str] = []
        self._read, self._read_once = cache(read), read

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

    def start_of(self, folder: str, name: str) -> str:
        """For a lock file, which may be of any length."""
        return self._read(posixpath.join(folder, name))[:1024].decode(errors="replace")

    def holds(self, folder: str, name: str, pattern: re.Pattern[bytes]) -> bool:
        """For source files, which are many: none is kept, and only one that matches is used."""
        content = self._read_once(posixpath.join(folder, name))
        return bool(pattern.search(content)) and self.has(folder, name)

    def nearest(self, folder: str, *names: str) -> tuple[str, str] | None:
        """The first of those files in the folder, or else in the closest folder above it."""
        places = ((where, name) for where in upwards(folder) for name in names)
        return next((place for place in places if self.has(*place)), None)

    def unless_broken(self, path: str, read: Callable[[], T]) -> T | None:
        """What a broken file would have given is passed over, with a note."""
        used = len(self.used)
        try:
            return read()
        except (ValueError, RecursionError, ParseError, yaml.YAMLError) as error:
            del self.used[used:]
            self.notes.append(f"Passed over {path}: {' '.join(str(error).split())[:200]}")
            return None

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
    report: str | None = None
    checks: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    needs: str = ""
    """Any text that names its dependencies, which tell what it may connect to."""
    keeps_image: bool = False
    """The commands rely on this very image."""
    versions: Sequence[str] = ()
    """Those of its toolchain that it allows, the best first, for CI to choose from."""


def upwards(folder: str) -> list[str]:
    return [folder, *("/".join(parent.parts) for parent in PurePosixPath(folder).parents)]


def report_in(folder: str, pattern: str) -> str:
    return posixpath.join(glob.escape(folder), pattern)


def chain(*commands: str | None) -> str | None:
    return " && ".join(filter(None, commands)) or None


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


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]
