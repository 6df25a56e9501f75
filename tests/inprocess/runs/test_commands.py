"""`run`, `check` and the reviewer's commands, as processes. The model is scripted."""

import asyncio
from pathlib import Path

import pytest
import yaml

from crewdock_contracts.limits import CORRECTIONS
from tests.support.crew import Session, git
from tests.support.model import Call
from tests.support.work import APP, DONE, FILES, at_rest, does_as_briefed, writes

pytestmark = pytest.mark.slow
FIELDS = {"session", "state", "detail", "base", "branch", "commit", "pull_request", "evidence"}


@pytest.fixture
async def project(crew):
    crew.model.answers(does_as_briefed)
    return await crew.project(FILES, [APP])


@pytest.fixture
async def folder(project):
    return Path((await project.get())["repository"])


async def test_each_run_starts_from_the_commit_that_is_checked_out(crewdock, folder):
    async def base():
        return (await crewdock("run", folder, "write a.txt", "--direct", "--json")).json["base"]

    for steps in (
        [["switch", "-c", "feature"], ["commit", "--allow-empty", "-m", "More"]],
        [["switch", "--detach", "main"], ["commit", "--allow-empty", "-m", "Loose"]],
        [["switch", "main"], ["commit", "--amend", "-m", "Rewritten"]],
    ):
        for step in steps:
            git(folder, *step)
        assert await base() == git(folder, "rev-parse", "HEAD")


async def test_a_run_takes_its_base_module_and_budget_from_its_flags(
    crew, crewdock, project, folder
):
    await project.put("/architecture", modules=[APP, APP | {"name": "other"}])
    git(folder, "branch", "release")
    git(folder, "commit", "--allow-empty", "-m", "Later")
    flags = ("--base", "release", "--module", "other", "--session-budget", "2.5")

    done = (await crewdock("run", folder, "write a.txt", "--direct", "--json", *flags)).json

    [request] = await project.items("/pull-requests")
    assert (done["base"], request["base_branch"]) == (
        git(folder, "rev-parse", "release"),
        "release",
    )
    assert [asked.agent for asked in crew.model.requests] == ["dev-other"]
    assert (await Session(crew.http, project, done["session"]).get())["budget_usd"] == 2.5


async def test_json_is_one_object_however_the_run_ends(crew, crewdock, folder):
    (folder / "greet.sh").write_text("echo hh\n")
    run = ("run", folder, "write a.txt", "--direct", "--json")

    done = await crewdock(*run, "--branch", "fix/a", "--with-changes")
    taken = await crewdock(*run, "--branch", "fix/a", code=1)
    crew.model.script("dev-app", DONE)
    unchanged = await crewdock(*run)

    assert {frozenset(each.json) for each in (done, taken, unchanged)} == {
        frozenset({*FIELDS, "cost_usd"})
    }
    assert (done.json["state"], done.json["evidence"]["verdict"]) == ("delivered", "passed")
    assert done.json["commit"] == git(folder, "rev-parse", "fix/a")
    assert git(folder, "diff", "--name-only", "main", "fix/a").split() == ["a.txt", "greet.sh"]
    assert git(folder, "status", "--short") == "M greet.sh"
    assert "Branch: fix/a" in done.err
    assert (taken.json["session"], taken.json["state"]) == (None, "stuck")
    assert (unchanged.json["state"], unchanged.json["pull_request"]) == ("no_change", None)


async def test_a_detached_run_is_fetched_and_no_branch_of_the_users_is_overwritten(
    crew, crewdock, project, folder, tmp_path
):
    held = crew.model.hold("dev-app", writes({"a.txt": "a"}))
    run = ("run", folder, "Add a", "--direct", "--yes", "--detach", "--json", "--branch", "mine")
    opened = (await crewdock(*run)).json
    session = opened["session"]
    assert opened["state"] == "working"
    assert "no work to fetch" in (await crewdock("fetch", session, cwd=folder, code=1)).err
    git(folder, "branch", "mine")
    held.release()
    commit = (await at_rest(Session(crew.http, project, session)))["commit"]

    refused = await crewdock("fetch", session, cwd=folder, code=1)
    assert f"git merge {commit}" in refused.err
    assert git(folder, "rev-parse", "mine") == git(folder, "rev-parse", "main")

    git(folder, "branch", "-d", "mine")
    await crewdock("fetch", session, cwd=folder)
    assert git(folder, "rev-parse", "mine") == commit
    git(folder, "switch", "mine")
    more = await crewdock("run", folder, "write b.txt", "--continue", session)
    assert "is checked out, so it was left as it is" in more.err
    assert (git(folder, "rev-parse", "HEAD"), git(folder, "status", "--short")) == (commit, "")
    assert "not a git repository" in (await crewdock("fetch", session, cwd=tmp_path, code=1)).err


async def test_a_reviewer_retries_waives_comments_and_merges(crew, crewdock, project, folder):
    crew.model.script("dev-app", writes({"greet.sh": "echo no\n"}), *[DONE] * (2 * CORRECTIONS + 1))
    blocked = (await crewdock("run", folder, "Say no", "--direct", "--json", code=1)).json
    id, session = blocked["session"], Session(crew.http, project, blocked["session"])
    assert (blocked["state"], blocked["evidence"]["verdict"]) == ("stuck", "failed")
    assert f"{id} needs you: The task" in (await crewdock("sessions")).out

    assert len((await crewdock("retry", id, "--json")).json["items"]) == 1
    await at_rest(session)
    await crewdock("waive", id, "--reason", "The brief asks for it.")
    await at_rest(session)
    assert (await crewdock("comment", id, "write b.txt", "--json")).json["text"] == "write b.txt"
    reviewed = (await at_rest(session))["commit"]
    diff, evidence, status, stale = await asyncio.gather(
        crewdock("diff", id, "--json"),
        crewdock("evidence", id),
        crewdock("status", id, "--json"),
        crewdock("merge", id, "--commit", blocked["base"], code=1),
    )
    merged = (await crewdock("merge", id, "--commit", reviewed[:12], "--json")).json

    assert [file["path"] for file in diff.json["files"]] == ["b.txt", "greet.sh"]
    assert evidence.out.startswith("Evidence: Waived by ")
    assert (status.json["state"], status.json["commit"]) == ("delivered", reviewed)
    assert "Review that" in stale.err
    assert merged["status"] == "merged"
    assert "Crewdock's copy" in merged["detail"]


async def test_resume_answers_a_question_and_cancel_ends_a_task(crew, crewdock, folder):
    crew.model.script("dev-app", *[Call("ask_user", {"question": q}) for q in ("Which?", "Sure?")])
    asked = await crewdock("run", folder, "Write a file", "--direct", code=1)
    again = (await crewdock("run", folder, "The first", "--resume", "--json", code=1)).json

    [cancelled] = (await crewdock("cancel", again["session"], "--json")).json["items"]

    assert "asks: Which?" in asked.err
    assert "The first" in str(crew.model.requests[1].messages[-2:])
    assert (again["state"], cancelled["status"]) == ("needs_you", "cancelled")


async def test_check_tries_the_file_at_hand_and_hosts_are_allowed_and_revoked(
    crewdock, project, folder
):
    file = folder / "crewdock.yaml"
    file.write_text(yaml.safe_dump({"modules": [APP | {"checks": {"lint": "echo ugly; false"}}]}))
    unconfirmed = await crewdock("check", folder, code=1)
    red = (await crewdock("check", folder, "--yes", "--json", code=1)).json
    file.write_text(yaml.safe_dump({"modules": [APP], "allowed_hosts": ["index.test"]}))
    ungranted = await crewdock("check", "--yes", cwd=folder, code=1)
    await crewdock("allow", project.id, "index.test")
    green = await crewdock("check", "--yes", cwd=folder)
    granted = (await crewdock("grants", project.id, "--json")).json["items"]
    await crewdock("revoke", project.id, "index.test")

    assert "--yes confirms them" in unconfirmed.err
    assert {c["name"]: c["status"] for c in red["checks"]} == {"tests": "passed", "lint": "failed"}
    assert "--allow-network grants it" in ungranted.err
    assert "tests (app) passed: sh check.sh" in green.out
    assert [grant["name"] for grant in granted] == ["index.test"]
    assert await project.items("/grants") == []
