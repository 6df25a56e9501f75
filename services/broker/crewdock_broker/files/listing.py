"""What a model is shown of files, whether they are in a checkout or in a commit.

Everything here blocks. Paths are relative to the repository's root.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import re2  # type: ignore[import-untyped]

from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import MIB, MODEL_OUTPUT_BYTES
from crewdock_contracts.queries import ListFiles, ReadFile, SearchFiles, Text
from crewdock_runtime.text import clean

SKIPPED_FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__"})
SEARCHED_FILE_BYTES = 4 * MIB
LOOK_SECONDS = 15

_ROOM_BYTES = MODEL_OUTPUT_BYTES - 512
_MATCH_BYTES = 400
_SNIFF_BYTES = 8000
_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}


def show_file(query: ReadFile, file: IO[bytes]) -> Text:
    """The lines asked for, verbatim, so that they can be quoted in an edit."""
    if is_binary(file.read(_SNIFF_BYTES)):
        return Text(text=f"[{query.path} is a binary file.]")
    file.seek(0)
    _skip_to(query, file)
    shown, number = bytearray(), query.start_line
    while line := file.readline(_ROOM_BYTES + 1):
        if number - query.start_line == query.line_count or len(shown) + len(line) > _ROOM_BYTES:
            return _continued(query, bytes(shown), line, number)
        shown += line
        number += 1
    if not shown and number > 1:
        raise _past_the_end(query, number - 1)
    return Text(text=_text(bytes(shown)))


def show_paths(query: ListFiles, paths: Iterable[str]) -> Text:
    """`paths` are all the files at or under `query.path`. The glob is applied here."""
    chosen = filter(selector(query), paths)
    return _fit(chosen, "No files match." if query.glob else "There are no files.")


def show_matches(query: SearchFiles, files: Iterable[tuple[str, bytes]]) -> Text:
    """`files` are the paths that `selector` chose, with their content. It is read lazily."""
    # RE2 takes linear time, whatever the pattern.
    pattern = _compile(query.pattern, "(?m)")
    lines = (line for path, content in files for line in _matches(pattern, path, content))
    return _fit(lines, "No matches.")


def selector(query: ListFiles | SearchFiles) -> Callable[[str], bool]:
    """A glob matches the end of a path, from the start of a name."""
    if not query.glob:
        return lambda _path: True
    parts = re2.findall(r"(?s)\*\*/|\*\*|\[[^\]]+\]|.", query.glob.removeprefix("./"))
    pattern = _compile("".join(_glob_part(part, "{" in parts) for part in parts), "(?:.*/)?")
    return lambda path: pattern.fullmatch(path.encode(errors="replace")) is not None


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:_SNIFF_BYTES]


def _glob_part(part: str, has_braces: bool) -> str:
    if part == "," and has_braces:
        return "|"
    if part.startswith("[") and len(part) > 1:
        return part.replace("[!", "[^", 1)
    return _GLOB_PARTS.get(part) or str(re2.escape(part))


def _compile(pattern: str, prefix: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile((prefix + pattern).encode(errors="replace"), options)
    except re2.error as error:
        cause = _text(error.args[0]).replace(prefix, "")
        raise Refusal("invalid", f"That pattern is not valid ({cause}).") from None


def _matches(pattern: Any, path: str, content: bytes) -> Iterator[str]:
    if is_binary(content):
        return
    content = content.replace(b"\r\n", b"\n")
    if pattern.search(content):
        for number, line in enumerate(content.removesuffix(b"\n").split(b"\n"), 1):
            if match := pattern.search(line):
                start = max(0, min(match.start() - 100, len(line) - _MATCH_BYTES))
                yield f"{path}:{number}:{_text(line[start : start + _MATCH_BYTES])}"


def _fit(lines: Iterable[str], when_empty: str) -> Text:
    shown, room = list[str](), _ROOM_BYTES
    try:
        for line in lines:
            if (room := room - len(line.encode(errors="replace")) - 1) < 0:
                shown.append(f"[Cut after {len(shown)} lines. Narrow the path or the glob.]")
                break
            shown.append(clean(line))
    except TimeoutError:
        shown.append(f"[Cut after {LOOK_SECONDS} s. Narrow the path or the glob.]")
    return Text(text="\n".join(shown) or when_empty)


def _skip_to(query: ReadFile, file: IO[bytes]) -> None:
    deadline, number, part = time.monotonic() + LOOK_SECONDS, 1, b"\n"
    while number < query.start_line:
        unfinished = not part.endswith(b"\n")
        if not (part := file.readline(MIB)):
            raise _past_the_end(query, number - 1 + unfinished)
        if time.monotonic() > deadline:
            raise Refusal("limit_exceeded", f"{query.path} is too large to read that far.")
        number += part.endswith(b"\n")


def _past_the_end(query: ReadFile, lines: int) -> Refusal:
    return Refusal("invalid", f"{query.path} ends at line {lines}, before {query.start_line}.")


def _continued(query: ReadFile, shown: bytes, line: bytes, number: int) -> Text:
    if not shown:
        note = f"\n[Line {number} is cut here. The next is start_line={number + 1}.]"
        return Text(text=_text(line[:_ROOM_BYTES]) + note)
    note = f"[Lines {query.start_line} to {number - 1}. More follow from start_line={number}.]"
    return Text(text=_text(shown) + note)


def _text(content: bytes) -> str:
    return clean(content.decode(errors="replace"))
