"""The api's settings."""

from pydantic import Field, SecretStr

from crewdock_runtime.settings import DatabaseSettings


class ApiSettings(DatabaseSettings):
    host: str = "127.0.0.1"
    port: int = 8700
    owner_token: SecretStr | None = None
    rate_per_second: int = Field(200, ge=1)
    database_pool_size: int = Field(10, ge=2)
    lease_seconds: float = Field(8, ge=3)
    """How long an engine may be silent before its turns go to another."""
    broker_patience_seconds: float = 600
    """How long a broker may be gone before the actions that it has become `unknown`."""
