"""What sets one agent apart from another. Its limits and handoffs are in the flow."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from crewdock_contracts.turns import Context
from crewdock_engine.turns.run import Run
from crewdock_engine.turns.tools import AnyTool


@dataclass(frozen=True)
class Agent:
    prompt: str
    """The same on every step, so that providers can cache it."""
    tools: Sequence[AnyTool]
    brief: Callable[[Run, Context | None], Awaitable[str]]
    """Writes the text that opens its work, after any server step that has to come first."""
    close: Callable[[Run], Awaitable[None]] | None = None
    """Server steps that follow the model's part of a turn."""
    nudge: str | None = None
    """Said once to a model that stops without a call that ends the turn."""

    def system_prompt(self, run: Run) -> str:
        """A template needs no more than these two: everything else is in the briefing."""
        steps = str(run.declared.max_steps)
        return self.prompt.replace("{agent}", run.agent).replace("{max_steps}", steps)

    def tool(self, name: str) -> AnyTool | None:
        return next((tool for tool in self.tools if tool.name == name), None)
