"""The api's settings."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from crewdock_contracts.wording import reads_as
from crewdock_runtime.settings import DatabaseSettings

PublicUrl = Annotated[
    str,
    Field(pattern=r"^https?://[\w.:\[\]-]+/?$"),
    reads_as("an address such as https://crewdock.example.com, with no path"),
    AfterValidator(lambda url: url.removesuffix("/")),
]


class ApiSettings(DatabaseSettings):
    host: str = "127.0.0.1"
    port: int = 8700
    public_url: PublicUrl = Field("", validate_default=False)
    """Where people open the web app, with no slash at its end."""
    owner_token: SecretStr | None = None
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_roles: str | None = None
    """JSON, read only at sign-on: a mistake in it must not keep the api from starting."""
    oidc_groups_claim: str = "groups"
    rate_per_second: int = Field(200, ge=1)
    database_pool_size: int = Field(10, ge=2)
    lease_seconds: float = Field(8, ge=3)
    """How long an engine may be silent before its turns go to another."""
    forge_poll_seconds: float = Field(30, ge=1)
    forge_webhook_secret: SecretStr = SecretStr("")
    broker_patience_seconds: float = 600
    """How long a broker may be gone before the actions that it has become `unknown`."""
    keep_days: float = Field(30, ge=1, le=36500)
    """How long a session must have been quiet before what only it has used is pruned."""

    @model_validator(mode="after")
    def _is_reached_where_it_listens_unless_told(self) -> Self:
        if not self.public_url:
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
            self.public_url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
        return self
