"""All that the CLI prints goes through here, so that no text is taken for markup or an escape."""

import contextlib
import json
import sys
import termios
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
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


def print_json(value: object) -> None:
    """ASCII only, so that no reader splits a line at U+2028 and no terminal obeys a control."""
    from pydantic_core import to_jsonable_python

    sys.stdout.write(json.dumps(to_jsonable_python(value)) + "\n")


def has_person() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, soft_wrap=True, highlight=False)


@contextlib.contextmanager
def spinner() -> Iterator[Callable[[str], None]]:
    """A line at the bottom for what is happening now. Shows nothing outside a terminal."""
    from rich.text import Text

    console = _console(False)
    if not console.is_terminal:
        yield lambda _: None
        return
    with console.status("") as status:
        yield lambda text: status.update(
            Text(one_line(visible(text), max(console.width - 4, 10)), style="dim")
        )


@contextlib.contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int, str], None]]:
    """Takes how many are done, and a remark. Shows nothing outside a terminal."""
    from rich import progress

    console, remark = _console(False), progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    hidden = not console.is_terminal
    with progress.Progress(
        *columns, remark, console=console, transient=True, disable=hidden
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda count, text: bar.update(task, completed=count, description=visible(text))


def ask(prompt: str) -> str:
    """Drops what was typed before the question was shown. Raises EOFError on Ctrl-D."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return input(visible(prompt) + " ").strip()


def choose(*choices: str) -> str:
    """Each choice is picked by its first letter. Enter alone picks none."""
    prompt = " / ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + "?"
    while True:
        answer = ask(prompt).lower()
        for choice in choices:
            if answer and choice.startswith(answer):
                return choice


def agrees(question: str) -> bool:
    say((question, "bold yellow"))
    return choose("yes", "no") == "yes"
