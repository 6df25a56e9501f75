"""A GitHub App in place of a token, on the stand-in."""

import pytest

from crewdock_contracts.errors import Refusal
from crewdock_runtime.text import MASK, mask
from tests.support.github.accounts import APP_ID, APP_SLUG, app_key, new_key


@pytest.fixture
def forge(github, monkeypatch):
    monkeypatch.delenv("CREWDOCK_FORGE_TOKEN", raising=False)
    github.environment = {
        "CREWDOCK_FORGE_URL": github.url,
        "CREWDOCK_FORGE_APP_ID": APP_ID,
        "CREWDOCK_FORGE_APP_KEY": app_key().replace("\n", "\\n"),
    }
    return github


async def test_one_masked_token_serves_git_and_the_api(forge, repo, project):
    opened = await project.propose()
    for text in ("One", "Two"):
        await project.say(opened.number, text)
    await project.merge(opened.commit, "main", forge_number=opened.number)

    [token] = forge.server.accounts.granted
    [comment] = repo.records.issues[opened.number]["conversation"]
    assert (comment["user"]["login"], comment["body"][-3:]) == (f"{APP_SLUG}[bot]", "Two")
    assert repo.pulls()[0].state == "merged"
    assert (mask(token), mask(app_key().strip())) == (MASK, MASK)


async def test_each_repository_has_a_token_of_its_own(forge, watch, monkeypatch, tmp_path):
    (tmp_path / "app.pem").write_text(app_key())
    forge.environment["CREWDOCK_FORGE_APP_KEY"] = tmp_path / "app.pem"
    watched = [watch(forge) for _ in range(2)]

    for _, project in watched * 2:
        await project.poll()

    granted = [names for names, _ in forge.server.accounts.granted.values()]
    assert granted == [[repo.name.partition("/")[2]] for repo, _ in watched]


async def test_a_token_is_renewed_before_it_expires_and_when_it_is_revoked(forge, project):
    accounts = forge.server.accounts
    accounts.tokens_last_s = 600
    await project.poll()
    accounts.tokens_last_s = 3600
    await project.poll()
    await project.poll()
    assert len(accounts.granted) == 2
    assert 401 not in {request.status for request in forge.requests}

    accounts.granted.clear()

    assert await project.triggers() == []
    assert len(accounts.granted) == 1


async def test_git_goes_on_under_a_rate_limit_while_the_token_lasts(forge, repo, project):
    forge.server.accounts.tokens_last_s = 600
    await project.poll()
    forge.limit("primary", 300)

    assert (await project.ensure()).head == repo.history("main")[0]


async def test_git_without_a_token_is_refused_as_rate_limited(forge, project):
    forge.limit("primary", 300)

    with pytest.raises(Refusal) as refused:
        await project.ensure()
    assert refused.value.code == "rate_limited"


async def test_a_repository_without_the_app_is_named(repo, project):
    repo.records.has_the_app = False

    for asking in (project.poll(), project.ensure()):
        with pytest.raises(Refusal, match=f"is not installed on {repo.name}"):
            await asking


@pytest.mark.parametrize(
    ("key", "why"),
    [
        (lambda: "", "needs both"),
        (lambda: "missing.pem", "nor a file that the broker can read"),
        (lambda: app_key()[:300], "not an RSA private key"),
        (new_key, "Check CREWDOCK_FORGE_APP_ID and CREWDOCK_FORGE_APP_KEY"),
    ],
)
async def test_a_key_that_cannot_be_used_is_refused_by_name(project, monkeypatch, key, why):
    monkeypatch.setenv("CREWDOCK_FORGE_APP_KEY", key())

    with pytest.raises(Refusal, match=why) as refused:
        await project.poll()
    assert "BEGIN" not in refused.value.detail
