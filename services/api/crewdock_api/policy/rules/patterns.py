"""One permission pattern: reading it, and matching it against a proposal."""

import posixpath
import re
import shlex
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Literal

from crewdock_api.policy.rules.words import Words
from crewdock_contracts.policy import ACTION_TYPES, ActionType


class BadPattern(ValueError):
    """Says what is wrong with the pattern, but not where it stands."""


def name_of(action_type: ActionType) -> str:
    return "Mcp" if action_type == "mcp_call" else action_type.title().replace("_", "")


EXACT = "ExactCommand"
_ACTIONS = {name_of(action_type): action_type for action_type in ACTION_TYPES}
_SHAPE = re.compile(r"([\w-]+)\((.*)\)", re.DOTALL)
_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)


@dataclass(frozen=True)
class Pattern:
    text: str
    action_type: ActionType
    parts: tuple[str, ...] = ()
    """Leading words, or the segments of a glob. With none, every such action matches."""
    ending: Literal["", "*", ":*"] = ""
    line: str | None = None
    """A whole command line. Then the pattern is about that, and about no command in it."""

    def covers(self, words: Words) -> bool:
        """The literal match of `allow`."""
        return (
            self.line is None
            and len(words) >= len(self.parts)
            and all(
                not words[index].computed and self._accepts(index, words[index].text)
                for index in range(len(self.parts))
            )
        )

    def catches(self, words: Words) -> Literal["yes", "maybe", "no"]:
        """The match of `deny` and `ask`, where a computed word might turn out to be anything."""
        for index, word in enumerate(words[: len(self.parts)]):
            if self._accepts(index, word.text) or (index == 0 and self._is_program(word.text)):
                continue
            return "maybe" if word.computed and index > 0 else "no"
        return "yes" if len(words) >= len(self.parts) else "no"

    def matches_name(self, name: str) -> bool:
        """A glob over a whole path or branch name."""
        return not self.parts or _glob(self.parts, name.split("/"))

    def matches_tool(self, server_and_tool: str) -> bool:
        """A server alone stands for all of its tools."""
        return all(map(fnmatchcase, server_and_tool.partition(" ")[::2], self.parts))

    def catches_path(self, path: str) -> bool:
        """As in .gitignore: a bare name matches in any folder, and a folder takes its contents."""
        anywhere = len(self.parts) == 1 or is_outside(path)
        parts = ("**",) * anywhere + self.parts + ("**",)
        return _glob(parts, posixpath.normpath(path).split("/"))

    def _accepts(self, index: int, text: str) -> bool:
        part, text = _composed(self.parts[index]), _composed(text)
        if text == part or not self.ending or index < len(self.parts) - 1:
            return text == part
        return text.startswith(part + self.ending.removesuffix("*"))

    def _is_program(self, text: str) -> bool:
        """`./deploy.sh` is `deploy.sh`, and `/usr/bin/curl` is `curl`."""
        part = self.parts[0]
        if "/" not in part or part.endswith("/"):
            return False
        return text == posixpath.basename(part) if part[0] == "/" else _same_path(text, part)


def is_outside(path: str) -> bool:
    return f"{posixpath.normpath(path)}/".startswith(("/", "../"))


def trimmed(command: str) -> str:
    """Only of what a shell ignores. To it, any other space is part of a word."""
    return command.strip(" \t\n")


def read_pattern(text: str) -> Pattern:
    shape = _SHAPE.fullmatch(text.strip())
    if shape is None:
        name = _closest(text.partition("(")[0].strip()) or "Terminal"
        raise BadPattern(f"a pattern is an action's name and parentheses, such as {name}()")
    name, argument = shape[1], shape[2].strip()
    if name == EXACT:
        if not argument:
            raise BadPattern(f"{EXACT} takes a whole command line, such as {EXACT}(npm test)")
        return Pattern(text, "terminal", line=trimmed(shape[2]))
    action_type = _action_named(name)
    if argument in ("", "*") and (not argument or action_type == "terminal"):
        return Pattern(text, action_type)
    if action_type == "terminal":
        return _command_pattern(text, argument)
    if action_type in ("write_file", "git_merge"):
        return Pattern(text, action_type, _glob_segments(argument))
    if action_type == "mcp_call":
        if not re.fullmatch(r"[a-z0-9*_-]+( [!-~]+)?", words := " ".join(argument.split())):
            raise BadPattern("name a server and at most one tool, such as Mcp(tracker get_*)")
        return Pattern(text, action_type, tuple(words.split()))
    raise BadPattern(f"{name} takes no argument; write {name}()")


def _action_named(name: str) -> ActionType:
    if name in _ACTIONS:
        return _ACTIONS[name]
    if closest := _closest(name):
        raise BadPattern(f"there is no action {name}; did you mean {closest}?")
    raise BadPattern(f"there is no action {name}; the actions are {', '.join(_ACTIONS)}")


def _closest(name: str) -> str | None:
    names = {known.lower(): known for known in _ACTIONS} | {
        "bash": "Terminal",
        "shell": "Terminal",
        "mcpcall": "Mcp",
        EXACT.lower(): EXACT,
    }
    return next((names[match] for match in get_close_matches(name[:64].lower(), names, 1)), None)


def _command_pattern(text: str, argument: str) -> Pattern:
    """Refuses what could never match, since a `deny` that never matches fails open."""
    unquoted = _QUOTED.sub("_", argument)
    if mark := re.search(r"[|&;<>()$`\n]", unquoted):
        raise BadPattern(
            f"a pattern is the leading words of one command, so {mark[0]!r} must be quoted"
        )
    if "*" in unquoted[:-1]:
        raise BadPattern("only the last word may end in *")
    if mark := re.search(r"[\u2018\u2019\u201c\u201d\u2013\u2014\u200b\ufeff]|[^\S \t]", unquoted):
        raise BadPattern(f"it holds the typographic character {mark[0]!a}; retype it as plain text")
    ending: Literal["", "*", ":*"] = ""
    if unquoted.endswith("*"):
        ending = ":*" if unquoted.endswith(":*") else "*"
    leading = argument.removesuffix(ending)
    try:
        parts = tuple(shlex.split(leading))
    except ValueError as error:
        raise BadPattern(str(error).lower()) from None
    return Pattern(text, "terminal", parts, "" if leading[-1:] in " \t" else ending)


def _glob_segments(argument: str) -> tuple[str, ...]:
    if is_outside(argument) or argument.startswith("~"):
        raise BadPattern("a glob is relative, and cannot start with /, ~ or ..")
    if "\\" in argument:
        raise BadPattern("separate folders with /, not with a backslash")
    if re.search(r"\{[^{}]*,", argument):
        raise BadPattern("braces are not expanded; write one pattern for each choice")
    segments = tuple(posixpath.normpath(argument).split("/"))
    if segments == (".",):
        return ()
    return (*segments, "**") if argument.endswith("/") else segments


def _glob(parts: Sequence[str], segments: Sequence[str]) -> bool:
    """`**` is any number of segments. Tracks all positions at once, so it never backtracks."""
    reached = {0}
    segments = [_composed(segment) for segment in segments]
    for part in map(_composed, parts):
        if not reached:
            return False
        if part == "**":
            reached = set(range(min(reached), len(segments) + 1))
        else:
            reached = {
                i + 1 for i in reached if i < len(segments) and fnmatchcase(segments[i], part)
            }
    return len(segments) in reached


def _composed(text: str) -> str:
    """An accent may be saved as part of its letter or after it, and both look the same."""
    return unicodedata.normalize("NFC", text)


def _same_path(one: str, other: str) -> bool:
    return posixpath.normpath(one) == posixpath.normpath(other)
