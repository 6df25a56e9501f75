"""Large tool calls: stored once, and read back whole in pages of bounded size. Scripted model."""

import json

import pytest
import sqlalchemy as sa

from crewdock_api.record import log, long_texts
from crewdock_api.record.long_texts import LONG_CHARACTERS
from tests.support.crew import ok
from tests.support.model import Call
from tests.support.work import DONE, pull_request, ready

PAGE_BYTES = 100_000


def text_of(mark):
    return f'{mark} <é> "quoted" \\ 😀\n' + "a line\n" * (LONG_CHARACTERS // 6)


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(log, "PAGE_BYTES", PAGE_BYTES)


async def times_stored(crew, mark):
    columns = {"events": "payload", "actions": "payload", "long_texts": "text"}
    async with crew.stack.api.inside.read() as reader:
        return {
            table: count
            for table, column in columns.items()
            if (count := await reader.sql.scalar(sa.text(_holding(table, column, mark))))
        }


def _holding(table, column, mark):
    return f"SELECT count(*) FROM {table} WHERE CAST({column} AS text) LIKE '%{mark}%'"


async def pages_of(session, path, follow):
    pages = [await session.get(path, **follow([]))]
    while pages[-1]["more"]:
        pages.append(await session.get(path, **follow([i for p in pages for i in p["items"]])))
    return [page["items"] for page in pages]


@pytest.mark.slow
async def test_a_written_file_is_stored_once_and_every_reader_gets_it_whole(crew_on_both):
    crew, files = crew_on_both, {f"{n}.txt": text_of(f"mark{n}x") for n in range(3)}
    calls = [Call("write_file", {"path": path, "content": text}) for path, text in files.items()]
    crew.model.script("dev-app", *calls, DONE)
    session = await ready(crew)
    await session.project.put("/permissions", ask=["WriteFile(2.txt)"])
    await session.plan(("Write", "app"))

    waiting = await session.pending("write_file")
    approved = await session.approve(waiting)
    diff = await (await pull_request(session)).get("/diff")

    assert waiting["payload"]["content"] == approved["payload"]["content"] == files["2.txt"]
    assert [each["additions"] for each in diff["files"]] == [files["2.txt"].count("\n")] * 3
    for number in range(3):
        assert await times_stored(crew, f"mark{number}x") == {"long_texts": 1}
    # The turn was taken up again after the approval, so this history came from the log.
    resent = crew.model.requests_of("dev-app")[-1].calls
    assert [call.arguments for call in resent] == [call.arguments for call in calls]

    forward = await pages_of(session, "/events", lambda seen: {"after": len(seen)})
    events = [event for page in forward for event in page]
    backward = await pages_of(
        session,
        "/events",
        lambda seen: {"before": min((e["seq"] for e in seen), default=len(events) + 1)},
    )
    actions = await session.get("/actions")

    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event for page in reversed(backward) for event in page] == events
    logged = [e["payload"]["args"] for e in events if e["type"] == "tool.call"]
    assert logged == [call.arguments for call in (*calls, DONE)]
    written = [a["payload"] for a in actions["items"] if a["type"] == "write_file"]
    assert {each["path"]: each["content"] for each in written} == files
    assert not actions["more"]
    assert (await session.get("/actions", limit=len(actions["items"]) - 1))["more"]
    for pages in (forward, backward):
        assert max(json.dumps(page).count("mark") for page in pages) == 2


@pytest.mark.parametrize(
    ("spelled", "copies"),
    [
        (json.dumps, 2),
        (lambda args: json.dumps(args, ensure_ascii=False, indent=1), 2),
        (lambda args: json.dumps(args).replace("<", "\\u003c"), 3),
        (lambda args: json.dumps(args)[:-5], 3),
    ],
    ids=["escaped", "plain", "unusual", "cut off"],
)
async def test_arguments_come_back_as_the_model_spelled_them(crew, spelled, copies):
    session, args = await crew.session(), {"old": text_of("old"), "new": text_of("new\0")}
    payload = {"parts": [{"args": spelled(args)}], "args": args}

    async with crew.stack.api.inside.transaction() as tx:
        stored = await long_texts.set_apart(tx.sql, session.id, payload)
        stored = json.loads(json.dumps(stored))
        count = sa.text("SELECT count(*) FROM long_texts WHERE session_id = :id")

        assert len(json.dumps(stored)) < 1000
        assert await long_texts.made_whole(tx.sql, session.id, stored) == payload
        assert await tx.sql.scalar(count, {"id": session.id}) == copies


async def test_a_payload_cannot_name_stored_texts_itself(crew):
    session = await crew.session()

    async with crew.stack.api.inside.transaction() as tx:
        stored = await long_texts.set_apart(tx.sql, session.id, {"a": 1, "$apart": "nonsense"})

    assert stored == {"a": 1}


async def test_large_events_that_an_older_release_stored_whole_are_paged_too(crew, monkeypatch):
    monkeypatch.setattr(long_texts, "LONG_CHARACTERS", 2**30)
    session = await crew.session()
    for count in (1, 2, 3):
        ok(await session.send("architect", text_of(f"whole{count}x")))
        await session.until_done("architect", count)

    pages = await pages_of(session, "/events", lambda seen: {"after": len(seen)})

    assert await times_stored(crew, "whole1x") == {"events": 1}
    assert [json.dumps(page).count("whole") for page in pages] == [2, 1]
