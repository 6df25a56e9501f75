"""The settings of a broker, and of a runner."""

from pathlib import Path

from pydantic import Field, HttpUrl, SecretStr

from crewdock_contracts import limits
from crewdock_runtime.settings import Settings


class BrokerSettings(Settings):
    mount_root: Path | None = None
    """The folder under which `mounted` projects may lie. Without it, that mode is refused."""
    pull_seconds: float = Field(210, gt=0)
    """How long a start waits for its image. The pull itself goes on."""
    container_sweep_seconds: float = Field(30, gt=0)
    """How often containers are looked at, in case Docker's event stream missed something."""
    gate_timeout_seconds: int = Field(900, ge=1, le=limits.COMMAND_SECONDS)
    """For each setup command and each test command."""
    forge_url: HttpUrl | None = None
    """The one origin that may see the token."""
    forge_token: SecretStr = SecretStr("")
