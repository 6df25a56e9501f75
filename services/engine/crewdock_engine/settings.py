"""The engine's settings, beside those of the model client."""

from pydantic import Field

from crewdock_contracts import limits
from crewdock_engine.models.settings import ModelSettings


class EngineSettings(ModelSettings):
    sweep_seconds: float = Field(default=30, ge=0)
    """How often lost `container.running` notices are made up for. 0 is never, not even at start."""
    container_wait_seconds: float = Field(default=limits.CONTAINER_WAIT_SECONDS, ge=0)
    compact_after_tokens: int = Field(default=100_000, ge=100)
