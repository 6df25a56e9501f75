"""What a command line would do, as far as reading it can tell."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from crewdock_api.policy.rules.options import split_options
from crewdock_api.policy.rules.syntax import Invocation, parse
from crewdock_api.policy.rules.words import Word, Words, without_assignments
from crewdock_api.policy.rules.wrappers import (
    Evaluates,
    Obscures,
    ReadsInput,
    Runs,
    inner_commands,
    plain_form,
)

MAX_LAYERS = 12
MAX_INNER_CHARACTERS = 128 * 1024
_DEVICES = {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"}
# Quoted text in which bash still runs substitutions: two of its variables, and a subscript.
_EXPANDED_AGAIN = re.compile(
    r"(?:(?:PS4|BASH_ENV)\+?=|(?:\w++\+?=)?\w++\[).*?(?:\$\(|`)", re.DOTALL
)


class Line(NamedTuple):
    written: tuple[Words, ...]
    """Each command as it is written, which is what `allow` must cover."""
    seen: tuple[Words, ...]
    """Each command in every form, wrapped ones too: what `deny`, `ask` and ceilings look at."""
    doubt: str | None
    """Why reading cannot tell all that the line runs."""
    outside: str | None
    """A file that a redirection may write outside the workspace."""


@lru_cache(maxsize=32)
def read_line(command: str) -> Line:
    found = _Findings()
    found.script(command, layer=0, written=True)
    leaves = any(_leaves_workspace(words) for words in found.seen)
    outside = (target.text for target in found.targets if _is_outside(target, leaves))
    return Line(
        written=tuple(found.written),
        seen=tuple(found.seen),
        doubt=next(iter(found.doubts), None),
        outside=next(outside, None),
    )


def shown(words: Words | str, limit: int = 80) -> str:
    """Short, on one line and printable, for a reason that a person reads."""
    text = words if isinstance(words, str) else " ".join(word.text for word in words[:limit])
    text = text.replace("${_}", "…")
    clipped = text if len(text) <= limit else text[: limit - 1] + "…"
    return "`" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in clipped) + "`"


@dataclass
class _Findings:
    # Dicts as ordered sets: a command that is repeated is judged once.
    written: dict[Words, None] = field(default_factory=dict)
    seen: dict[Words, None] = field(default_factory=dict)
    visited: set[tuple[Invocation, int]] = field(default_factory=set)
    targets: list[Word] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    inner_characters: int = 0

    def script(self, text: str, layer: int, *, written: bool = False) -> None:
        if layer > 0 and not self.affords(len(text), layer):
            return
        script = parse(text)
        self.doubts += [f"{shown(text)} cannot be parsed: {flaw}" for flaw in script.flaws[:1]]
        self.targets += script.targets
        for invocation in script.invocations:
            if written:
                self.written[invocation.words] = None
            self.command(invocation, layer)
        for fragment in dict.fromkeys(script.fragments):
            self.script(fragment, layer + 1, written=written)

    def command(self, invocation: Invocation, layer: int) -> None:
        if not invocation.words or (invocation, layer) in self.visited:
            return
        self.visited.add((invocation, layer))
        self.seen[invocation.words] = None
        if word := next((w for w in invocation.words if _EXPANDED_AGAIN.match(w.text)), None):
            self.doubts.append(f"bash may run the quoted substitution in {shown(word.text)}")
        if words := without_assignments(invocation.words):
            self.seen.update(dict.fromkeys((words, plain_form(words))))
            if words[0].computed:
                self.doubts.append(f"The name of the command {shown(words)} is computed")
            self.unwrap(words, invocation.fed, layer + 1)

    def unwrap(self, words: Words, fed: Word | None, layer: int) -> None:
        for inner in inner_commands(words):
            if self.inner_characters > MAX_INNER_CHARACTERS:
                return
            match inner:
                case Runs(wrapped) if self.affords(sum(len(word.text) for word in wrapped), layer):
                    self.command(Invocation(wrapped, fed), layer)
                case Evaluates(script):
                    self.evaluate(script, words, layer)
                case ReadsInput() if fed is not None:
                    self.evaluate(fed, words, layer)
                case ReadsInput():
                    self.doubts.append(f"{shown(words)} runs whatever arrives on its input")
                case Obscures(how):
                    self.doubts.append(f"{shown(words)} {how}")

    def evaluate(self, script: Word, by: Words, layer: int) -> None:
        if script.computed:
            self.doubts.append(f"{shown(by)} runs a script that is computed")
        self.script(script.text, layer)

    def affords(self, characters: int, layer: int) -> bool:
        """Each layer reads the rest of the line again, so layers and their size are bounded."""
        self.inner_characters += characters
        if characters and (layer > MAX_LAYERS or self.inner_characters > MAX_INNER_CHARACTERS):
            self.doubts.append("The line wraps its commands too deeply to follow")
            return False
        return True


def _leaves_workspace(words: Words) -> bool:
    """Order is ignored, since a loop or a function can run a later `cd` first."""
    if words[0].text not in ("cd", "pushd"):
        return False
    folders = split_options(words[1:]).operands
    return not folders or _is_outside(folders[0], after_leaving=False)


def _is_outside(target: Word, after_leaving: bool) -> bool:
    path = posixpath.normpath(target.text)
    if target.computed or target.text.startswith("~"):
        return True
    if path.startswith("/"):
        return path not in _DEVICES and not f"{path}/".startswith("/workspace/")
    return after_leaving or f"{path}/".startswith("../")
