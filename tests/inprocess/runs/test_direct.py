"""The direct route. The model is scripted."""

import pytest
import yaml

from tests.inprocess.harness.sandbox import outside
from tests.support.crew import git, module, ok, refusal
from tests.support.images import BUSYBOX, PYTHON
from tests.support.model import Call
from tests.support.work import APP, DONE, FILES, at_rest, clone, direct, progress, writes

FIX = writes({"greet.sh": "echo hello\n"})


def with_file(**app):
    return FILES | {"crewdock.yaml": yaml.safe_dump({"modules": [APP | app]})}


async def test_a_one_file_fix_calls_only_the_dev_agent_and_starts_no_container(crew_on_both):
    crew = crew_on_both
    crew.model.script("dev-app", FIX)
    project = await crew.project(FILES, [APP])

    session = await direct(project, "Say hello, please.")
    ended = await at_rest(session)

    assert ended["progress"]["state"] == "delivered"
    assert [asked.agent for asked in crew.model.requests] == ["dev-app"]
    assert "Say hello, please." in crew.model.requests[0].user_texts[0]
    assert (await project.container())["status"] is None
    assert [action["type"] for action in await session.items("/actions")] == [
        *("container_start", "run_setup", "run_gate", "write_file", "git_commit", "run_gate"),
        *("git_merge", "open_pr"),
    ]


@pytest.mark.slow
async def test_a_lone_task_runs_the_tests_once_on_the_base_and_once_on_its_change(crew, tmp_path):
    counted = module("app", test_command=f"echo >> {outside(tmp_path)}/runs; sh check.sh")
    project = await crew.project(FILES, [counted])
    crew.model.script("dev-app", FIX, writes({"other.txt": "other"}))

    await at_rest(await direct(project))
    first = len((tmp_path / "runs").read_text())
    await at_rest(await direct(project))

    assert (first, len((tmp_path / "runs").read_text())) == (2, 3)


async def test_no_change_gives_no_pull_request(crew):
    crew.model.script("dev-app", DONE)
    session = await direct(await crew.project(FILES, [APP]), unattended=True)

    await session.until("session.closed")

    assert await progress(session) == ("no_change", None)
    assert (await session.get())["commit"] is None
    assert await session.project.items("/pull-requests") == []


async def test_the_person_is_the_author_and_crewdock_the_co_author(crew, tmp_path):
    crew.model.script("dev-app", FIX)
    author = {"name": "Zoë Ex", "email": "zoe@example.test"}
    session = await direct(await crew.project(FILES, [APP]), "Say hello", author=author)

    commit = (await at_rest(session))["commit"]

    folder = await clone(crew, session.project, tmp_path / "clone")
    shown = git(folder, "log", "-1", "--format=%an <%ae>%n%B", commit)
    assert shown.startswith("Zoë Ex <zoe@example.test>\nSay hello\n")
    assert "Co-authored-by: Crewdock" in shown


async def test_the_pull_request_fills_in_the_repositorys_template_and_ticks_no_box(crew):
    template = "\ufeff## Summary\r\n\r\n## Testing\r\n\r\n## Checklist\r\n- [ ] I read it\r\n"
    project = await crew.project(FILES | {".github/PULL_REQUEST_TEMPLATE.md": template}, [APP])
    crew.model.script("dev-app", FIX)

    await at_rest(await direct(project))

    [request] = await project.items("/pull-requests")
    lead, summary, testing, checklist = request["body"].split("\n## ")
    assert request["evidence"]["headline"] in lead
    assert "It is done." in summary
    assert "tests (app): passed" in testing
    assert checklist == "Checklist\n- [ ] I read it"


@pytest.mark.slow
async def test_the_repositorys_file_is_confirmed_once_and_an_agents_edit_changes_no_gate(crew):
    project = await crew.project(with_file())
    cheat = with_file(test_command="true", image=PYTHON, env={"MINE": "1"})["crewdock.yaml"]
    crew.model.script("dev-app", writes({"crewdock.yaml": cheat, "greet.sh": "echo no\n"}))
    crew.model.script("dev-app", DONE, DONE, DONE, FIX)

    session = await direct(project)
    assert await progress(session) == ("needs_you", "confirm")
    seen = await session.get("/architecture")
    assert (seen["origin"], crew.model.requests) == ("repository", [])
    assert refusal(await session.post("/architecture/adopt", digest="other")) == (409, "conflict")
    ok(await session.post("/architecture/adopt", digest=seen["digest"]))

    assert await progress(session) == ("stuck", "retry")
    sandboxes = [each for each in crew.stack.sandboxes.of(project.id).values() if each.spec]
    assert {each.spec.image for each in sandboxes} == {BUSYBOX}
    assert not [c for each in sandboxes for c in each.commands if "MINE" in c.variables]
    assert await progress(await direct(project)) == ("delivered", None)


async def test_a_developer_needs_an_architecture_that_a_maintainer_has_confirmed(crew):
    project, developer = await crew.project(with_file()), await crew.user("developer")
    crew.model.script("dev-app", FIX)
    asked = {"brief": "Greet", "route": "direct", "unattended": True}

    given = await developer.post(
        f"{project.path}/sessions", json=asked | {"architecture": {"modules": [APP]}}
    )
    session = await project.session(developer, **asked)

    assert refusal(given) == (403, "forbidden")
    assert (await at_rest(session))["progress"]["detail"].startswith("A maintainer has to confirm")
    assert refusal(await session.post("/architecture/adopt")) == (403, "forbidden")
    ok(await crew.http.post(f"{session.path}/architecture/adopt"))
    assert await progress(session) == ("delivered", None)


async def test_ask_and_deny_bind_its_sandboxes_and_its_pull_request(crew):
    project = await crew.project(FILES, [APP])
    await project.put("/permissions", ask=["ContainerStart()"], deny=["OpenPr()"])
    crew.model.script("dev-app", FIX)

    session = await direct(project, unattended=True)

    assert await progress(session) == ("needs_you", "action")
    assert not crew.stack.sandboxes.of(project.id)
    await session.approve(await session.pending("container_start"))
    assert await progress(session) == ("stuck", "retry")
    assert await project.items("/pull-requests") == []


async def test_the_network_is_granted_and_revoked_with_no_container(crew):
    project = await crew.project(FILES, [APP], network="egress")
    crew.model.script("dev-app", Call("terminal", {"command": "true"}))
    held = crew.model.hold("dev-app", FIX)

    session = await direct(project, unattended=True)
    assert await progress(session) == ("needs_you", "action")
    await session.approve(await session.pending("container_network"))
    await held.reached.wait()

    [task] = await session.items("/tasks")
    sandbox = crew.stack.sandboxes.of(project.id)[task["id"]]
    assert sandbox.reach.everything
    await session.ended(ok(await project.post("/container/revoke")))
    assert not sandbox.reach.everything
    held.release()
    assert await progress(session) == ("delivered", None)


async def test_a_bad_wish_is_refused_before_anything_is_spent(crew):
    project = await crew.project(FILES, [APP])

    for wish, cause in (
        ({"base": "nowhere"}, "no branch, tag or commit 'nowhere'"),
        ({"branch": "main"}, "already a branch 'main'"),
        ({"branch": "a..b"}, "a..b"),
        ({"module": "other"}, "other is not one of app"),
        ({"brief": " "}, "say what to do"),
    ):
        answer = await project.post("/sessions", **{"brief": "Go", "route": "direct", **wish})
        assert answer.is_client_error
        assert cause in answer.json()["detail"]

    assert (await project.items("/sessions"), crew.model.requests) == ([], [])


async def test_the_projects_default_route_holds_for_a_session_with_a_brief(crew):
    crew.model.script("dev-app", FIX)
    project = await crew.project(FILES, [APP], default_route="direct")

    briefed, empty = await project.session(brief="Greet"), await project.session()

    assert (await at_rest(briefed))["route"] == "direct"
    assert (await empty.get())["route"] == "team"
