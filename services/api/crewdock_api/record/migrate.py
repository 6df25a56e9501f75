"""Brings the schema up to date."""

import asyncio
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncEngine

from crewdock_runtime.database import open_database

SCRIPTS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x63726577


def migrate(url: str) -> None:
    async def run() -> None:
        engine = open_database(url)
        try:
            await upgrade(engine)
        finally:
            await engine.dispose()

    asyncio.run(run())


async def upgrade(engine: AsyncEngine) -> None:
    """In one transaction, and one process at a time."""
    if await is_current(engine):
        return
    async with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            await connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        await connection.run_sync(run_scripts)


def revisions() -> set[str]:
    """Revisions are numbered, and each script's name starts with its number."""
    return {script.name[:4] for script in SCRIPTS.glob("versions/[0-9]*.py")}


async def is_current(engine: AsyncEngine) -> bool:
    newest = max(revisions())
    async with engine.connect() as connection:
        if not await connection.run_sync(lambda c: sa.inspect(c).has_table("alembic_version")):
            return False
        stored = await connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return bool(stored == newest)


def run_scripts(connection: sa.Connection, revision: str = "head") -> None:
    # Alembic costs a running api 15 MB and half a second that it would rarely use.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(config, revision)
