"""Variables, as YAML files that were written for other programs give them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import yaml

from crewdock_broker.draft.project import Files, strings, table

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_OF_THE_MACHINE = re.compile(
    r"PATH|HOME|USER|TMPDIR|DOCKER_\w+|FORCE_COLOR|\w+_(HOME|CACHE_DIR)"
    # Which Python, and where its packages go, is the image's and the drafted setup's to say.
    r"|(UV|PIPENV)_\w*PYTHON\w*|UV_PROJECT_ENVIRONMENT|VIRTUAL_ENV|PYENV_\w+"
)

# CI's taste, which fails old code on any newer compiler.
_DENIES_WARNINGS = re.compile(r"(-D|--deny[ =]) ?warnings")


class _AsWritten(yaml.SafeLoader):
    """Keeps 3.10 from becoming 3.1, `on` from becoming true, and 53:53 from becoming 3233."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Each key once, or merges of merges could make a small file huge."""
        super().flatten_mapping(node)
        node.value = list({key.start_mark: (key, value) for key, value in node.value}.values())


def load(files: Files, path: str) -> dict[str, Any]:
    try:
        return table(yaml.load(files.text("", path), _AsWritten))
    except (KeyError, AttributeError, IndexError):
        raise ValueError("a value does not fit its tag") from None


def variables(given: object) -> dict[str, str]:
    """From a mapping, or from a list of NAME=value."""
    listed = dict(entry.split("=", 1) for entry in strings(given) if "=" in entry)
    return {str(k): v for k, v in (table(given) or listed).items() if isinstance(v, str)}


def known(
    files: Files, path: str, env: Mapping[str, str], resolve: Callable[[str], str | None]
) -> dict[str, str]:
    """Leaves out those whose value only that other program has, and says so."""
    wanted = {
        n: v
        for n, v in env.items()
        if _NAME.fullmatch(n) and not (_OF_THE_MACHINE.fullmatch(n) or _DENIES_WARNINGS.search(v))
    }
    values = {name: None if "\0" in value else resolve(value) for name, value in wanted.items()}
    if unknown := [name for name, value in values.items() if value is None]:
        files.notes.append(f"Left out {', '.join(unknown)}: {path} does not hold the value.")
    return {name: value for name, value in values.items() if value is not None}


def substitute(
    pattern: re.Pattern[str], value_of: Callable[[re.Match[str]], str | None], text: str
) -> str | None:
    """None if any part has no value."""
    if any(value_of(part) is None for part in pattern.finditer(text)):
        return None
    return pattern.sub(lambda part: value_of(part) or "", text)
