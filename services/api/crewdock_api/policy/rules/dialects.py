"""Text that shells read in different ways, where one of them may find a command in it.

A sandbox runs a line with bash if its image has that, and else with a plain `sh`.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from crewdock_api.policy.rules.words import text_of

_ESCAPED = re.compile(r"\\.", re.DOTALL)
_HARMLESS_QUOTES = re.compile(r"""'[^'"}]*+'""")
_CONTINUATION = re.compile(r"\\\n|(\\.)")
_DELIMITER = re.compile(r"""\\?[\w.!@%+=:,/-]+|'[^'\\\n]+'|"[^"\\$`\n]+\"""")
_EXPRESSIONS = {"test_command", "binary_expression", "unary_expression"}
_UNQUOTED = {"word", "number", "test_operator", "regex", "extglob_pattern"}
_BETWEEN_COMMANDS = re.compile(r"[|&;\n][|&\s]*")
_TEST = re.compile(r"(?:! +)?(?:-[a-zA-Z]|\$ +(?:[=!]=?|=~|[<>]|-[a-z]{2})) ")


def disagreement(node: Node) -> str | None:
    match node.type:
        case "ansi_c_string" if "\\'" in text_of(node):
            return "only bash reads on past a \\' in $'…'"
        case "expansion" if "'" in _HARMLESS_QUOTES.sub("", _ESCAPED.sub("", text_of(node))):
            return "shells disagree on where a ${…} with this ' ends"
        case "expansion" if "@P}" in text_of(node):
            return "bash runs the substitutions in the value of a ${…@P}"
        case "test_command" if node.children[0].type == "[[" and _holds_a_command(node):
            return "without bash, a part of its [[ … ]] is a command"
        case "heredoc_start" if not _DELIMITER.fullmatch(text_of(node)):
            return "a here-document's delimiter is neither a plain word nor quoted whole"
    return None


def without_continuations(text: str) -> str:
    return _CONTINUATION.sub(r"\1", text)


def _holds_a_command(test: Node) -> bool:
    """To `sh` a command follows each `||`. One that starts as a test does is not found."""
    outline = "".join(_outline(test))
    is_an_error = "(" in outline
    return not is_an_error and not all(map(_TEST.match, _BETWEEN_COMMANDS.split(outline)[1:]))


def _outline(test: Node) -> Iterator[str]:
    """Its text, with `$` for each operand that is quoted or computed."""
    source, stack, end = test.text or b"", [test], test.start_byte
    while stack:
        node = stack.pop()
        if node.type in _EXPRESSIONS:
            stack += reversed(node.children)
            continue
        gap = source[end - test.start_byte : node.start_byte - test.start_byte]
        yield without_continuations(gap.decode(errors="replace"))
        if node.type == "parenthesized_expression":
            yield "("
        else:
            yield text_of(node) if node.type in _UNQUOTED or not node.is_named else "$"
        end = node.end_byte
