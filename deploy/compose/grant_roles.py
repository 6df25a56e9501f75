"""After a migration: the api may change rows but not the schema, and the relay only the outbox."""

import asyncio
import os

import asyncpg

from crewdock_runtime.environment import load_env_file

GRANTS = {
    "api": [
        "SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public",
        "USAGE ON ALL SEQUENCES IN SCHEMA public",
    ],
    "relay": ["SELECT, UPDATE, DELETE ON outbox"],
}


async def grant(database: asyncpg.Connection, role: str) -> None:
    if not await database.fetchval("SELECT 1 FROM pg_roles WHERE rolname = $1", role):
        await database.execute(f"CREATE ROLE {role} LOGIN")
    password = os.environ[f"CREWDOCK_{role.upper()}_ROLE_PASSWORD"]
    quoted = await database.fetchval("SELECT quote_literal($1::text)", password)
    await database.execute(f"ALTER ROLE {role} PASSWORD {quoted}")
    for rights in GRANTS[role]:
        await database.execute(f"GRANT {rights} TO {role}")


async def main() -> None:
    load_env_file()
    database = await asyncpg.connect(os.environ["CREWDOCK_DATABASE_URL"])
    for role in GRANTS:
        await grant(database, role)
    await database.close()


if __name__ == "__main__":
    asyncio.run(main())
