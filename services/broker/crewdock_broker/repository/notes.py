"""Sentences on what a file's changed lines do not show. No I/O."""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from crewdock_broker.repository.store import FILE, LINK, PROGRAM, SUBMODULE

ABSENT = "000000"
_KINDS = {
    FILE: "a file",
    PROGRAM: "an executable file",
    LINK: "a symbolic link",
    SUBMODULE: "a submodule",
}


class Version(NamedTuple):
    """A file on one side of a change."""

    path: str
    mode: str
    oid: str


def on_mode(old: str, new: str) -> Iterator[str]:
    if (old, new) == (FILE, PROGRAM):
        yield "It becomes executable."
    elif (old, new) == (PROGRAM, FILE):
        yield "It is no longer executable."
    elif old != new and ABSENT not in (old, new):
        yield f"It was {_KINDS[old]}, and becomes {_KINDS[new]}."
    elif new in (LINK, SUBMODULE) or (old, new) == (ABSENT, PROGRAM):
        yield f"It is {_KINDS[new]}."
    elif old in (LINK, SUBMODULE):
        yield f"It was {_KINDS[old]}."


def on_binary(old_bytes: int | None, new_bytes: int | None) -> str:
    if old_bytes is None or new_bytes is None:
        return f"A binary file of {old_bytes or new_bytes:,} bytes."
    return f"Its binary content changes: {old_bytes:,} bytes before, {new_bytes:,} after."


def on_no_lines(old: Version, new: Version) -> str:
    """For a text file."""
    if ABSENT in (old.mode, new.mode):
        return "The file is empty."
    return "Its content is the same." if old.oid == new.oid else "Only its encoding changes."


class _Lines:
    """Those of one sign."""

    def __init__(self) -> None:
        self.count, self.text, self.is_open = 0, sha256(), False
        self._endings: set[str] = set()
        self._last: str | None = None

    def add(self, line: bytes) -> None:
        self.count += 1
        self.text.update(line.removesuffix(b"\n").removesuffix(b"\r") + b"\n")
        self._endings.update([self._last] if self._last else [])
        self._last = "CRLF" if line.endswith(b"\r\n") else "LF"

    def leave_open(self) -> None:
        """Its last line has no ending: the one in the patch is git's."""
        self.is_open, self._last = True, None

    @property
    def ending(self) -> str:
        return " and ".join(sorted(filter(None, {*self._endings, self._last})))


class Tally:
    """Reads a patch line by line, since it may not fit in memory."""

    def __init__(self) -> None:
        self.removed, self.added, self._kept = _Lines(), _Lines(), _Lines()
        self._by_sign = {b"-": self.removed, b"+": self.added, b" ": self._kept}
        self._newest = self._kept

    def read(self, line: bytes) -> None:
        if line.startswith(b"\\"):
            self._newest.leave_open()
        elif lines := self._by_sign.get(line[:1]):
            lines.add(line[1:])
            self._newest = lines

    def on_endings(self) -> Iterator[str]:
        old, new, around = self.removed.ending, self.added.ending, self._kept.ending
        if old and new and old != new:
            is_all = self.removed.text.digest() == self.added.text.digest()
            yield f"{'Only line' if is_all else 'Line'} endings change, from {old} to {new}."
        elif new and around and new != around and not old:
            yield f"The new lines end in {new}, and those around them in {around}."
        if self.added.is_open and not self.removed.is_open:
            yield "It has no newline at its end."
        elif self.removed.is_open and self.added.count and not self.added.is_open:
            yield "It had no newline at its end."
