"""A backup under running work, and what its copy does next. The model is scripted."""

import asyncio
import io
import threading

import pytest

from crewdock_broker import holds, snapshot
from crewdock_cli.backup import back_up, restore
from crewdock_cli.settings import CliSettings
from tests.inprocess.harness.sandbox import outside
from tests.inprocess.harness.stack import InProcessStack
from tests.support.crew import Crew, Session, git, ok
from tests.support.model import Call
from tests.support.waiting import eventually
from tests.support.work import APP, DONE, FILES, clone, direct, pull_request


def appends(path, then="true"):
    return Call("terminal", {"command": f"echo once >>{path}; {then}"})


async def until_it_waits(session):
    await session.until("task.status", detail=holds.WAITING)


@pytest.mark.slow
async def test_work_under_way_or_ordered_during_a_backup_takes_effect_once_in_the_copy(
    crew_on_both, model_server, tmp_path, monkeypatch
):
    crew, model, begun = crew_on_both, crew_on_both.model, tmp_path / "begun"
    project = await crew.project(FILES, [APP])
    model.script("dev-app", appends("a.txt", then=f"touch {outside(begun)}; sleep 600"))
    running = await direct(project)
    await eventually(begun.exists, "the command")
    late_reply = model.hold("dev-app", appends("b.txt"))
    late = await direct(project)
    await late_reply.reached.wait()

    # The record has been read by then, and the files have not.
    reached, go_on, pack = threading.Event(), threading.Event(), snapshot.pack
    monkeypatch.setattr(
        snapshot, "pack", lambda *given: (reached.set(), go_on.wait(), pack(*given))
    )
    source = CliSettings(data_dir=crew.stack.folder / "data", database_url=crew.stack.database_url)
    file = io.BytesIO()
    backup = asyncio.create_task(asyncio.to_thread(back_up, source, ["record", "broker"], file))
    try:
        await eventually(reached.is_set, "the backup")
        model.script("dev-app", DONE)
        late_reply.release()
        await until_it_waits(late)
    finally:
        go_on.set()
        await backup
    await pull_request(late)
    await running.close()

    def finishes(asked):
        return DONE if "terminal" in str(asked.calls) else appends("b.txt")

    model.script("dev-app", *[finishes] * 3)
    target = CliSettings(data_dir=tmp_path / "new/data", database_url=None)
    await asyncio.to_thread(restore, target, io.BytesIO(file.getvalue()))
    async with InProcessStack(tmp_path / "new", model_server.environment) as new:
        for session, path, status in ((running, "a.txt", "unknown"), (late, "b.txt", "executed")):
            again = Session(new.http, project, session.id)
            commit = (await (await pull_request(again)).get())["commit"]
            copy = await clone(Crew(new, model, tmp_path), project, tmp_path / path)
            assert git(copy, "show", f"{commit}:{path}") == "once"
            commands = [a for a in await again.items("/actions") if a["type"] == "terminal"]
            assert [command["status"] for command in commands] == [status]


async def test_a_project_goes_on_once_it_is_copied_and_can_be_stopped_before(crew):
    copied, held = [await crew.project(FILES, [APP]) for _ in range(2)]
    replies, sessions = [], []
    for project in (copied, held):
        replies.append(crew.model.hold("dev-app", appends("a.txt")))
        sessions.append(await direct(project))
        await replies[-1].reached.wait()
    crew.model.script("dev-app", DONE)

    with holds.holding(crew.stack.folder / "data/broker") as release:
        for reply, session in zip(replies, sessions, strict=True):
            reply.release()
            await until_it_waits(session)
        release(copied.id)
        await pull_request(sessions[0])
        await sessions[1].close()
        ended = await sessions[1].until("action.ended", action_type="terminal")

    action = ok(await crew.http.get(f"/actions/{ended['payload']['action_id']}"))
    assert action["result"] == {"error": "It was stopped before it started."}
