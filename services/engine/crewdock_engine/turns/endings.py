"""The ways in which a turn leaves the loop, other than by finishing."""

from crewdock_contracts.events import AgentError, ErrorOrigin


class TurnFailed(Exception):
    """Ends the turn with an `agent.error`."""

    def __init__(self, reason: str, message: str, origin: ErrorOrigin) -> None:
        super().__init__(message)
        self.error = AgentError(reason=reason, message=message, origin=origin)


class TurnGone(Exception):
    """The turn is no longer this engine's: it is suspended, stopped or taken over."""
