"""The CLI's own settings, and where it finds a running installation."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, HttpUrl

from crewdock_cli.errors import CannotContinue
from crewdock_contracts.wording import reads_as
from crewdock_runtime.settings import DatabaseSettings

Token = Annotated[str, Field(pattern=r"^[!-~]+$"), reads_as("plain ASCII with no spaces")]


class CliSettings(DatabaseSettings):
    url: HttpUrl | None = None
    token: Token | None = None
    owner_token: str | None = None
    model: str | None = None
    nats_image: str = "nats:2.11-alpine"
    demo_image: str = "python:3.12-slim"

    @property
    def home(self) -> Path:
        return self.data_dir.expanduser().absolute()

    def owners_token(self) -> str:
        if self.owner_token:
            return self.owner_token
        try:
            return (self.home / "owner-token").read_text().strip()
        except FileNotFoundError:
            raise CannotContinue(
                f"There is no token in {self.home / 'owner-token'}. Set CREWDOCK_TOKEN to an API "
                "token, or CREWDOCK_OWNER_TOKEN to the one that this installation started with."
            ) from None
