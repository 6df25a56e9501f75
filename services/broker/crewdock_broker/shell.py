"""What an effect needs from the sandbox, and how it fails."""

from typing import Protocol

from crewdock_contracts.effects import CommandResult


class EffectFailed(Exception):
    """Ends the action as `failed`. The message is for a person or a model to act on."""


class Shell(Protocol):
    """Runs commands in one project's sandbox, for one action: its Cancel ends them."""

    async def run(self, checkout: str, command: str, timeout_s: int) -> CommandResult:
        """Starts at the checkout's root, with that checkout's own environment."""

    async def forget(self, checkout: str) -> None:
        """Ends what still runs for a checkout, and removes its environment."""
