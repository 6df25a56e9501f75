"""Exact-match edits, and errors that tell a model how to get the next attempt right."""

import heapq
from collections import Counter
from difflib import SequenceMatcher
from itertools import islice

from crewdock_contracts.errors import Refusal
from crewdock_runtime.text import cap

_LISTED = 20
_CANDIDATES = 50


def edit(path: str, content: bytes, old: str, new: str) -> bytes:
    """Works on bytes, so that the rest of a file survives in whatever encoding it has."""
    if not old:
        raise Refusal("invalid", "The old text is empty. Quote the text to replace.")
    before, after = old.encode(), new.encode()
    all_crlf = content.count(b"\r\n") == content.count(b"\n") > 0
    if all_crlf or (before not in content and _crlf(before) in content):
        before, after = _crlf(before), _crlf(after)
    match _lines_of(before, content):
        case []:
            hint = _nearest(content.decode(errors="replace"), old)
            raise Refusal("invalid", f"The old text is not in {path}. {hint}")
        case [_]:
            return content.replace(before, after, 1)
        case lines:
            where = ", ".join(map(str, lines)) + (" or more" if len(lines) == _LISTED else "")
            detail = f"The old text is in {path} more than once, at lines {where}."
            raise Refusal("invalid", f"{detail} Quote more around it, so that it matches once.")


def _crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def _lines_of(text: bytes, content: bytes) -> list[int]:
    lines, at = list[int](), -1
    while len(lines) < _LISTED and (at := content.find(text, at + 1)) >= 0:
        lines.append(content.count(b"\n", 0, at) + 1)
    return lines


def _nearest(content: str, old: str) -> str:
    lines, wanted = content.replace("\r\n", "\n").split("\n"), old.strip("\r\n").split("\n")
    start = _most_equal_lines(lines, wanted)
    if start is None:
        start = _most_similar_line(lines, wanted[0])
    if start is None:
        return "Nothing in it is close. Read the file again."
    shown = cap("\n".join(lines[start : start + len(wanted)]), 4000)
    return f"It must match exactly, spaces too. The nearest is at line {start + 1}:\n{shown}"


def _most_equal_lines(lines: list[str], wanted: list[str]) -> int | None:
    offsets = {line.strip(): offset for offset, line in enumerate(wanted) if line.strip()}
    votes = Counter(
        max(0, number - offsets[line.strip()])
        for number, line in enumerate(lines)
        if line.strip() in offsets
    )
    return votes.most_common(1)[0][0] if votes else None


def _most_similar_line(lines: list[str], wanted: str) -> int | None:
    matcher = SequenceMatcher(b=wanted.strip()[:200])

    def comparing(number: int) -> SequenceMatcher[str]:
        matcher.set_seq1(lines[number].strip()[:200])
        return matcher

    numbers = islice(range(len(lines)), 20_000)
    likely = heapq.nlargest(_CANDIDATES, numbers, key=lambda n: comparing(n).quick_ratio())
    best = max(likely, key=lambda n: comparing(n).ratio())
    return best if comparing(best).ratio() >= 0.5 else None
