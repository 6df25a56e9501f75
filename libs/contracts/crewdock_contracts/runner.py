"""The WebSocket between a runner and the api, at `/v1/runner`. It carries the broker's subjects."""

from typing import Any, Literal

from crewdock_contracts.base import Message
from crewdock_contracts.effects import Id
from crewdock_contracts.errors import Problem
from crewdock_contracts.limits import MIB, FilePath

FRAME_BYTES = 256 * MIB

UNAUTHORIZED = 4401
"""The close code for a token that is wrong, or has been revoked."""
TAKEN = 4409
"""The close code when the project already has a runner."""
WRONG_FOLDER = 4412
"""The close code when the project's work is in another folder. The reason is that folder."""


def runner_id(project_id: str) -> str:
    """The name under which a project's runner is addressed as a broker."""
    return f"runner-{project_id}"


class Hello(Message):
    """The runner's first frame. It confirms the folder."""

    folder: FilePath


class Welcome(Message):
    """The api's answer."""

    installation: Id
    project_id: Id
    project_name: str


class Frame(Message):
    """Every later frame, in either direction."""

    kind: Literal["request", "reply", "notice"]
    id: int = 0
    contract: str = ""
    body: dict[str, Any] = {}
    problem: Problem | None = None
