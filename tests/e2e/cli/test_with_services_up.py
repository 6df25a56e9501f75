"""`run` and the small commands, against one `crewdock up`."""

import json
import re

from crewdock_contracts.limits import CORRECTIONS
from tests.e2e.cli.harness import (
    ARCHITECTURE,
    DONE,
    GOOD_WORK,
    PLAN,
    fetch_as_told,
    git,
    session_in,
)
from tests.support import images
from tests.support.model import Call
from tests.support.server import free_port

BRIEF = "Greet in French. " + "Keep it polite. " * 20 + "The last sentence matters too."


async def test_yes_never_grants_the_network_and_resume_with_the_flag_finishes(
    up, project, repository, architecture, model
):
    architecture.write_text(ARCHITECTURE + "network: egress\n")
    (repository / "notes.txt").write_text("not committed")
    model.script("dev-lead", PLAN)
    model.script("dev-app", *GOOD_WORK)
    run = ("run", repository, BRIEF, "--architecture", architecture)

    unanswered = await up(*run)
    assert unanswered.code == 1
    assert "Uncommitted changes" in unanswered.output
    assert "no terminal: Hand over to the Infra Lead?" in unanswered.output

    offline = await up(*run, "--resume", "--yes")
    assert offline.code == 1
    assert "--allow-network grants it" in offline.output

    output = await up.ok(*run, "--resume", "--yes", "--allow-network")

    assert "tests (app) passed: sh test.sh" in output
    assert "Cost: $" in output
    assert git(repository, "show", f"{fetch_as_told(repository, output)}:greeting") == "bonjour"
    assert BRIEF in model.requests_of("dev-lead")[0].user_texts[0]
    async with up.http() as http:
        sessions = (await http.get(f"/projects/{project}/sessions")).json()["items"]
        container = (await http.get(f"/projects/{project}/container")).json()
    assert [session["status"] for session in sessions] == ["closed"]
    assert container["network"] == "egress"


async def test_blocked_work_exits_non_zero_with_its_cause_and_the_next_run_starts_anew(
    up, project, repository, architecture, model
):
    break_it = Call("write_file", {"path": "greeting", "content": ""})
    model.script("dev-lead", PLAN)
    model.script("dev-app", break_it, *[DONE] * (CORRECTIONS + 1))
    run = ("run", repository, "Greet in French", "--architecture", architecture, "--yes")

    blocked = await up(*run)

    assert blocked.code == 1
    assert 'error: The task "Greet in French" is blocked' in blocked.output

    model.fails_with(401)
    again = await up(*run)

    assert again.code == 1
    assert f"{session_in(blocked.output)} needs you: The task" in await up.ok("sessions", project)
    assert "error: The Dev Lead's turn failed" in again.output


async def test_an_image_that_cannot_start_is_named_and_resume_takes_a_mended_architecture(
    up, project, repository, architecture, model
):
    architecture.write_text(
        ARCHITECTURE.replace(images.BUSYBOX, f"127.0.0.1:{free_port()}/absent:1")
    )
    model.script("dev-lead", PLAN)
    model.script("dev-app", *GOOD_WORK)
    run = ("run", repository, "Greet in French", "--architecture", architecture, "--yes")

    failed = await up(*run)

    assert failed.code == 1
    assert re.search("error: The container is failed: .*absent:1", failed.output)

    architecture.write_text(ARCHITECTURE)
    assert "Branch: " in await up.ok(*run, "--resume")


async def test_resume_proposes_a_pull_request_again_that_was_denied(
    up, project, repository, architecture, model, tmp_path
):
    model.script("dev-lead", PLAN)
    model.script("dev-app", *GOOD_WORK)
    permissions = tmp_path / "permissions.json"
    permissions.write_text('{"deny": ["OpenPr()"]}')
    run = ("run", repository, "Greet", "--architecture", architecture, "--yes")
    denied = await up(*run, "--permissions", permissions)
    assert "no pull request was opened" in denied.output

    permissions.write_text("{}")
    output = await up.ok(*run, "--permissions", permissions, "--resume")

    assert git(repository, "show", f"{fetch_as_told(repository, output)}:greeting") == "bonjour"


async def test_a_budget_that_is_spent_ends_the_run_by_name(up, project, repository, model):
    ended = await up("run", repository, "Greet", "--yes", "--budget", 0)

    assert ended.code == 1
    assert "budget is spent" in ended.output
    assert model.requests == []


async def test_a_person_answers_rejects_and_always_allows_in_a_terminal(
    up, project, repository, model
):
    module = {"name": "app", "stack": "sh", "responsibility": "Greets"}
    model.script(
        "architect",
        "Which language?",
        Call("record_module_map", {"modules": [{**module, "test_command": "sh test.sh"}]}),
        Call("record_module_routing", {"routes": [{"module": "app", "image": images.BUSYBOX}]}),
    )
    model.script("dev-lead", PLAN)
    commands = ["rm greeting # \x1b[2K[red]", "cat greeting", "cat greeting"]
    model.script("dev-app", *(Call("terminal", {"command": c}) for c in commands), *GOOD_WORK)
    manual = {"agent": "dev-app", "action_type": "terminal", "mode": "require_approval"}
    async with up.http() as http:
        (await http.put(f"/projects/{project}/autonomy", json=manual)).raise_for_status()

    run = await up.in_terminal("run", repository, "Greet")
    await run.answer(r"Your message to architect.*:", "French")
    for question in ("Confirm this", "Infra Lead\\?", "Dev Lead\\?", "Say bonjour"):
        await run.answer(rf"(?s){question}.*?\[q\]uit\?", "y")
    await run.answer(r"(?s)\| rm greeting # \\x1b\[2K\[red\].*?\[q\]uit\?", "r")
    await run.answer("The agent is told:", "That file is needed")
    await run.answer(r"(?s)For the task: .*?ExactCommand\(cat greeting\).*?\[q\]uit\?", "a")

    assert (await run.ended()).code == 0
    assert model.requests_of("architect")[1].last_user_text == "French"
    assert "That file is needed" in model.requests_of("dev-app")[1].last_results[0].text


async def test_a_session_can_be_followed_sent_to_stopped_and_exported(up, project, model):
    async with up.http() as http:
        session = (await http.post(f"/projects/{project}/sessions", json={})).json()["id"]
    model.hold("architect")
    model.script("architect", "Second thoughts.")
    following = await up.start("follow", session)

    await up.ok("send", session, "architect", "First")
    await model.until_request("architect")
    assert (await up("send", session, "architect", "Refused")).code == 1
    assert "Queued" in await up.ok("send", session, "architect", "Second", "--if-busy", "queue")
    assert "Stopped" in await up.ok("stop", session, "architect")
    await following.until("architect +Second thoughts.")
    await up.ok("close", session)

    assert (await following.ended()).code == 0
    log = [json.loads(line) for line in (await up.ok("export", session)).splitlines()]
    assert [event["seq"] for event in log] == list(range(1, len(log) + 1))
    assert log[-1]["type"] == "session.closed"
    assert re.search(f"{session} .* closed", await up.ok("sessions", project))


async def test_actions_are_decided_and_policy_replayed_and_applied(up, project, tmp_path):
    async with up.http() as http:
        session = (await http.post(f"/projects/{project}/sessions", json={})).json()["id"]
        proposals = [{"type": "container_remove", "payload": {}}]
        proposals.append({"type": "terminal", "payload": {"command": "make lint"}})
        proposals.append({"type": "terminal", "payload": {"command": "make clean"}})
        made = [await http.post(f"/sessions/{session}/actions", json=each) for each in proposals]
        remove, lint, clean = [each.raise_for_status().json()["id"] for each in made]

        assert re.search(f"{lint}\ncommand:\n  \\| make lint", await up.ok("approvals"))
        assert (await up("approve", remove, "--always")).code == 1
        await up.ok("approve", lint, "--always")
        await up.ok("reject", clean, "--reason", "Not now")

        assert "Not now" in (await http.get(f"/actions/{clean}")).json()["result"]["error"]
        permissions = f"/projects/{project}/permissions"
        assert (await http.get(permissions)).json()["allow"] == ["ExactCommand(make lint)"]

        draft = tmp_path / "permissions.yaml"
        draft.write_text("deny: [Terminal(make clean)]\n", encoding="utf-16")
        assert "require_approval -> deny" in await up.ok("policy", "replay", project, draft)
        await up.ok("policy", "apply", project, draft)
        assert (await http.get(permissions)).json()["deny"] == ["Terminal(make clean)"]


async def test_doctor_finds_nothing_wrong_and_calls_no_model(up, model, model_server):
    ended = await up("doctor", **model_server.environment | {"CREWDOCK_MODEL": model.name})

    assert ended.code == 0
    assert "All four answer" in ended.output
    assert not re.search("^problem", ended.output, re.MULTILINE)
    assert model.requests == []
