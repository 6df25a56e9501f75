"""tree-sitter's bash parser, with a bound on its work.

Its recovery from some errors is quadratic. The bounds count work and not time, so that a line
gets the same verdict on any machine.
"""

import re
from itertools import islice
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point

MAX_PIPES = 256

_BASH = Language(tree_sitter_bash.language())
_ALWAYS_QUICK_BYTES = 512
_CHUNK_BYTES = 256
_MAX_REREADS = 32
_PIPE = re.compile(rb"(?<![|>\\])\|(?!\|)")
_MISREAD = re.compile(rb"\n(?=\\)|(?<=[ \t])=[=~]")
# The grammar refuses `python - <<EOF 2>&1 | tail`, but takes the redirections in the other order.
_REDIRECTS_AFTER_HEREDOC = re.compile(
    rb"""( <<-? ?['"]?\w+['"]?)((?: [12]?>[>&]? ?[\w./-]++){1,4})(?= ?\|)"""
)
_MAX_REPAIRS = 256
_PLAIN_TEXT = {"heredoc_body", "heredoc_content", "raw_string", "string_content", "comment"}


class Parsed(NamedTuple):
    source: bytes
    """What `root` was parsed from, which may differ from what was given."""
    root: Node
    flaw: str | None


def parse_bash(source: bytes) -> Parsed:
    parsed = _parse_bounded(source)
    repaired = _MISREAD.sub(lambda found: _repair(found, parsed.root), parsed.source, _MAX_REPAIRS)
    if parsed.root.has_error:
        repaired = _REDIRECTS_AFTER_HEREDOC.sub(rb"\2 \1", repaired)
    if repaired == parsed.source:
        return parsed
    again = _parse_bounded(repaired)
    return again._replace(flaw=again.flaw or (parsed.flaw if parsed.source != source else None))


def _repair(found: re.Match[bytes], root: Node) -> bytes:
    """The grammar runs two lines together around these. Empty quotes keep them apart."""
    node = root.descendant_for_byte_range(*found.span())
    if node is None:
        return found[0]
    if found[0] == b"\n":
        return b"\n''" if node.type == "word" else found[0]
    is_argument = not node.is_named and node.parent and node.parent.type in ("command", "ERROR")
    return b"''" + found[0] if is_argument else found[0]


def _parse_bounded(source: bytes) -> Parsed:
    flaw = None
    if source.count(b"|") > MAX_PIPES:
        # An error after a long pipeline takes gigabytes; after the same commands in a list, not.
        unpiped = _PIPE.sub(b"&", source)
        if not _is_affordable(unpiped) or _has_too_many_pipes(source, unpiped):
            source, flaw = unpiped, f"it has more than {MAX_PIPES} pipes"
    if not _is_affordable(source):
        source, flaw = source[:_ALWAYS_QUICK_BYTES], "it is too tangled"
    root = Parser(_BASH).parse(source).root_node
    return Parsed(source, root, flaw or ("it is not valid shell" if root.has_error else None))


def _has_too_many_pipes(source: bytes, unpiped: bytes) -> bool:
    root = Parser(_BASH).parse(unpiped).root_node
    nodes = (root.descendant_for_byte_range(*pipe.span()) for pipe in _PIPE.finditer(source))
    operators = (node for node in nodes if node is None or node.type not in _PLAIN_TEXT)
    return any(True for _ in islice(operators, MAX_PIPES, None))


def _is_affordable(source: bytes) -> bool:
    """A trial run, whose input ends once the parser has read it too many times over."""
    if len(source) <= _ALWAYS_QUICK_BYTES:
        return True
    reads_left = _MAX_REREADS * (len(source) // _CHUNK_BYTES + 8)

    def read(offset: int, _: Point) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return source[offset : offset + _CHUNK_BYTES] if reads_left > 0 else b""

    Parser(_BASH).parse(read)
    return reads_left > 0
