"""Telling a program's leading options from what follows them."""

from typing import NamedTuple

from crewdock_api.policy.rules.words import Word, Words


class Arguments(NamedTuple):
    options: list[tuple[str, Word | None]]
    operands: Words

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[Word]:
        return [value for name, value in self.options if name in names and value is not None]


def split_options(words: Words, valued: str = "") -> Arguments:
    """Read options as getopt does. `valued` lists, with spaces, those that take a value."""
    takes_value = valued.split()
    options: list[tuple[str, Word | None]] = []
    index = 0
    while index < len(words) and words[index].text.startswith(("-", "+")):
        word = words[index]
        index += 1
        if word.text == "--":
            break
        options += _options_in(word, takes_value)
        name, value = options[-1]
        if value is None and name in takes_value and index < len(words):
            options[-1] = (name, words[index])
            index += 1
    return Arguments(options, words[index:])


def _options_in(word: Word, takes_value: list[str]) -> list[tuple[str, Word | None]]:
    if word.text.startswith("--") or len(word.text) == 1:
        name, equals, value = word.text.partition("=")
        meant = [full for full in takes_value if len(name) > 2 and full.startswith(name)]
        name = meant[0] if len(meant) == 1 else name  # A long option may be cut short.
        return [(name, word._replace(text=value) if equals else None)]
    options: list[tuple[str, Word | None]] = []
    for end, letter in enumerate(word.text[1:], start=2):
        if f"-{letter}" in takes_value and end < len(word.text):
            return [*options, (f"-{letter}", word._replace(text=word.text[end:]))]
        options.append((f"-{letter}", None))
    return options
