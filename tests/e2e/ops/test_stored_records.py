"""Records and backups that a release stored open whole today. No service runs here."""

import asyncio
import io

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession

from crewdock_api.record import snapshot
from crewdock_api.record.migrate import migrate
from crewdock_api.record.tables import Table
from crewdock_cli.backup import restore
from crewdock_cli.settings import CliSettings
from crewdock_runtime.database import open_database
from tests.fixtures.installation import INSTALLATIONS, unpack_files
from tests.fixtures.rows import rows_of
from tests.fixtures.stored import RECORDS, put_back

STORED = {file.stem: file for file in sorted(RECORDS.glob("*.sql"))}
STORED |= {f"{folder.name}-installation": folder / "record.sql" for folder in INSTALLATIONS}


@pytest.fixture(params=STORED)
def stored(request):
    return STORED[request.param], request.getfixturevalue(f"{request.param.split('-')[1]}_url")


async def read_every_row(url):
    """Through today's tables and types, which validate each document."""
    engine = open_database(url)
    async with AsyncSession(engine) as sql:
        found = {
            mapper.local_table.name: len((await sql.scalars(sa.select(mapper))).all())
            for mapper in Table.registry.mappers
        }
    await engine.dispose()
    return found


async def lines_of(url):
    """The same on either database. All but the installation's id, which a restore changes."""
    await asyncio.to_thread(snapshot.dump, url, file := io.BytesIO())
    lines = file.getvalue().splitlines()
    del lines[lines.index(b'{"table": "installation", "columns": ["id"]}') + 1]
    return sorted(lines)


def files_in(folder):
    saved = (f for f in folder.rglob("*") if not (f.match("gate-*/*") or f.name == "backup.flock"))
    found = {f.relative_to(folder): f for f in saved if f.is_file()}
    # A restore rewrites the journal, and the stored files leave out git's sample hooks.
    return {k: f.read_bytes() for k, f in found.items() if f.suffix not in (".db", ".sample")}


async def test_a_stored_record_keeps_every_value_and_every_row_can_be_read(stored):
    file, url = stored
    await put_back(file, url)
    before = await rows_of(url)

    await asyncio.to_thread(migrate, url)

    assert await rows_of(url, like=before) == before
    assert (await read_every_row(url))["events"] == len(before["events"]["rows"]) > 100


@pytest.mark.parametrize("installation", INSTALLATIONS, ids=lambda folder: folder.name)
async def test_a_releases_backup_restores_to_the_other_database(
    installation, sqlite_url, postgres_url, tmp_path
):
    from_sqlite = installation.name.endswith("sqlite")
    source, target = (sqlite_url, postgres_url) if from_sqlite else (postgres_url, sqlite_url)
    await put_back(installation / "record.sql", source)
    await asyncio.to_thread(migrate, source)
    unpack_files(installation, tmp_path)

    with (installation / "backup.tar.gz").open("rb") as backup:
        settings = CliSettings(data_dir=tmp_path / "restored", database_url=target)
        await asyncio.to_thread(restore, settings, backup)

    assert await lines_of(target) == await lines_of(source)
    assert files_in(tmp_path / "restored") == files_in(tmp_path / "data") != {}
