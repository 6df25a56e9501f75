"""From a repository and a brief to a merged pull request. The model is scripted."""

from tests.support.crew import git, module, ok
from tests.support.model import Call

FILES = {"greet.sh": "echo hi\n", "check.sh": 'test "$(sh greet.sh)" = hello\n'}
TASK = {"title": "Say hello", "module": "app", "description": "Make greet.sh say hello."}


async def test_a_brief_becomes_a_tested_branch_that_a_person_merges(crew_on_both, tmp_path):
    crew = crew_on_both
    crew.model.script("dev-lead", Call("propose_execution_plan", {"tasks": [TASK]}))
    crew.model.script(
        "dev-app",
        Call("edit_file", {"path": "greet.sh", "old": "hi", "new": "hello"}),
        Call("terminal", {"command": "sh check.sh"}),
        Call("report_done", {"summary": "It says hello."}),
    )
    session = await crew.session(files=FILES, modules=[module("app", test_command="sh check.sh")])

    await session.accept("infra")
    await session.until("handoff.offered", to_agent="dev-lead")
    await session.accept("dev-lead")
    await session.approve(await session.pending("propose_execution_plan"))
    await session.until("pull_request.status", kind="code", status="open")

    [pull_request] = await session.project.items("/pull-requests")
    tests = {
        when: [
            c["status"] for c in pull_request["evidence"][when]["checks"] if c["name"] == "tests"
        ]
        for when in ("base", "head")
    }
    assert tests == {"base": ["failed"], "head": ["passed"]}

    path = f"/pull-requests/{pull_request['id']}/merge"
    merge = ok(await crew.http.post(path, json={"commit": pull_request["commit"]}))
    assert merge["status"] == "pending"
    await session.approve(merge)
    await session.until("pull_request.status", status="merged")

    url = f"{crew.stack.url}/v1{session.project.path}/git".replace(
        "//", f"//me:{crew.stack.token}@"
    )
    git(tmp_path, "clone", url, "clone")
    assert (tmp_path / "clone" / "greet.sh").read_text() == "echo hello\n"
