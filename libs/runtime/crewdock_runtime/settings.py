"""The settings that every service has. Each service adds its own in a subclass."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from crewdock_runtime.environment import data_dir


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CREWDOCK_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=data_dir)
    nats_url: str = "nats://127.0.0.1:4222"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    health_host: str = "127.0.0.1"
    health_port: int | None = None
    """Serves `/healthz`, `/readyz` and `/metrics` when set."""


class DatabaseSettings(Settings):
    database_url: str | None = None

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.expanduser() / 'crewdock.db'}"
