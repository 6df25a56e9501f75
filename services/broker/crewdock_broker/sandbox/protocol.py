"""What a sandbox is made from, and what an adapter does for the rest of the broker."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal, Protocol, Self

from crewdock_broker.shell import EffectFailed
from crewdock_contracts.architecture import Resources, Service
from crewdock_contracts.effects import CommandResult, ProjectRef

KILLED = 137
TIMED_OUT = 124
GATE = "gate-"
"""Starts the name of a gate's checkout."""
ANY_COMMAND = "[command]"
"""The mark that every command carries."""
DOCKERFILE = ".crewdock.Dockerfile"
BUILT = "crewdock.invalid"
"""Starts a built image's name. No registry has it, so one that is gone cannot be a stranger's."""

Say = Callable[[str], None]
OnPull = Callable[[str, float | None], Awaitable[None]]
"""Is told a sentence, and the percentage if that is known."""
OnWait = Callable[[str | None], Awaitable[bool]]
"""Is told why a start waits, and None once it no longer does. Says whether that was heard."""


class Unusable(Exception):
    """The settings do not fit the adapter. It names the one at fault."""


class Unreachable(EffectFailed):
    """Whatever runs the sandboxes does not answer."""


class NotRunning(EffectFailed):
    """The command did not start, because the sandbox is stopped or gone."""


@dataclass(frozen=True)
class SandboxId:
    installation: str
    project_id: str
    checkout: str | None
    """The one checkout that it sees. None is the project's container."""

    @classmethod
    def of(cls, project: ProjectRef, checkout: str | None = None) -> Self:
        return cls(project.installation, project.project_id, checkout)

    @property
    def is_gate(self) -> bool:
        return (self.checkout or "").startswith(GATE)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    read_only: bool = False


@dataclass(frozen=True)
class Spec:
    image: str
    resources: Resources
    uid: int
    gid: int
    home: str
    mounts: tuple[Mount, ...]
    fingerprint: str
    """A sandbox with another fingerprint is replaced."""
    services: tuple[Service, ...] = ()


@dataclass(frozen=True)
class Reach:
    """The network that a sandbox has. The default is none."""

    everything: bool = False
    hosts: frozenset[str] = frozenset()
    list_refused_hosts: bool = False


@dataclass(frozen=True)
class Command:
    line: str
    folder: str
    variables: Mapping[str, str]
    """For this command alone. Nothing that describes the sandbox shows them."""
    timeout_s: int
    marks: str
    """Its processes, and all that they start, can be killed by any of these."""
    stop: asyncio.Event
    on_output: Callable[[bytes], None]
    input: asyncio.Queue[bytes] | None = None
    """What is put here reaches its standard input. Without it, that is closed."""


@dataclass(frozen=True)
class Observation:
    state: Literal["running", "exited", "missing"]
    container_id: str | None = None
    image: str | None = None
    image_id: str | None = None
    fingerprint: str | None = None
    network: bool = False
    cause: str | None = None
    """Why it is not running."""
    trouble: str | None = None
    """Which of its services have stopped, with their logs."""
    paused: bool = False
    mishap: str | None = None
    """The cause again, where it is news to an agent: an eviction, say, or a kill for memory."""


@dataclass(frozen=True)
class Condition:
    """What people should know of an adapter that answers."""

    problem: str | None = None
    """Why it starts no sandbox."""
    warning: str | None = None
    lacks: Mapping[str, str] = field(default_factory=dict)


def mark(kind: str, name: str) -> str:
    """Put in a process's environment, it is inherited through `setsid` and double forks."""
    return f"[{kind}:{name}]"


class Sandbox(Protocol):
    """A handle: the sandbox need not exist. Each call but `run` can be repeated after a crash."""

    async def start(self, spec: Spec, on_wait: OnWait | None = None) -> Observation:
        """Adopts, creates or replaces it. Returns once a command has run, and services answer.

        A new one has no network. One that fails to start is left for the caller to remove.
        """

    async def run(self, command: Command) -> CommandResult:
        """At the timeout, at `stop` or when cancelled, it kills all that the command started."""

    async def kill(self, marked: str) -> None:
        """Ends the processes that carry the mark, if it is running."""

    async def set_reach(self, reach: Reach) -> None:
        """Without a restart. Does nothing if it is missing."""

    async def stop(self) -> None:
        """Ends its processes. It can be started again."""

    async def remove(self) -> None:
        """With its services and its network. The mounted files stay."""

    async def observe(self) -> Observation: ...


class Builder(Protocol):
    async def image_id(self, image: str) -> str | None: ...

    def ignoring(self, patterns: list[str]) -> Callable[[str], bool]:
        """From the lines of a `.dockerignore`, tells which paths it leaves out."""

    async def build(
        self, archive: IO[bytes], tag: str, network: Mapping[str, str] | None, say: Say
    ) -> str | None:
        """Builds the `DOCKERFILE` in a tar archive, and gives the cause if that failed.

        With `network`, the steps have one, and get these variables.
        """

    async def tags_in(self, repository: str) -> list[str]: ...

    async def remove_image(self, tag: str) -> None:
        """One that a container uses stays."""


class Adapter(Protocol):
    """Whatever runs a broker's sandboxes."""

    builder: Builder

    def condition(self) -> Condition: ...

    def sandbox(self, sandbox_id: SandboxId) -> Sandbox: ...

    async def existing(self) -> set[SandboxId]:
        """This broker's sandboxes of tasks and gates, also those of which only a part is left."""

    async def pull(self, image: str, on_pull: OnPull) -> str:
        """Pulls it unless it is present, and gives its id. A cluster leaves that to `start`."""

    def deaths(self) -> AbstractAsyncContextManager[AsyncIterator[SandboxId]]:
        """Hints at sandboxes that may have ended. Entering it shows that the adapter answers."""

    async def close(self) -> None: ...
