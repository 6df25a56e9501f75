import asyncio

import pytest

from crewdock_api.projects import brokers
from crewdock_contracts.limits import CORRECTIONS
from crewdock_contracts.subjects import READ_PULL
from tests.support.crew import Resource, ok, refusal
from tests.support.model import Call
from tests.support.triggers import TRIGGERS, next_second
from tests.support.work import at_rest, does_as_briefed, progress, pull_request, writes

pytestmark = pytest.mark.slow


def version(text):
    return writes({"a.txt": f"{text}\n"})


async def test_a_failing_check_goes_back_three_times_and_then_waits_for_a_person(crew, watched):
    crew.model.script("dev-app", *map(version, range(CORRECTIONS + 1)))
    issue, session, pull = await watched.delivered()

    for _ in range(CORRECTIONS):
        await watched.repo.check(pull.head, "build", passed=False, log="It broke.")
        pull = await watched.pull(other_than=pull.head)
    await watched.repo.check(pull.head, "build", passed=False, log="It broke.")

    await watched.said(issue, "checks still fail: build")
    assert await progress(session) == ("stuck", "retry")
    assert len(crew.model.requests) == CORRECTIONS + 1

    await watched.repo.check(pull.head, "build", passed=True, log="")
    await pull_request(session, count=CORRECTIONS + 2)
    assert await progress(session) == ("delivered", None)


async def test_a_commit_that_a_person_pushes_during_a_correction_is_merged_in(crew, watched):
    repo = watched.repo
    crew.model.script("dev-app", version("first"))
    _, session, pull = await watched.delivered()
    held = crew.model.hold("dev-app", version("the agent's"))
    crew.model.script("dev-app", version("both"))

    await repo.review(pull.number, "Once more.", by="writer")
    await held.reached.wait()
    theirs = await repo.commit(pull.branch, {"a.txt": "the person's\n"})
    await session.until("forge.heard", count=2)
    held.release()

    await watched.pull(other_than=theirs)
    assert "conflicts with yours in: a.txt" in crew.model.requests[-1].last_user_text
    assert theirs in await repo.history(pull.branch)
    assert await repo.read(pull.branch, "a.txt") == "both\n"
    await watched.said(pull.number, "Pushed")


async def test_a_merge_on_the_forge_ends_a_correction_that_is_under_way(crew, watched):
    crew.model.script("dev-app", version("first"))
    issue, session, pull = await watched.delivered()
    held = crew.model.hold("dev-app")
    await watched.repo.review(pull.number, "Once more.", by="writer")
    await held.reached.wait()

    await watched.repo.merge(pull.number)

    await watched.said(issue, "was merged")
    ended = await at_rest(session)
    assert (ended["status"], ended["progress"]["state"]) == ("closed", "delivered")
    assert [task["status"] for task in await session.items("/tasks")] == ["merged", "cancelled"]
    assert len(await watched.repo.pulls()) == 1


async def test_a_close_is_noticed_and_so_is_a_reopening(crew, watched):
    crew.model.script("dev-app", version("first"))
    issue, session, pull = await watched.delivered()

    await watched.repo.close(pull.number)
    await watched.said(issue, "closed without a merge")
    request = Resource(crew.http, "pull-requests", (await session.get())["pull_request_id"])
    assert refusal(await request.post("/comments", text="More.")) == (409, "wrong_state")
    assert refusal(await request.post("/merge", commit=pull.head)) == (409, "wrong_state")

    await watched.repo.reopen(pull.number)
    await pull_request(session, count=2)


async def test_an_agents_question_and_its_answer_stay_in_the_reviews_thread(crew, watched):
    asks = Call("ask_user", {"question": "How short?"})
    crew.model.script("dev-app", version("first"), asks, version("1"))
    _, session, pull = await watched.delivered()

    await watched.repo.review(pull.number, "", comments=[("a.txt", 1, "Shorter.")], by="writer")
    await watched.said(pull.number, "How short?", read="thread_comments")
    await watched.repo.comment(pull.number, "@crewdock one letter", by="writer")

    after = await watched.pull(other_than=pull.head)
    await watched.said(pull.number, after.head, read="thread_comments")
    assert "one letter" in crew.model.requests[-1].last_user_text
    assert len(await session.items("/tasks")) == 2


async def test_with_triggers_off_a_review_costs_nothing_and_a_close_is_noticed(crew, watched):
    crew.model.script("dev-app", version("first"))
    _, session, pull = await watched.delivered()
    ok(await crew.http.patch(watched.project.path, json={"triggers": None}))

    await watched.repo.review(pull.number, "Once more.", by="writer")
    await watched.repo.check(pull.head, "build", passed=False, log="")
    await watched.polled()
    await watched.repo.close(pull.number)

    await pull_request(session, status="closed")
    assert len(crew.model.requests) == 1


async def test_turning_the_triggers_on_spends_nothing_on_an_older_pull_request(crew, watched):
    crew.model.script("dev-app", version("first"))
    _, session, pull = await watched.delivered()
    ok(await crew.http.patch(watched.project.path, json={"triggers": None}))
    await watched.repo.review(pull.number, "Once more.", by="writer")
    await watched.repo.check(pull.head, "build", passed=False, log="")
    await next_second()

    ok(await crew.http.patch(watched.project.path, json={"triggers": TRIGGERS}))
    await watched.polled()

    assert len(await session.items("/tasks")) == 1


@pytest.mark.parametrize("then", [None, TRIGGERS], ids=["left off", "on again"])
async def test_a_poll_that_began_before_the_triggers_went_off_spends_nothing(
    crew, watched, monkeypatch, then
):
    crew.model.script("dev-app", version("first"))
    _, session, pull = await watched.delivered()
    reached, released, ask = asyncio.Event(), asyncio.Event(), brokers.ask

    async def ask_late(api, project, contract, message):
        if contract is READ_PULL and project.id == watched.project.id:
            reached.set()
            await released.wait()
        return await ask(api, project, contract, message)

    monkeypatch.setattr(brokers, "ask", ask_late)
    await reached.wait()
    ok(await crew.http.patch(watched.project.path, json={"triggers": None}))
    await watched.repo.review(pull.number, "Once more.", by="writer")
    await watched.repo.check(pull.head, "build", passed=False, log="")
    await next_second()
    ok(await crew.http.patch(watched.project.path, json={"triggers": then}))

    released.set()
    await watched.polled()

    assert len(await session.items("/tasks")) == 1
    assert (await watched.project.get("/forge"))["error"] is None


async def test_an_unattended_team_opens_no_pull_request_on_a_forge_unasked(crew, watched):
    crew.model.answers(does_as_briefed)

    session = await watched.project.session(brief="write a.txt", unattended=True)

    need = (await at_rest(session))["progress"]["need"]
    assert need["id"] == (await session.pending("open_pr"))["id"]
    assert await watched.repo.pulls() == []
