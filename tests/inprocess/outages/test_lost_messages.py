"""A request or an answer that never arrives. The model is scripted."""

import asyncio
import contextlib

import pytest

from crewdock_api.runs import views
from crewdock_broker.sandbox.protocol import Unreachable
from crewdock_broker.sandbox.shells import SandboxShell
from crewdock_contracts import subjects
from crewdock_contracts.errors import Unavailable
from tests.support.crew import refusal
from tests.support.model import Call
from tests.support.waiting import eventually
from tests.support.work import APP, FILES, at_rest, direct, does_as_briefed, progress, writes

pytestmark = pytest.mark.slow


async def test_a_merged_tasks_checkout_goes_although_the_request_for_that_was_lost(private_crew):
    crew = await private_crew(CREWDOCK_CONTAINER_SWEEP_SECONDS=0.2)
    crew.model.answers(does_as_briefed)

    async def lose(message, handler):
        raise Unavailable("Lost.")

    with crew.stack.exchange.intercepting(subjects.DISCARD, lose):
        await at_rest(await direct(await crew.project(FILES, [APP]), "write a.txt"))
        assert list(crew.stack.folder.glob("data/broker/projects/**/tsk_*"))

    await eventually(lambda: not list(crew.stack.folder.glob("data/broker/projects/*/*/tsk_*")))


async def test_nobody_waits_for_the_answer_of_a_broker_that_has_died(private_crew):
    crew, reached = await private_crew(), asyncio.Event()
    project = await crew.project(FILES, [APP])

    async def swallow(message):
        reached.set()
        await asyncio.Event().wait()

    # Through another connection, which the broker's end does not close.
    async with crew.stack.bus("broker") as void:
        await crew.stack.broker.bus.stop_serving()
        await void.serve(subjects.ENSURE_REPOSITORY, swallow)
        importing = asyncio.create_task(project.post("/repository"))
        await reached.wait()
        await crew.stack.broker.kill()
        await crew.stack.broker.start()

        assert refusal(await asyncio.wait_for(importing, 30)) == (503, "unavailable")


async def test_a_follow_up_that_was_stored_and_then_got_503_is_not_added_again(crew, monkeypatch):
    crew.model.answers(does_as_briefed)
    session = await direct(await crew.project(FILES, [APP]), "write a.txt")
    await at_rest(session)
    asked = {"json": {"text": "write b.txt"}, "headers": {"Idempotency-Key": "once"}}

    async def away(*_):
        raise Unavailable("The database is not available.")

    with monkeypatch.context() as patch:
        patch.setattr(views, "detail", away)
        first = await crew.http.post(f"{session.path}/continue", **asked)
    second = await crew.http.post(f"{session.path}/continue", **asked)

    assert (first.status_code, refusal(second)) == (503, (409, "conflict"))
    assert len(await session.events("session.continued")) == 1


async def test_work_waits_for_an_engine_that_restarts(private_crew, monkeypatch):
    crew = await private_crew(broker=0)
    adapter, stopped, is_back = crew.stack.sandboxes, asyncio.Event(), asyncio.Event()

    def answering():
        if stopped.is_set() and not is_back.is_set():
            raise Unreachable("No engine answers.")

    async def no_deaths():
        await (asyncio.Event() if is_back.is_set() else stopped).wait()
        return
        yield

    @contextlib.asynccontextmanager
    async def deaths():
        answering()
        yield no_deaths()

    async def pull(image, on_pull):
        stopped.set()
        answering()

    monkeypatch.setattr(adapter, "deaths", deaths)
    monkeypatch.setattr(adapter, "pull", pull)
    await crew.stack.add("broker")
    crew.model.script("dev-app", writes({"a.txt": "a"}))
    session = await direct(await crew.project(FILES, [APP]))

    async def says_so():
        return "No engine answers" in (await session.get())["progress"]["detail"]

    await eventually(says_so)
    is_back.set()

    assert await progress(session) == ("delivered", None)


async def test_a_command_that_the_engine_cut_off_is_unknown_and_not_run_again(crew, monkeypatch):
    runs, carry = [], SandboxShell.run

    async def run(shell, command, *rest, **options):
        result = await carry(shell, command, *rest, **options)
        if command != "echo cut":
            return result
        runs.append(command)
        raise Unreachable("No engine answers.")

    monkeypatch.setattr(SandboxShell, "run", run)
    crew.model.script("dev-app", Call("terminal", {"command": "echo cut"}))
    crew.model.hold("dev-app")
    session = await direct(await crew.project(FILES, [APP]))

    assert (await session.until("tool.result"))["payload"]["status"] == "unknown"
    assert len(runs) == 1
