"""The WebSocket between a runner and the api, at `/v1/runner`. It carries the broker's subjects."""

from typing import Any, Literal

from crewdock_contracts.base import Message
from crewdock_contracts.errors import Problem


def runner_id(project_id: str) -> str:
    """The name under which a project's runner is addressed as a broker."""
    return f"runner-{project_id}"


class Hello(Message):
    """The runner's first frame. It confirms the folder."""

    folder: str


class Welcome(Message):
    """The api's answer."""

    installation: str
    project_id: str
    project_name: str


class Frame(Message):
    """Every later frame, in either direction."""

    kind: Literal["request", "reply", "notice"]
    id: int = 0
    contract: str = ""
    body: dict[str, Any] = {}
    problem: Problem | None = None
