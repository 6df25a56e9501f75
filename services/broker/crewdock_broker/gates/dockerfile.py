"""Finds what would stop a Dockerfile from being built, without building it."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

_KNOWN = {
    *("ADD", "ARG", "CMD", "COPY", "ENTRYPOINT", "ENV", "EXPOSE", "FROM", "HEALTHCHECK"),
    *("LABEL", "MAINTAINER", "ONBUILD", "RUN", "SHELL", "STOPSIGNAL", "USER", "VOLUME", "WORKDIR"),
}
_HEREDOC = re.compile(r"""(?<!\S)\d*<<-?(["']?)([A-Za-z_]\w*)\1""")
_FROM = re.compile(r"(?i)(?:--\S+\s+)*(?P<image>[^\s-]\S*)(?:\s+as\s+(?P<stage>[a-z][\w.-]*))?")
_PORT = re.compile(r"(?i).*\$.*|\d{1,5}(-\d{1,5})?(/(tcp|udp|sctp))?")


class Instruction(NamedTuple):
    line: int
    name: str
    value: str


def instructions(text: str) -> list[Instruction]:
    from dockerfile_parse import DockerfileParser  # type: ignore[import-untyped]

    parser = DockerfileParser(fileobj=io.BytesIO("\n".join(_for_parser(text)).encode()))
    return [
        Instruction(found["startline"] + 1, found["instruction"], found["value"].strip())
        for found in parser.structure
        if found["instruction"] != "COMMENT"
    ]


def stage_of(value: str) -> tuple[str, str | None] | None:
    """The image and the stage's name in a FROM instruction."""
    parts = _FROM.fullmatch(value)
    return (parts["image"], parts["stage"]) if parts else None


def problems(text: str) -> list[str]:
    found = instructions(text)
    messages = [f"line {each.line}: {message}" for each in found if (message := _problem(each))]
    first = next((each for each in found if each.name != "ARG"), None)
    if first is None:
        messages.append("there is no FROM instruction")
    elif first.name != "FROM" and first.name in _KNOWN:
        messages.insert(0, f"line {first.line}: only ARG may come before FROM, not {first.name}")
    return messages


def _problem(instruction: Instruction) -> str | None:
    _, name, value = instruction
    words = [word for word in value.split() if not word.startswith("--")]
    if name not in _KNOWN:
        return f"unknown instruction {name[:40]}"
    if not words:
        return f"{name} needs an argument"
    if name == "FROM" and stage_of(value) is None:
        return "FROM takes an image, and optionally AS and a name"
    if name in ("COPY", "ADD") and len(words) < 2 and not words[0].startswith("["):
        return f"{name} needs a source and a destination"
    if name in ("ENV", "LABEL") and len(words) < 2 and "=" not in value:
        return f"{name} needs a name and a value"
    if name == "EXPOSE" and not all(_PORT.fullmatch(word) for word in words):
        return "EXPOSE takes ports, such as 8080 or 53/udp"
    if name == "SHELL" and not value.startswith("["):
        return "SHELL takes a JSON array"
    return None


def _for_parser(text: str) -> Iterator[str]:
    """The parser knows no here-documents, and passes over a line that has only one word."""
    awaited: list[str] = []
    for line in text.splitlines():
        if awaited:
            awaited = awaited[line.strip() == awaited[0] :]
            yield ""
            continue
        if not line.lstrip().startswith("#"):
            awaited = [word for _, word in _HEREDOC.findall(line)]
        yield f"{line} " if len(line.split()) == 1 and not line.endswith(("\\", "`")) else line
    if awaited:
        yield f"<<{awaited[0]} is never closed"
    yield ""
