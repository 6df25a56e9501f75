"""One pass over a script's syntax tree: its commands, and the files that it redirects into.

tree-sitter's grammar is made for editors and reads a few things differently from a shell. Each
such place is either put right here or reported as a flaw, which sends the line to a person.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from crewdock_api.policy.rules.dialects import disagreement, without_continuations
from crewdock_api.policy.rules.grammar import parse_bash
from crewdock_api.policy.rules.words import UNKNOWN, Word, Words, text_of, word_of

_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
_SEQUENCES = {"list", "pipeline", "negated_command", "redirected_statement"}
_ON_ONE_LINE = {*_COMMANDS, *_REDIRECTS, "redirected_statement"}
_TEXT = {"word", "regex", "extglob_pattern", "string_content"}
_WRITES = {">", ">>", ">|", "&>", "&>>", ">&"}

_RUN_TOGETHER = "it is unclear where one of its commands or words ends"

_BARE_SPACE = re.compile(r"(?<!\\)[ \t\n]")
_SKIPPED_SPACE = re.compile(rb"[ \t]*+[\n\\][\s\\]*+")
_DESCRIPTOR = re.compile(r"\d+|\{\w+\}")
_INPUT = re.compile(rb"0*<")
_NESTING = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[()]""", re.DOTALL)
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
        if "$\\\n" in text:
            self.script.flaws.append("a line continuation follows a $")

    def read(self) -> Script:
        self.source, root, flaw = parse_bash(self.source)
        if flaw:
            self.script.flaws.append(flaw)
        # A stack of our own: a line can nest far deeper than Python recurses.
        stack = [root]
        while stack:
            node = stack.pop()
            if flaw := disagreement(node):
                self.script.flaws.append(flaw)
            if node.type in _ON_ONE_LINE:
                self.keep_to_one_line(node)
            stack.extend(reversed(self.visit(node)))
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
        elif kind == "compound_statement" and node.children[0].type == "((":
            self.script.fragments.append(text_of(node)[2:-2])  # To `sh`, two subshells.
            return []
        elif kind == "word" and _BARE_SPACE.search(text_of(node)):
            self.script.flaws.append(_RUN_TOGETHER)
        elif kind == "expansion":
            self.substitutions_in(text_of(node).replace("<(", "$(").replace(">(", "$("))
            return []
        elif kind == "simple_expansion" and text_of(node).split()[1:] == ["$"]:
            self.script.flaws.append("a lone $ stands before an expansion")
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
        self.prefixes.update(part.id for part in parts if part.type == "variable_assignment")
        redirects += [inner for r in redirects for inner in r.children_by_field_name("redirect")]
        inputs = sorted(filter(_is_input, redirects), key=lambda redirect: redirect.start_byte)
        fed = _fed_by(inputs[-1]) if inputs else None
        starts = {redirect.start_byte for redirect in redirects}
        parts = [part for part in parts if not (part.end_byte in starts and _is_descriptor(part))]
        if words := self.spell(parts):
            self.script.invocations.append(Invocation(words, fed))
        both = (r.start_byte for r in redirects if r.children[0].type in ("&>", "&>>"))
        if min(both, default=len(self.source)) < max((p.start_byte for p in parts), default=0):
            self.script.flaws.append("without bash, the words after its &> are another command")

    def spell(self, parts: list[Node]) -> Words:
        """The grammar ends a word at a line continuation; a shell does not."""
        groups: list[list[Node]] = []
        for part in (part for part in parts if part.end_byte > part.start_byte):
            if groups and not self.gap(groups[-1][-1], part):
                groups[-1].append(part)
            else:
                groups.append([part])
        return tuple(word_of(*group) for group in groups)

    def gap(self, before: Node, after: Node) -> bytes:
        gap = self.source[before.end_byte : after.start_byte].replace(b"\\\n", b"")
        if _SKIPPED_SPACE.fullmatch(gap):
            self.script.flaws.append(_RUN_TOGETHER)
        return gap

    def keep_to_one_line(self, node: Node) -> None:
        """The grammar reads on past the end of a line if the next one is only a continuation."""
        for before, after in pairwise(node.children):
            if after.type not in ("heredoc_body", "heredoc_end"):
                self.gap(before, after)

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
        body = _expanded_body(node) or ""
        self.substitutions_in(body)
        if (unbroken := without_continuations(body)) != body:
            *lines, last = (line.lstrip("\t") for line in unbroken.split("\n"))
            if last or _child_text(node, "heredoc_start") in lines:
                self.script.flaws.append("a line continuation moves the end of a here-document")
        indent = b"\t" if _child_text(node, "<<-") else b""
        if not all(self.is_whole_line(c, indent) for c in node.children if c.type == "heredoc_end"):
            self.script.flaws.append("a line of a here-document starts like its delimiter")
        return [child for child in node.named_children if child.type != "heredoc_body"]

    def is_whole_line(self, node: Node, indent: bytes) -> bool:
        line_start = self.source.rfind(b"\n", 0, node.start_byte) + 1
        before = self.source[line_start : node.start_byte].strip(indent)
        return not before and self.source[node.end_byte : node.end_byte + 1] in b"\n)"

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


def _is_descriptor(node: Node) -> bool:
    """The grammar takes the first part of `0<file` and `{fd}>file` for an argument."""
    return _DESCRIPTOR.fullmatch(text_of(node)) is not None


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


def _is_input(redirect: Node) -> bool:
    return _INPUT.match(redirect.text or b"") is not None


def _fed_by(redirect: Node) -> Word | None:
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return word_of(redirect.named_children[-1])
    if redirect.type == "heredoc_redirect":
        computed = any(mark in (_expanded_body(redirect) or "") for mark in "$`\\")
        return Word(_child_text(redirect, "heredoc_body"), computed)
    return None


def _closing_parenthesis(text: str, position: int) -> int:
    """Where a `$(` ends. A wrong cut leaves a fragment that does not parse, which is a flaw."""
    depth = 1
    for token in _NESTING.finditer(text, position):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)
