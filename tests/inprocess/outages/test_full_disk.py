"""A full disk is named at once, and work goes on when there is room. The model is scripted."""

import asyncio
import errno
import os
from dataclasses import replace

import pytest

from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.variables import CACHE
from tests.inprocess.commandline import CommandLine
from tests.inprocess.harness.sandbox import FolderSandbox, outside
from tests.support.crew import module, ok, refusal
from tests.support.model import Call
from tests.support.waiting import eventually
from tests.support.work import APP, DONE, FILES, at_rest, direct, does_as_briefed, writes

FULL = "The disk is full"
COUNTED = "echo once >>a.txt; cat a.txt"
pytestmark = pytest.mark.slow


async def until_problem(crew, service, present=True):
    async def reached():
        services = ok(await crew.http.get("/status"))["services"]
        said = [p for each in services if each["service"] == service for p in each["problems"]]
        return any(FULL in problem for problem in said) == present

    await eventually(reached, f"the {service}'s word on its disk")


@pytest.fixture
async def cramped(small_disk, private_crew):
    """Its broker's files are on the small disk."""
    crew = await private_crew(broker=0)
    await crew.stack.add("broker", CREWDOCK_DATA_DIR=small_disk.path)
    return crew


async def test_requests_and_the_status_name_a_full_sqlite_and_a_run_goes_on(
    small_disk, private_crew, tmp_path
):
    crew = await private_crew(f"sqlite:///{small_disk.path / 'crewdock.db'}")
    folder = (await (await crew.project(FILES, [APP])).get())["repository"]
    held = crew.model.hold("dev-app", writes({"a.txt": "a"}))
    running = await CommandLine(crew, tmp_path).start("run", folder, "Add a", "--direct")
    await held.reached.wait()

    small_disk.fill()
    held.release()

    async def is_refused():  # SQLite first uses up the room that its log has already.
        answer = await crew.http.post("/projects", json={"name": "More"})
        return not answer.is_success and answer

    refused = await eventually(is_refused)
    assert (refusal(refused), FULL in refused.text) == ((503, "unavailable"), True)
    await until_problem(crew, "api")
    small_disk.free()
    await until_problem(crew, "api", present=False)
    await running.communicate()
    assert running.returncode == 0


async def test_a_run_names_the_brokers_full_disk_and_goes_on(cramped, small_disk, tmp_path):
    folder = (await (await cramped.project(FILES, [APP])).get())["repository"]
    held = cramped.model.hold("dev-app", writes({"a.txt": "a"}))
    running = await CommandLine(cramped, tmp_path).start("run", folder, "Add a", "--direct")
    await held.reached.wait()

    small_disk.fill()
    held.release()

    async with asyncio.timeout(60):
        await running.stderr.readuntil(FULL.encode())
    await until_problem(cramped, "broker")
    await cramped.stack.broker.kill()
    restarting = asyncio.create_task(cramped.stack.broker.start())
    await until_problem(cramped, "broker")
    small_disk.free()
    await asyncio.gather(restarting, running.communicate())
    assert running.returncode == 0


async def test_tests_that_fail_on_a_full_disk_give_no_verdict(cramped, small_disk, tmp_path):
    began, go_on = tmp_path / "began", tmp_path / "go-on"
    waits = f"touch {outside(began)}; until [ -e {outside(go_on)} ]; do sleep 0.05; done"
    app = module("app", test_command=f"{waits}; head -c 99999 /dev/zero > {CACHE}/out")
    cramped.model.answers(does_as_briefed)
    session = await direct(await cramped.project(FILES, [app]), "write a.txt")
    await eventually(began.exists)

    small_disk.fill()
    go_on.touch()

    async def says_so():
        return FULL in (await session.get())["progress"]["detail"]

    await eventually(says_so)
    small_disk.free()
    rested = await at_rest(session)
    request = ok(await cramped.http.get(f"/pull-requests/{rested['pull_request_id']}"))
    assert request["evidence"]["verdict"] == "passed"
    assert not await session.events("turn.started", kind="correction")


@pytest.fixture
def cramped_starts(monkeypatch):
    """For each error code that is put in the list, one start of a task's sandbox fails."""
    failures, remember = [], OwnFolders.remember

    def on_a_full_disk(own, environment):
        if failures and not own.id.is_gate:
            raise OSError(code := failures.pop(), os.strerror(code))
        remember(own, environment)

    monkeypatch.setattr(OwnFolders, "remember", on_a_full_disk)
    return failures


async def a_command(crew):
    crew.model.script("dev-app", Call("terminal", {"command": COUNTED}), DONE)
    session = await direct(await crew.project(FILES, [APP]))
    await at_rest(session)
    [command] = [each for each in await session.items("/actions") if each["type"] == "terminal"]
    return command


async def test_a_command_whose_sandbox_found_no_room_runs_once_there_is_some(crew, cramped_starts):
    """The disk fills while the sandbox starts: ahead of the command, and then for it."""
    cramped_starts += [errno.ENOSPC] * 2

    command = await a_command(crew)

    assert (command["status"], cramped_starts) == ("executed", [])
    assert command["result"]["output"] == "once\n"


async def test_a_command_that_found_its_sandbox_dead_and_no_room_for_another_still_runs(
    crew, cramped_starts, monkeypatch
):
    deaths, run = [errno.ENOSPC], FolderSandbox.run

    async def dying_unnoticed(sandbox, command):
        if deaths and command.line == COUNTED:
            sandbox.seen = replace(sandbox.seen, state="stopped")
            cramped_starts.append(deaths.pop())
        return await run(sandbox, command)

    monkeypatch.setattr(FolderSandbox, "run", dying_unnoticed)

    command = await a_command(crew)

    assert (command["status"], deaths, cramped_starts) == ("executed", [], [])
    assert command["result"]["output"].splitlines().count("once") == 1


async def test_a_command_that_met_a_full_disk_once_sent_is_unknown_and_names_it(crew, monkeypatch):
    sent, run = [], FolderSandbox.run

    async def on_a_full_disk(sandbox, command):
        if command.line == COUNTED:
            sent.append(command)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return await run(sandbox, command)

    monkeypatch.setattr(FolderSandbox, "run", on_a_full_disk)

    command = await a_command(crew)

    assert (command["status"], len(sent)) == ("unknown", 1)
    assert FULL in command["result"]["error"]


async def test_a_merged_task_leaves_no_draft_of_a_note_that_was_cut_short(cramped, small_disk):
    held = cramped.model.hold("dev-app", writes({"a.txt": "a"}))
    session = await direct(await cramped.project(FILES, [APP]))
    await held.reached.wait()
    [note] = small_disk.path.glob("broker/projects/*/private/checkouts/tsk_*.setup")
    note.with_name(f"{note.name}.1").write_text('{"bef')

    held.release()
    await at_rest(session)

    await eventually(lambda: not [*note.parent.glob("tsk_*")], "the task's notes to go")


async def test_deleting_a_project_makes_room_on_a_full_disk(cramped, small_disk):
    hoards = Call("terminal", {"command": "head -c 20000000 /dev/zero > hoard"})
    cramped.model.script("dev-app", hoards)
    held = cramped.model.hold("dev-app")
    session = await direct(await cramped.project(FILES, [APP]))
    await held.reached.wait()
    small_disk.fill()
    await until_problem(cramped, "broker")

    ok(await cramped.http.delete(session.project.path))

    await until_problem(cramped, "broker", present=False)
