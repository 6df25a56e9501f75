"""What a gate covers besides the task's own change. The model is scripted."""

import pytest

from tests.support.crew import module, ok
from tests.support.work import (
    APP,
    DONE,
    FILES,
    at_rest,
    direct,
    merge,
    progress,
    pull_request,
    ready,
    writes,
)

REPORT = "<testsuite><testcase name='old'/><testcase name='owed'>{}</testcase></testsuite>"


async def test_a_test_that_must_pass_is_not_excused_by_having_failed_before(crew):
    command = "cp results report.xml; ! grep -q failure results"
    app = module("app", test_command=command, test_report="report.xml")
    session = await ready(crew, {"results": REPORT.format("<failure/>")}, [app])
    crew.model.script("dev-app", writes({"a.txt": "a"}), writes({"results": REPORT.format("")}))
    task = {"title": "Mend", "module": "app", "description": "Mend", "must_pass": ["owed"]}

    await session.do("propose_execution_plan", tasks=[task])

    request = await (await pull_request(session)).get()
    assert "required and not passing" in crew.model.requests[-1].last_user_text
    assert request["evidence"]["tests"]["fixed"] == ["owed"]


async def test_a_module_with_no_task_is_gated_too(crew):
    other = module("other", test_command="sh greet.sh | grep -q hi")
    changes = (writes({"greet.sh": f"echo {word}\n"}) for word in ("hello", "hi there"))
    crew.model.script("dev-app", *changes)

    ended = await at_rest(await direct(await crew.project(FILES, [APP, other])))

    assert "sh greet.sh | grep -q hi" in crew.model.requests[-1].last_user_text
    assert ended["progress"]["state"] == "delivered"


@pytest.mark.slow
async def test_a_merge_into_a_base_that_moved_is_gated_as_merged(crew):
    project = await crew.project(FILES, [module("app", test_command="! cat a.txt b.txt")])
    crew.model.script("dev-app", writes({"a.txt": "a"}), writes({"b.txt": "b"}))
    crew.model.answers(lambda asked: DONE)
    first = await direct(project)
    one = await pull_request(first)
    second = await direct(project)
    other = await pull_request(second)

    assert (await merge(first, one))["status"] == "merged"
    assert (await merge(second, other))["status"] != "merged"

    sent_back = await second.until("pull_request.status", status="changes_requested")
    assert "Together with what main has gained, it fails" in sent_back["payload"]["detail"]


@pytest.mark.slow
async def test_a_waiver_holds_for_the_rest_of_its_session_and_for_no_other(crew):
    project = await crew.project(FILES, [APP])
    breaks = writes({"greet.sh": "echo no\n"})
    crew.model.answers(lambda asked: DONE)
    crew.model.script("dev-app", breaks)
    session = await direct(project)
    assert await progress(session) == ("stuck", "retry")
    [task] = await session.items("/tasks")
    ok(await crew.http.post(f"/tasks/{task['id']}/waive", json={"reason": "As asked."}))
    request = await pull_request(session)

    crew.model.script("dev-app", writes({"a.txt": "a"}), breaks)
    ok(await session.post("/continue", text="Add a.txt"))

    await pull_request(session, count=2)
    assert (await request.get())["evidence"]["verdict"] == "waived"
    assert await progress(await direct(project)) == ("stuck", "retry")
