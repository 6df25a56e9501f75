"""Records that earlier runs stored open whole under today's migrations. The model is scripted."""

import asyncio

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession

from crewdock_api.record.migrate import migrate, revisions
from crewdock_api.record.tables import Table
from crewdock_contracts.events import Event
from crewdock_runtime.database import open_database
from tests.fixtures.stored import RECORDS, put_back
from tests.support.crew import Project, Session, ok


@pytest.fixture(params=sorted(RECORDS.glob("*.sql")), ids=lambda file: file.stem)
def stored(request):
    return request.param, request.getfixturevalue(f"{request.param.stem.split('-')[1]}_url")


def count_rows(connection):
    names = sa.inspect(connection).get_table_names()
    count = sa.select(sa.func.count())
    return {name: connection.scalar(count.select_from(sa.table(name))) for name in names}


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


async def session_in(crew, name):
    [found] = [p for p in ok(await crew.http.get("/projects"))["items"] if p["name"] == name]
    project = Project(crew.http, found["id"])
    [session] = await project.items("/sessions")
    return Session(crew.http, project, session["id"])


def test_every_schema_has_a_stored_record_from_each_database():
    wanted = {f"{number}-{kind}.sql" for number in revisions() for kind in ("sqlite", "postgres")}

    assert {file.name for file in RECORDS.iterdir()} == wanted


async def test_a_stored_record_opens_whole_and_its_session_goes_on(stored, private_crew, model):
    file, url = stored
    await put_back(file, url)
    engine = open_database(url)
    async with engine.connect() as connection:
        before = await connection.run_sync(count_rows)
    await engine.dispose()

    await asyncio.to_thread(migrate, url)

    after = await read_every_row(url)
    assert after == {name: before.get(name, count) for name, count in after.items()}
    # A stored record has no repositories, and so no broker.
    crew = await private_crew(url, broker=0)
    finished, waiting = await session_in(crew, "Finished"), await session_in(crew, "Waiting")
    for session in (finished, waiting):
        log = [Event.model_validate(event) for event in await session.events()]
        assert [event.seq for event in log] == list(range(1, len(log) + 1))
        assert all(event.parsed() or event.type.startswith("artifact.") for event in log)
    [pull_request] = await finished.project.items("/pull-requests")
    [task] = await finished.items("/tasks")
    assert (pull_request["status"], task["status"]) == ("merged", "merged")
    assert "Grüße, '世界' \\\\n" in str(await finished.items("/actions"))

    ok(await crew.http.patch(waiting.project.path, json={"models": {"*": model.name}}))
    model.script("dev-lead", "Going on from the stored history.")
    await waiting.reject(await waiting.pending("propose_execution_plan"), reason="Split it in two.")

    await waiting.until("agent.done", "dev-lead", outcome="completed")
    history = str(await model.until_request("dev-lead"))
    assert "Make greet.sh say hello." in history
    assert "Split it in two." in history
    assert not crew.stack.errors()
