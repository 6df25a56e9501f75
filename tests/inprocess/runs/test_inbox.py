"""The inbox across projects. The model is scripted."""

import asyncio
import contextlib
import sqlite3

import pytest

from tests.support.crew import ok
from tests.support.model import Call
from tests.support.work import APP, DONE, FILES, at_rest, direct, merge, pull_request, writes

pytestmark = pytest.mark.slow


async def lanes(crew, project, **params):
    inbox = ok(await crew.http.get("/inbox", params=params))
    return {
        name: [entry["title"] for entry in lane["items"] if entry["project_id"] == project.id]
        for name, lane in inbox.items()
    }


async def ended(crew, project, title, reply):
    crew.model.script("dev-app", reply)
    session = await direct(project, title)
    await at_rest(session)
    return session


def copy_later(stack, session, times):
    """Copies of its rows, each more recent than anything else, as years of use would leave."""
    path = stack.database_url.removeprefix("sqlite:///")
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as record, record:
        record.row_factory = sqlite3.Row
        for table in ("sessions", "logs", "plans", "tasks", "pull_requests"):
            key = "id" if table == "sessions" else "session_id"
            row = dict(
                record.execute(f"SELECT * FROM {table} WHERE {key} = ?", [session.id]).fetchone()
            )
            insert = f"INSERT INTO {table} VALUES ({', '.join(f':{name}' for name in row)})"
            record.executemany(insert, [_copy(row, number) for number in range(times)])


def _copy(row, number):
    ids = {name: f"{row[name]}_{number}" for name in ("id", "session_id") if name in row}
    return {**row, **ids, "created_at": "2100-01-01 00:00:00.000000"}


async def test_each_session_is_in_the_lane_of_its_progress_until_it_is_done(crew_on_both):
    crew, project = crew_on_both, await crew_on_both.project(FILES, [APP])
    delivered = await ended(crew, project, "Delivered", writes({"a.txt": "a"}))
    await delivered.close()
    await ended(crew, project, "Unchanged", DONE)
    blocked = await ended(crew, project, "Blocked", Call("report_blocked", {"reason": "No."}))
    await ended(crew, project, "Asking", Call("ask_user", {"question": "Which?"}))
    held = crew.model.hold("dev-app")
    await direct(project, "Working")
    await held.reached.wait()

    assert await lanes(crew, project) == {
        "needs_you": ["Asking", "Blocked"],
        "working": ["Working"],
        "to_review": ["Delivered"],
    }
    entry = ok(await crew.http.get("/inbox"))["to_review"]["items"][0]
    request = await pull_request(delivered)
    assert (entry["pull_request_id"], entry["verdict"]) == (request.id, "passed")

    ok(await crew.http.patch(project.path, json={"private": True}))
    assert project.id not in (await (await crew.user("maintainer")).get("/inbox")).text

    await blocked.close()
    await merge(delivered, request)

    assert await lanes(crew, project) == {
        "needs_you": ["Asking"],
        "working": ["Working"],
        "to_review": [],
    }


async def test_thousands_of_newer_sessions_hide_no_old_one_that_needs_a_person(private_crew):
    crew = await private_crew()
    project = await crew.project(FILES, [APP])
    await ended(crew, project, "Asking", Call("ask_user", {"question": "Which?"}))
    merged = await ended(crew, project, "Merged", writes({"a.txt": "a"}))
    await merge(merged, await pull_request(merged))
    unread = await ended(crew, project, "Unread", writes({"b.txt": "b"}))
    for session in (merged, unread):
        await asyncio.to_thread(copy_later, crew.stack, session, 2000)

    assert await lanes(crew, project, limit=2) == {
        "needs_you": ["Asking"],
        "working": [],
        "to_review": ["Unread", "Unread"],
    }
    inbox = ok(await crew.http.get("/inbox", params={"limit": 2}))
    assert (inbox["needs_you"]["more"], inbox["to_review"]["more"]) == (False, True)
