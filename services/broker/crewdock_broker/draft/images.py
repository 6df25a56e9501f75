"""The image that a repository already says it is developed or built in."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from crewdock_broker.draft.project import Files, table, word
from crewdock_broker.gates.dockerfile import instructions, stage_of
from crewdock_contracts.architecture import Image

_IMAGE = TypeAdapter(Image)
_VARIABLE = re.compile(r"\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)")
_OTHER_NAMES = {"golang": "go", "node": "javascript-node typescript-node"}


@dataclass(frozen=True)
class DevContainer:
    images: Sequence[str] = ()
    is_complete: bool = False
    """Nothing is added to its image, by features or a build, which Crewdock would not run."""


def of_devcontainer(files: Files) -> DevContainer:
    import json5

    text = files.text(".devcontainer", "devcontainer.json")
    folder = ".devcontainer" if text else ""
    described = table(json5.loads(text or files.text("", ".devcontainer.json") or "{}"))
    if image := word(described, "image"):
        return DevContainer([image] if _is_pinned(image) else [], not described.get("features"))
    name = word(table(described, "build"), "dockerfile") or word(described, "dockerFile")
    if name is None:
        return DevContainer()
    path = posixpath.normpath(posixpath.join(folder, name))
    return DevContainer(_bases(files.text("", path), table(described, "build", "args")))


def of_dockerfile(files: Files, folder: str) -> list[str]:
    return _bases(files.text(folder, "Dockerfile"), {})


def has_toolchain_of(image: str, usual: str) -> bool:
    """A Dockerfile's other stages, such as nginx or distroless, could not run the tests."""
    toolchain = usual.partition(":")[0]
    name = re.split("[:@]", image.rpartition("/")[2])[0]
    return name in (toolchain, *_OTHER_NAMES.get(toolchain, "").split())


def _bases(dockerfile: str, given: dict[str, object]) -> list[str]:
    arguments: dict[str, object] = {}
    images = []
    for _, name, value in instructions(dockerfile):
        if name == "ARG":
            key, _, default = value.partition("=")
            arguments.setdefault(key, given.get(key, default.strip("\"'")))
        elif name == "FROM" and (stage := stage_of(value)):
            image = _VARIABLE.sub(
                lambda v: str(arguments.get(v[1] or v[3]) or v[2] or "$"), stage[0]
            )
            images.append(image)
    return [image for image in images if _is_pinned(image)]


def _is_pinned(image: str) -> bool:
    try:
        _IMAGE.validate_python(image)
    except ValidationError:
        return False
    return True
