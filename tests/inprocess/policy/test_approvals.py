"""Deciding on actions, through the api."""

import asyncio
from collections import Counter

from tests.support.crew import ok, refusal
from tests.support.images import BUSYBOX
from tests.support.work import ready


async def test_twenty_simultaneous_approvals_run_the_stored_command_once(crew_on_both):
    session = await ready(crew_on_both)
    await session.project.put("/permissions", ask=["Terminal(echo)"])
    twins = [session.propose("terminal", command="echo ran >> count") for _ in range(5)]
    action, *others = await asyncio.gather(*twins)
    path = f"/actions/{action['id']}"

    swapped = await session.http.post(f"{path}/approve", json={"payload": {"command": "true"}})
    answers = await asyncio.gather(*(session.http.post(f"{path}/approve") for _ in range(20)))
    await session.ended(action)

    assert {other["id"] for other in others} == {action["id"]}
    assert refusal(swapped) == (422, "invalid")
    assert Counter(map(refusal, answers)) == {(200, None): 1, (409, "not_pending"): 19}
    assert refusal(await session.http.post(f"{path}/reject")) == (409, "not_pending")
    assert (await session.do("terminal", command="cat count"))["result"]["output"] == "ran\n"


async def test_a_decision_needs_the_actions_own_minimum_role(crew):
    session, developer = await crew.session(routing={"app": BUSYBOX}), await crew.user("developer")
    start = await session.propose("container_start", image=BUSYBOX)
    command = await session.propose("terminal", command="ls")

    for verb in ("approve", "reject"):
        assert refusal(await developer.post(f"/actions/{start['id']}/{verb}")) == (403, "forbidden")
    always = await developer.post(f"/actions/{command['id']}/approve", json={"always": True})
    rejected = ok(await developer.post(f"/actions/{command['id']}/reject", json={"reason": "No."}))

    assert refusal(always) == (403, "forbidden")
    assert (rejected["status"], rejected["decided_by"]) == ("rejected", developer.user_id)
    assert rejected["result"]["reason"] == "No."
    stages = [reason["stage"] for reason in start["reasons"]]
    assert stages == ["role", "base", "autonomy", "permissions", "ceilings"]


async def test_always_allow_writes_the_narrowest_rule_and_never_lifts_a_ceiling(crew):
    session = await crew.session()
    first = await session.propose("terminal", command="rm -rf build")
    shown = ok(await crew.http.get(f"/actions/{first['id']}/allow-rule"))
    await session.approve(first, always=True)
    push = await session.propose("terminal", command="git push")

    refused = await crew.http.post(f"/actions/{push['id']}/approve", json={"always": True})

    assert refusal(refused) == (409, "not_allowable")
    assert (await session.project.get("/permissions"))["allow"] == [shown["pattern"]]
    for more, verdict in [("", "auto_approve"), (" util", "require_approval")]:
        action = await session.propose("terminal", command=f"rm -rf build{more}")
        assert action["reasons"][-1]["verdict"] == verdict
    assert ok(await crew.http.get(f"/actions/{push['id']}"))["status"] == "pending"


async def test_a_plan_cannot_be_allowed_for_good(crew):
    session = await ready(crew)
    task = {"title": "Add a", "module": "app", "description": "Add a"}
    plan = await session.propose("propose_execution_plan", tasks=[task])

    shown = await crew.http.get(f"/actions/{plan['id']}/allow-rule")
    refused = await crew.http.post(f"/actions/{plan['id']}/approve", json={"always": True})

    assert refusal(shown) == refusal(refused) == (409, "not_allowable")
    assert (await session.project.get("/permissions"))["allow"] == []


async def test_an_agent_acts_with_the_role_that_the_sessions_opener_has_now(crew):
    project, opener = await crew.project(routing={"app": BUSYBOX}), await crew.user("maintainer")
    session = await project.session(opener)
    session.http = crew.http
    await project.put(f"/members/{opener.user_id}", role="developer")

    await session.accept("infra")

    denied = await session.until("action.proposed", action_type="container_start", status="denied")
    assert "opener's role is developer" in denied["payload"]["reasons"][-1]["text"]
    await session.until_done("infra")
    assert (await project.container())["status"] is None


async def test_a_person_cannot_propose_the_servers_own_steps(crew):
    session = await crew.session()
    gate = {"commit": "main", "suites": [{"module": "app", "test_command": "sudo true"}]}
    merge = {"commit": "main", "into": "other", "message": "Around the review."}

    for type, payload in (("run_gate", gate), ("git_merge", merge)):
        answer = await session.post("/actions", type=type, payload=payload)
        assert refusal(answer) == (422, "invalid")
    assert not await session.items("/actions")
