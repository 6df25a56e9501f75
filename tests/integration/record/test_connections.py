"""Real Postgres that insists on TLS, reached directly and through a real PgBouncer."""

import asyncio
import io
import ssl
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from crewdock_api.record import snapshot
from crewdock_runtime.database import open_database
from tests.support.crew import ok
from tests.support.pgbouncer import TlsPostgres, pgbouncer, self_signed


@pytest.fixture(scope="module")
def servers(docker_client, tmp_path_factory):
    key, certificate = self_signed(tmp_path_factory.mktemp("tls") / "own")
    with TlsPostgres() as postgres:
        postgres.insist_on_tls(key, certificate)
        with pgbouncer(postgres, key, certificate) as port:
            yield SimpleNamespace(
                postgres=postgres,
                certificate=certificate,
                pooled=lambda url: url.replace(f":{postgres.port}/", f":{port}/"),
            )


async def shown(url, *settings):
    engine = open_database(url)
    try:
        async with engine.begin() as connection:
            return [await connection.scalar(sa.text(f"SHOW {name}")) for name in settings]
    finally:
        await engine.dispose()


async def test_libpqs_parameters_take_effect(servers):
    tls = f"sslmode=verify-full&sslrootcert={servers.certificate}&connect_timeout=60"
    url = f"{servers.postgres.url}?{tls}&application_name=crew&options=-c%20lock_timeout%3D7s"

    found = await shown(url, "application_name", "lock_timeout")

    assert found == ["crew", "7s"]


async def test_a_server_that_cannot_be_trusted_is_refused(servers, tmp_path):
    url, (_, another) = servers.postgres.url, self_signed(tmp_path / "another")

    for trusted in (another, "system"):
        with pytest.raises(ssl.SSLCertVerificationError):
            await shown(f"{url}?sslmode=verify-full&sslrootcert={trusted}")
    with pytest.raises(Exception, match="no encryption"):
        await shown(f"{url}?sslmode=disable")


async def test_a_paused_transaction_is_bounded_with_or_without_a_pooler(servers):
    url = f"{servers.postgres.url}?sslmode=require"

    for each in (url, servers.pooled(url)):
        assert await shown(each, "idle_in_transaction_session_timeout") == ["10s"]


async def test_migrations_the_api_the_relay_and_a_backup_work_through_pgbouncer(
    servers, private_crew
):
    with servers.postgres.fresh_database() as first, servers.postgres.fresh_database() as second:
        url, copy = (f"{servers.pooled(each)}?sslmode=require" for each in (first, second))
        crew = await private_crew(url, broker=0)
        sessions = [await crew.session() for _ in range(6)]

        async def talk(session):
            for count in (1, 2):
                ok(await session.send("creative"))
                await session.until_done("creative", count)
            return [done["payload"]["outcome"] for done in await session.events("agent.done")]

        assert await asyncio.gather(*map(talk, sessions)) == [["completed"] * 2] * 6
        assert await crew.stack.relay.metric("crewdock_outbox_rows_total", state="sent") >= 12
        backup, again = io.BytesIO(), io.BytesIO()
        await asyncio.to_thread(snapshot.dump, url, backup)
        await asyncio.to_thread(snapshot.load, copy, io.BytesIO(backup.getvalue()))
        await asyncio.to_thread(snapshot.dump, copy, again)
        assert again.getvalue().count(b"agent.done") == 12
        assert crew.stack.errors() == []
        assert not [p.service for p in crew.stack.processes if "prepared statement" in p.log()]
