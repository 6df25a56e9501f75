"""What an effect needs from sandboxes, and how it fails."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from crewdock_contracts.effects import CommandResult
from crewdock_contracts.environment import Environment


class EffectFailed(Exception):
    """Ends the action as `failed`. The message is for a person or a model to act on."""


class SandboxLost(EffectFailed):
    """A sandbox ended under a setup or a gate, which says nothing about the code."""


class DiskFull(EffectFailed):
    """It says nothing about the code, or about what was asked."""


class MayHaveRun(EffectFailed):
    """Ends the action as `unknown`."""


@dataclass(frozen=True)
class Streams:
    """Of a command that outlasts its action."""

    on_output: Callable[[bytes], None]
    input: asyncio.Queue[bytes] | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)


class Shell(Protocol):
    """Runs commands for one checkout."""

    checkout: str

    async def run(self, command: str, timeout_s: int, *, setup: bool = False) -> CommandResult:
        """Starts at the checkout's root. `setup` says that this is a module's setup command."""

    async def run_aside(self, command: str, streams: Streams) -> CommandResult:
        """In a sandbox that is running, for an hour at most. It does not keep that from idling."""


class Shells(Protocol):
    """One action's way into a project's sandboxes: its Cancel ends the commands.

    With no environment, commands run in the project's container.
    """

    def of(self, checkout: str, environment: Environment | None) -> Shell:
        """For a task. Its sandbox is made for the first command, and outlasts the action."""

    def fresh(self, environment: Environment | None) -> AbstractAsyncContextManager[Shell]:
        """For one run of a gate, whose checkout the caller then creates under the shell's name.

        Never open one inside another: at the cap on sandboxes, the inner one would wait for ever.
        """

    async def forget(self, checkout: str) -> None:
        """Ends what still runs for a checkout, and removes what was installed for it."""
