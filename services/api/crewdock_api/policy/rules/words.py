"""Shell words as the program would receive them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tree_sitter import Node


class Word(NamedTuple):
    text: str
    computed: bool = False
    """Only running the line would tell its value: a variable, a substitution or a glob."""


Words = tuple[Word, ...]

# Its text is itself an expansion, so it stays computed when a nested script is parsed.
UNKNOWN = Word("${_}", computed=True)

_PLAIN = re.compile(rb"[\w./:=@+-]+")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_ANSI_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u00[0-9a-fA-F]{2}|[0-7]{1,3}|.)", re.DOTALL)
_ANSI_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_BARE = {"word", "number", "variable_name", "test_operator", "regex", "extglob_pattern"}
_JOINED = {"command_name", "concatenation", "translated_string", "variable_assignment"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def word_of(*nodes: Node) -> Word:
    """The one word that these adjacent nodes spell."""
    if len(nodes) == 1 and _PLAIN.fullmatch(text := nodes[0].text or b""):
        return Word(text.decode())
    pieces = [piece for node in nodes for piece in _pieces(node)]
    parts = [_unquote(piece) for piece in pieces]
    unquoted = "".join(_ESCAPE.sub("", text_of(piece)) for piece in pieces if _is_bare(piece))
    computed = _expands(unquoted) or any(part.computed for part in parts)
    computed |= any(text_of(node).startswith('$"') for node in nodes)  # As with `$'…'`.
    return Word("".join(part.text for part in parts), computed)


def joined(words: Iterable[Word]) -> Word:
    """The script that `eval` makes of its arguments."""
    parts = list(words)
    return Word(" ".join(part.text for part in parts), any(part.computed for part in parts))


def without_assignments(words: Words) -> Words:
    for index, word in enumerate(words):
        if not _ASSIGNMENT.match(word.text):
            return words[index:]
    return ()


def program_of(words: Sequence[Word]) -> str:
    """The program's name without its folder."""
    return words[0].text.rpartition("/")[2]


def _pieces(node: Node) -> list[Node]:
    if node.type not in _JOINED:
        return [node]
    children = node.children[1:] if node.type == "translated_string" else node.children
    return [piece for child in children for piece in _pieces(child)]


def _is_bare(node: Node) -> bool:
    return not node.is_named or (node.type in _BARE and node.child_count == 0)


def _expands(unquoted: str) -> bool:
    if any(mark in unquoted for mark in "*?$`"):
        return True
    braced = unquoted.partition("{")[2].rpartition("}")[0]
    return "," in braced or ".." in braced or "]" in unquoted.partition("[")[2]


def _unquote(node: Node) -> Word:
    if _is_bare(node):
        return Word(_ESCAPE.sub(r"\1", text_of(node)))
    if node.type == "raw_string":
        return Word(text_of(node)[1:-1])
    if node.type == "ansi_c_string":
        return _ansi(text_of(node)[2:-1])
    if node.type == "string":
        return _double_quoted(node)
    return UNKNOWN


def _double_quoted(node: Node) -> Word:
    expansions = [child for child in node.named_children if child.type != "string_content"]
    source, start = node.text or b"", node.start_byte
    starts = [1, *(child.end_byte - start for child in expansions)]
    ends = [*(child.start_byte - start for child in expansions), -1]
    literals = [source[a:b].decode(errors="replace") for a, b in zip(starts, ends, strict=True)]
    return Word(_ESCAPE_IN_QUOTES.sub(r"\1", UNKNOWN.text.join(literals)), bool(expansions))


def _ansi(body: str) -> Word:
    """`$'…'` as bash reads it. It counts as computed, since a plain `sh` keeps the `$`."""
    text = _ANSI_ESCAPE.sub(lambda escape: _ansi_character(escape[1]), body)
    return Word(text.replace("\0", UNKNOWN.text), computed=True)


def _ansi_character(code: str) -> str:
    if code[0] in "01234567":
        return chr(int(code, 8) % 256)
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _ANSI_LETTERS.get(code, "\0")
