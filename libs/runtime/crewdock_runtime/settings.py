"""The settings that every service has. Each service adds its own in a subclass."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator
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

    @field_validator("database_url")
    @classmethod
    def _has_known_parameters(cls, url: str | None) -> str | None:
        if url and url.startswith("postgres") and "?" in url:
            # Only a service with a database pays for these imports.
            from sqlalchemy import make_url

            from crewdock_runtime.postgres_urls import for_asyncpg

            for_asyncpg(make_url(url))
        return url

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.expanduser() / 'crewdock.db'}"
