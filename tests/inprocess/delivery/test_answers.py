"""What a pull request says of its comments and its tasks. The model is scripted."""

import pytest

from tests.support.crew import ok, refusal
from tests.support.model import Call, Reply
from tests.support.work import (
    DOCKERFILE,
    deliver,
    infra_files,
    merge,
    pull_request,
    ready,
    task_when,
    writes,
)

pytestmark = pytest.mark.slow
BLOCKED = Call("report_blocked", {"reason": "The schema is missing."})


async def answers(request):
    comments = (await request.get())["comments"]
    return [(each["answer"]["state"], each["answer"]["text"]) for each in comments]


async def test_a_review_of_a_closed_session_is_one_correction_with_one_answer(crew):
    session = await ready(crew)
    request = await deliver(crew, session, {"a.txt": "draft\n", "greet.sh": "echo hello\n"})
    reviewed = (await request.get())["commit"]
    await session.close()
    crew.model.script("dev-app", BLOCKED, writes({"a.txt": "final\n"}))
    comments = [
        {"text": "Nearly."},
        {"text": "Finish it.", "path": "a.txt", "line": 1, "quote": "draft"},
        {"text": "Why?", "path": "greet.sh", "line": 1, "side": "old", "quote": "echo hi"},
    ]

    assert refusal(await request.post("/reviews", comments=[])) == (422, "invalid")
    sent = ok(await request.post("/reviews", comments=comments))["items"]
    [task_id] = {comment["answer"]["id"] for comment in sent}
    await task_when(session, task_id, "blocked")
    stalled, told = await answers(request), crew.model.requests[-1].last_user_text
    ok(await crew.http.post(f"/tasks/{task_id}/retry"))
    await pull_request(session, count=2)

    assert [state for state, text in stalled if "schema is missing" in text] == ["stalled"] * 3
    assert "a.txt:1:\n\n> draft\n\nFinish it." in told
    assert "the removed line greet.sh:1:\n\n> echo hi\n\nWhy?" in told
    assert await answers(request) == [("answered", "It is done.")] * 3
    kept = [(each["text"], each["commit"]) for each in (await request.get())["comments"]]
    assert kept == [(each["text"], reviewed) for each in comments]
    [since] = (await request.get("/diff", since=reviewed))["files"]
    assert since["patch"].endswith("-draft\n+final\n")
    [then] = ok(await crew.http.get(f"{request.path}/diff?commit={reviewed}&path=a.txt"))["files"]
    assert then["patch"].endswith("+draft\n")


async def test_the_infra_leads_answer_stands_with_the_comment(crew):
    session = await ready(crew)
    pinned = Reply("It is pinned now.", calls=[infra_files({"Dockerfile": "FROM busybox:1.37\n"})])
    crew.model.script("infra", infra_files(DOCKERFILE), pinned)
    await session.accept("infra")
    request = await pull_request(session, "infra")

    ok(await request.post("/comments", text="Pin it.", path="Dockerfile", line=1))
    await session.until("agent.done", count=2)

    assert await answers(request) == [("answered", "It is pinned now.")]


async def test_a_second_pull_request_has_its_own_before_and_its_own_tasks(crew, crewdock):
    session = await ready(crew)
    first = await deliver(crew, session, {"a.txt": "a"}, "Add a")
    merged = await merge(session, first)
    crew.model.script("dev-app", writes({"b.txt": "b"}), BLOCKED)

    _, dropped = await session.plan(("Add b", "app"), ("Add c", "app"))
    await task_when(session, dropped, "blocked")
    ok(await crew.http.post(f"/tasks/{dropped}/cancel"))
    second = await (await pull_request(session, count=2)).get()

    assert second["evidence"]["base"]["commit"] == second["base"] == merged["commit"]
    tasks = [(task["title"], task["status"]) for task in second["tasks"]]
    assert tasks == [("Add b", "merged"), ("Add c", "cancelled")]
    assert (second["title"], "Add a" in second["body"]) == ("Add b", False)
    assert "Cancelled, and not in this change:\n- Add c" in second["body"]
    assert [task["title"] for task in (await first.get())["tasks"]] == ["Add a"]
    assert "It lacks the cancelled task: Add c" in (await crewdock("evidence", second["id"])).out
