"""One pass over a script's syntax tree: its commands, and the files that it redirects into.

tree-sitter's grammar is made for editors and reads a few things differently from a shell. Each
such place is either put right here or reported as a flaw, which sends the line to a person.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from crewdock_api.policy.rules.words import UNKNOWN, Word, Words, text_of, word_of

_BASH = Language(tree_sitter_bash.language())

_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
_SEQUENCES = {"list", "pipeline", "negated_command", "redirected_statement"}
_TEXT = {"word", "regex", "extglob_pattern", "string_content"}
_WRITES = {">", ">>", ">|", "&>", "&>>", ">&"}

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_SUBSTITUTION = re.compile(r"\\.|`((?:[^`\\]|\\.)*+)`|(\$\()", re.DOTALL)
_ESCAPE_IN_BACKTICKS = re.compile(r"\\([$`\\])")


class Invocation(NamedTuple):
    words: Words
    fed: Word | None = None
    """The here-document or here-string on its standard input."""


@dataclass
class Script:
    invocations: list[Invocation] = field(default_factory=list)
    targets: list[Word] = field(default_factory=list)
    """The files that its redirections write."""
    fragments: list[str] = field(default_factory=list)
    """Code that the grammar leaves as text or misreads, to be parsed by itself."""
    flaws: list[str] = field(default_factory=list)


def parse(text: str) -> Script:
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self.source = text.encode(errors="replace") + b"\n"
        self.script = Script()
        self.redirects: dict[int, list[Node]] = {}
        self.prefixes: set[int] = set()
        if _CONTROL.search(text):
            self.script.flaws.append("it holds a control character")

    def read(self) -> Script:
        root = Parser(_BASH).parse(self.source).root_node
        if root.has_error:
            self.script.flaws.append("it is not valid shell")
        # A stack of our own: a line can nest far deeper than Python recurses.
        stack = [root]
        while stack:
            stack.extend(reversed(self.visit(stack.pop())))
        return self.script

    def visit(self, node: Node) -> list[Node]:
        """Record what the node does, and return the nodes to visit next."""
        kind = node.type
        if kind in _COMMANDS:
            self.command(node)
        elif kind == "variable_assignment" and node.id not in self.prefixes:
            self.script.invocations.append(Invocation((word_of(node),)))
        elif kind == "redirected_statement":
            self.attach_redirects(node)
        elif kind == "file_redirect":
            self.file_redirect(node)
        elif kind == "heredoc_redirect":
            return self.heredoc(node)
        elif kind == "command_substitution" and self.source[node.start_byte] == ord("`"):
            self.substitutions_in(text_of(node))
            return []
        elif kind == "test_command" and node.children[0].type == "[":
            self.script.fragments.append("test " + text_of(node)[1:].removesuffix("]"))
            return []
        elif kind in _TEXT:
            self.substitutions_in(text_of(node))
        elif kind == "comment":
            self.comment(node)
        elif kind == "for_statement":
            self.loop_variable(node)
        return node.named_children

    def command(self, node: Node) -> None:
        redirects = [child for child in node.children if child.type in _REDIRECTS]
        redirects += self.redirects.pop(node.id, [])
        parts = [child for child in node.children if child.type not in _REDIRECTS]
        parts += [stray for redirect in redirects for stray in _stray_arguments(redirect)]
        parts.sort(key=lambda part: part.start_byte)
        self.prefixes.update(part.id for part in parts)
        fed = next(filter(None, map(_fed_by, reversed(redirects))), None)
        self.script.invocations += [Invocation(words, fed) for words in self.split(parts)]

    def split(self, parts: list[Node]) -> Iterator[Words]:
        """The grammar ends a word at a line continuation, and misses a newline before `\\`."""
        groups: list[list[Node]] = []
        for part in (part for part in parts if part.end_byte > part.start_byte):
            if groups and self.source[part.start_byte] == ord("\n"):
                yield tuple(_spell(group) for group in groups)
                groups = []
            if groups and not self.gap(groups[-1][-1], part).replace(b"\\\n", b""):
                groups[-1].append(part)
            else:
                groups.append([part])
        if groups:
            yield tuple(_spell(group) for group in groups)

    def gap(self, before: Node, after: Node) -> bytes:
        return self.source[before.end_byte : after.start_byte]

    def attach_redirects(self, node: Node) -> None:
        """The grammar hangs them on the whole list or pipeline; they are its last command's."""
        redirects = [child for child in node.children if child.type in _REDIRECTS]
        body = node.child_by_field_name("body")
        while body is not None and body.type in _SEQUENCES:
            nested = body.child_by_field_name("body")
            body = nested or body.named_child(body.named_child_count - 1)
        if body is not None and body.type in _COMMANDS:
            self.redirects.setdefault(body.id, []).extend(redirects)
        elif any(_stray_arguments(redirect) for redirect in redirects):
            self.script.flaws.append("words follow a redirection that belongs to no command")

    def file_redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        destination = node.child_by_field_name("destination")
        if operator not in _WRITES or destination is None:
            return
        target = word_of(destination)
        duplicates = operator == ">&" and (target.text.isdigit() or target.text == "-")
        if not duplicates and destination.type != "process_substitution":
            self.script.targets.append(target)

    def heredoc(self, node: Node) -> list[Node]:
        body = _expanded_body(node)
        self.substitutions_in(body or "")
        return [child for child in node.named_children if child.type != "heredoc_body"]

    def substitutions_in(self, text: str) -> None:
        position = 0
        while found := _SUBSTITUTION.search(text, position):
            position = found.end()
            if found[1] is not None:
                self.script.fragments.append(_ESCAPE_IN_BACKTICKS.sub(r"\1", found[1]))
            elif found[2]:
                position = _closing_parenthesis(text, position)
                self.script.fragments.append(f"[[ {text[found.start() : position]} ]]")

    def comment(self, node: Node) -> None:
        """`#` starts a comment only at the start of a word."""
        before = self.source[max(node.start_byte - 2, 0) : node.start_byte]
        if before and (before[-1:] not in b" \t\n;&|(" or before[:-1] == b"\\"):
            self.script.flaws.append("a # stands where shells disagree on comments")

    def loop_variable(self, node: Node) -> None:
        """`for PATH in …` changes what later commands mean, as an assignment does."""
        variable = node.child_by_field_name("variable")
        if variable is not None and len(name := text_of(variable)) > 1 and name.isupper():
            self.script.invocations.append(Invocation((Word(f"{name}={UNKNOWN.text}", True),)))


def _spell(group: list[Node]) -> Word:
    word = word_of(*group)
    return word._replace(text=word.text.lstrip("\n")) if group[0].type == "word" else word


def _stray_arguments(redirect: Node) -> list[Node]:
    """In `git >log push` the grammar takes `push` for a second destination."""
    if redirect.type == "heredoc_redirect":
        inner = redirect.children_by_field_name("redirect")
        strays = [stray for node in inner for stray in _stray_arguments(node)]
        return redirect.children_by_field_name("argument") + strays
    closes = any(child.type in (">&-", "<&-") for child in redirect.children)
    return redirect.children_by_field_name("destination")[0 if closes else 1 :]


def _child_text(node: Node, kind: str) -> str:
    return next((text_of(child) for child in node.children if child.type == kind), "")


def _expanded_body(heredoc: Node) -> str | None:
    """None when the delimiter is quoted, which makes the body plain text."""
    quoted = any(mark in _child_text(heredoc, "heredoc_start") for mark in "'\"\\")
    return None if quoted else _child_text(heredoc, "heredoc_body")


def _fed_by(redirect: Node) -> Word | None:
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return word_of(redirect.named_children[-1])
    if redirect.type == "heredoc_redirect":
        computed = any(mark in (_expanded_body(redirect) or "") for mark in "$`\\")
        return Word(_child_text(redirect, "heredoc_body"), computed)
    return None


_NESTING = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[()]""", re.DOTALL)


def _closing_parenthesis(text: str, position: int) -> int:
    """Where a `$(` ends. A wrong cut leaves a fragment that does not parse, which is a flaw."""
    depth = 1
    for token in _NESTING.finditer(text, position):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)
