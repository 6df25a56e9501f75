"""What is particular to Gitea, on a real one."""

import secrets

import pytest

from crewdock_contracts.errors import Refusal
from tests.integration.forges.gitea_runner import WORKFLOW, fail_next_job
from tests.support.forges import GITEA_SCOPES
from tests.support.gitea import OWNER


@pytest.fixture
def forge(gitea):
    return gitea


async def test_lists_are_read_past_their_first_page(repo, project):
    opened = await project.propose()
    numbers = [repo.open_issue("A", "", labelled=True) for _ in range(4)]
    for _ in range(3):
        repo.unlabel(numbers[0])
        repo.label(numbers[0])
    for name in "abcd":
        repo.check(opened.commit, name, False)

    assert sorted(issue for issue, _, _ in await project.triggers()) == numbers
    assert len((await project.pull(opened.number)).failed) == 4


async def test_what_is_not_passed_does_not_add_up_to_a_success(repo, project):
    [commit] = repo.history("main")

    await project.report(commit, "flagged")

    assert repo.ask("GET", f"commits/{commit}/status")["state"] == "pending"


async def test_an_answer_does_not_submit_what_the_tokens_owner_is_still_writing(repo, project):
    number = (await project.propose()).number
    repo.review(number, "", [("new.py", 1, "Why?")])
    repo.review(number, "Private", [("new.py", 2, "Not ready")], "bot", verdict="pending")
    [review] = (await project.pull(number)).reviews

    await project.say(number, "Because.", thread=review.comments[0].thread)

    assert repo.thread_comments(number) == ["Why?"]
    assert repo.comments(number)[0].endswith("Because.")


async def test_in_a_private_repository_only_what_no_writer_did_may_be_an_edit(forge, watch):
    repo, project = watch(forge, private=True)
    untouched, edited = (repo.open_issue("A", "Text", "outsider") for _ in range(2))
    repo.label(untouched)
    repo.label(edited)
    forge.server.backdate_events(seconds=60)
    repo.comment(untouched, "@crewdock")
    repo.ask("PATCH", f"issues/{edited}", "outsider", body="Other")
    repo.comment(edited, "Nothing to see", "outsider")

    assert (await project.issue(untouched)).edited_at is None
    assert project.began.replace(microsecond=0) <= (await project.issue(edited)).edited_at


@pytest.mark.parametrize(
    ("private", "login", "has_log"),
    [(False, "bot", True), (True, OWNER, True), (True, "bot", False)],
)
async def test_a_jobs_log_is_read_where_gitea_gives_it(
    forge, watch, monkeypatch, private, login, has_log
):
    repo, project = watch(forge, private=private)
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", forge.tokens[login])
    number = (await project.open("work", {".gitea/workflows/ci.yml": WORKFLOW})).number
    fail_next_job(forge, repo, "make\n\x1b[31mFAILED\x1b[0m test_app")

    [failed] = (await project.pull(number)).failed

    assert failed.name == "CI / test (push)"
    assert failed.url.startswith(f"{forge.url}/{repo.name}/actions/")
    assert failed.log == "make\nFAILED test_app" if has_log else failed.log.startswith("Failing")


async def test_a_team_that_only_reads_starts_nothing(forge, watch, monkeypatch):
    api, organization = forge.server.api, f"org-{secrets.token_hex(4)}"
    api.post("orgs", json={"username": organization}).raise_for_status()
    repo, project = watch(forge, organization=organization)

    def add_team(name, code, *members):
        units = {"repo.code": code, "repo.issues": "write", "repo.pulls": "read"}
        wanted = {"name": name, "units_map": units, "includes_all_repositories": True}
        team = api.post(f"orgs/{organization}/teams", json=wanted).raise_for_status().json()
        for login in members:
            api.put(f"teams/{team['id']}/members/{login}").raise_for_status()

    repo.ask("DELETE", "collaborators/writer", OWNER)
    add_team("developers", "write", "writer", "bot")
    number = repo.open_issue("A", "", labelled=True)
    assert await project.triggers() == [(number, "writer", None)]

    add_team("support", "read", "outsider")
    repo.open_issue("B", "", "outsider", labelled=True)
    with pytest.raises(Refusal, match="the team support can only read"):
        await project.poll()

    repo.ask("PUT", "collaborators/bot", OWNER, permission="admin")
    scopes = f"{GITEA_SCOPES},read:organization"
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", forge.server.add_token("bot", scopes))
    assert await project.triggers() == [(number, "writer", None)]
