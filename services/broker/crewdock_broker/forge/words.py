"""What a comment says to Crewdock, and how Crewdock knows its own."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from crewdock_contracts.forges import MENTION

# Not part of an address or a path, and not the start of another name or a team's.
_MENTION = re.compile(rf"(?<![\w/@.+=-]){MENTION}(?![\w@-]|[./]\w)", re.IGNORECASE)
# At the very start, so that a reply which quotes the comment does not carry it.
_MARKER = re.compile(r"<!-- crewdock:([a-z0-9_-]+) -->")
_ASIDE = re.compile(r"<(/?)(?:blockquote|code|kbd|pre|q|samp|tt)\b", re.IGNORECASE)
_MARKDOWN = MarkdownIt("commonmark")


def marked(key: str, text: str) -> str:
    return f"<!-- crewdock:{key} -->\n\n{text}"


def key_in(text: str) -> str | None:
    """The key of one of Crewdock's own comments."""
    return found[1] if (found := _MARKER.match(text)) else None


def mentions(text: str) -> bool:
    """As a word of the writer's own: not in a quotation, in code or in a hidden comment."""
    return MENTION in text.lower() and any(map(_MENTION.search, _own_words(text)))


def _own_words(text: str) -> Iterator[str]:
    quotes = tags = 0
    for token in _tokens(text):
        if token.type in ("blockquote_open", "blockquote_close"):
            quotes += token.nesting
        elif token.type in ("html_block", "html_inline"):
            for closes in _ASIDE.findall(token.content):
                tags = max(0, tags + (-1 if closes else 1))
        elif token.type == "text" and not quotes and not tags:
            yield token.content


def _tokens(text: str) -> Iterator[Token]:
    for block in _MARKDOWN.parse(text):
        yield from block.children or [block]
