"""All that the CLI prints goes through here, so that no text is taken for markup or an escape."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]
"""Text, or text and its style."""

# Controls, invisible formatting such as a right-to-left override, lone surrogates, separators.
_HIDDEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def visible(text: str) -> str:
    """Spells out each character that could move the cursor or hide what is around it."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _HIDDEN and char not in "\n\t" else char
        for char in text
    )


def one_line(text: str, width: int = 160) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def quoted(text: str) -> str:
    """Marks every line as someone else's, so that none can pass for one of our prompts."""
    return "\n".join(f"  | {line}" for line in text.split("\n"))


def say(*parts: Part, stderr: bool = False) -> None:
    from rich.text import Text

    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    _console(stderr).print(Text.assemble(*((visible(text), style) for text, style in styled)))


def warn(text: str) -> None:
    say(("warning: ", "yellow"), text, stderr=True)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Never cuts an id to fit the window, since ids are there to be copied."""
    lines = [heading, *([visible(one_line(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        text = "  ".join(map(str.ljust, line, widths)).rstrip()
        say((text, "bold" if line is heading else ""))


def has_person() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, soft_wrap=True, highlight=False)
