"""When people are told, on a real receiver. The model is scripted."""

from datetime import timedelta

import pytest

from crewdock_api.notices.rules import occasions
from tests.inprocess.notices.telling import all_is_told, notify
from tests.support.crew import Resource, ok
from tests.support.model import Call
from tests.support.work import APP, FILES, at_rest, direct, does_as_briefed, merge, writes

ASK = Call("ask_user", {"question": "Which language?"})
GIVE_UP = Call("report_blocked", {"reason": "There is no such file."})
NEEDS_YOU, DELIVERED, STUCK = "session.needs_you", "session.delivered", "session.stuck"


@pytest.fixture
async def receiver(receivers):
    return await receivers()


@pytest.fixture
async def project(crew, receiver):
    return await crew.project(FILES, [APP], notify=[receiver.url()])


@pytest.mark.slow
async def test_a_delivery_is_told_once_with_a_link_and_a_follow_up_again(crew, project, receiver):
    crew.model.script("dev-app", writes({"a.txt": "a"}), writes({"b.txt": "b"}))
    session = await direct(project, "Add a file")

    first = (await receiver.until()).json["data"]
    ok(await session.post("/continue", text="And another"))
    second = (await receiver.until(2)).json["data"]
    ended = await at_rest(session)
    await merge(session, Resource(crew.http, "pull-requests", ended["pull_request_id"]))
    await session.close()
    await all_is_told(crew)

    assert receiver.types == [DELIVERED, DELIVERED]
    assert first["link"] == f"{crew.stack.url}/sessions/{session.id}"
    assert (first["project"], first["title"], first["state"]) == ("Test", "Add a file", "delivered")
    assert first["commit"] != second["commit"] == ended["commit"]


@pytest.mark.slow
async def test_a_second_question_is_told_even_in_the_same_words(crew, project, receiver):
    crew.model.script("dev-app", ASK, ASK)
    session = await direct(project)

    need = (await receiver.until()).json["data"]["need"]
    ok(await crew.http.post(f"/tasks/{need['id']}/messages", json={"text": "Guess."}))
    await receiver.until(2)
    await all_is_told(crew)

    assert receiver.types == [NEEDS_YOU, NEEDS_YOU]
    assert {each.json["data"]["detail"] for each in receiver.got} == {
        (await session.get())["progress"]["detail"]
    }


@pytest.mark.slow
async def test_stuck_is_told_again_after_a_retry_and_not_for_a_close(crew, project, receiver):
    crew.model.script("dev-app", GIVE_UP, GIVE_UP)
    session = await direct(project)

    await receiver.until()
    ok(await session.post("/continue"))
    await receiver.until(2)
    await session.close()
    await all_is_told(crew)

    assert receiver.types == [STUCK, STUCK]
    assert "There is no such file." in receiver.got[1].json["data"]["detail"]


async def test_a_need_that_another_hid_for_a_while_is_not_told_again(crew, project, receiver):
    session = await project.session()
    await receiver.until()

    action = await session.propose("container_start", image=APP["image"])
    await receiver.until(2)
    await session.approve(action)
    await session.ended(action)
    await all_is_told(crew)

    assert (await at_rest(session))["progress"]["need"]["kind"] == "confirm"
    assert [each.json["data"]["need"]["kind"] for each in receiver.got] == ["confirm", "action"]


async def test_a_need_that_is_met_within_the_grace_is_not_told(
    crew, project, receiver, monkeypatch
):
    monkeypatch.setattr(occasions, "GRACE", timedelta(hours=1))
    session = await project.session()
    action = await session.propose("container_start", image=APP["image"])
    await all_is_told(crew)

    await session.approve(action)
    await session.ended(action)
    monkeypatch.setattr(occasions, "GRACE", timedelta(0))
    await all_is_told(crew)

    assert [each.json["data"]["need"]["kind"] for each in receiver.got] == ["confirm"]


@pytest.mark.slow
async def test_what_the_server_decides_for_an_unattended_session_is_not_told(
    crew, project, receiver
):
    crew.model.answers(does_as_briefed)

    session = await project.session(brief="write a.txt", unattended=True)
    await session.until("session.closed")
    await all_is_told(crew)

    assert receiver.types == [DELIVERED]


async def test_a_new_address_hears_nothing_of_what_came_before_it(crew, receivers):
    project, first, second = await crew.project(FILES, [APP]), await receivers(), await receivers()
    waiting, closed = await project.session(), await project.session()
    await closed.close()

    await notify(project, first.url())
    await all_is_told(crew)
    new = await project.session()
    await first.until()
    await notify(project, first.url(), second.url())
    await notify(project)
    await new.close()
    await notify(project, first.url(), second.url())
    await waiting.close()
    await all_is_told(crew)

    told = [[each.json["data"]["session_id"] for each in inbox.got] for inbox in (first, second)]
    assert told == [[new.id, waiting.id], [waiting.id]]
