"""Against a mock that is held to GitHub's API description. It has not met the live service."""

import ssl
import subprocess

import pytest

from crewdock_broker.forge.addresses import api_url
from crewdock_broker.forge.connecting import connect
from crewdock_broker.forge.credentials import token_for
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import Forge
from crewdock_contracts.errors import Refusal
from tests.integration.repository.project import SESSION, Project
from tests.support.git import commit_files, git
from tests.support.github.accounts import TOKEN
from tests.support.github.description import description
from tests.support.github.server import REPOSITORY, GitHub


@pytest.fixture
def github(tmp_path, source, monkeypatch):
    description()
    with GitHub(tmp_path / "github") as github:
        git(tmp_path, "clone", "--bare", source, github.shop.bare)
        monkeypatch.setenv("CREWDOCK_FORGE_URL", github.url)
        monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", TOKEN)
        yield github
    assert github.violations == []


@pytest.fixture
def project(tmp_path, github):
    return Project(tmp_path, forge=Forge(kind="github", url=github.url, repository=REPOSITORY))


@pytest.fixture
def elsewhere(tmp_path):
    with GitHub(tmp_path / "elsewhere") as server:
        yield server


async def test_a_pull_request_is_opened_updated_and_merged_once(project, github):
    await project.finish("a", {"a.txt": "a"})
    first = await project.open()
    head = await project.finish("b", {"b.txt": "b"})
    second = await project.open(title="Better", commit=head)

    merged = await project.merge(head, "main", forge_number=second.number)

    assert (first.url, [pull["title"] for pull in github.shop.pulls]) == (second.url, ["Better"])
    assert merged.commit == git(github.shop.bare, "rev-parse", "main") == project.head("main")
    assert await project.merge(head, "main", forge_number=second.number) == merged


async def test_a_lost_answer_opens_and_merges_nothing_twice(project, github):
    head = await project.finish("a", {"a.txt": "a"})

    github.lose_next_push = github.lose_next_answer = True
    opened = await project.open()
    github.lose_next_answer = True
    await project.merge(head, "main", forge_number=opened.number)

    assert len(github.shop.pulls) == 1
    assert "a.txt" in project.paths("main")


async def test_a_push_that_is_overtaken_by_its_own_earlier_copy_is_no_failure(project, github):
    head = await project.finish("a", {"a.txt": "a"})
    hook = github.shop.bare / "hooks" / "update"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\ngit update-ref "$1" "$3"\nrm "$0"\n')
    hook.chmod(0o755)

    await project.open()

    assert (git(github.shop.bare, "rev-parse", SESSION), hook.exists()) == (head, False)
    assert len(github.shop.pulls) == 1


async def test_a_push_at_the_last_moment_stops_the_merge(project, github):
    head = await project.finish("a", {"a.txt": "a"})
    opened, before = await project.open(), project.head("main")
    late = git(github.shop.bare, "commit-tree", f"{head}^{{tree}}", "-p", head, "-m", "Late")
    github.before_merging = lambda: git(
        github.shop.bare, "update-ref", f"refs/heads/{SESSION}", late
    )

    with pytest.raises(EffectFailed, match="Head branch was modified"):
        await project.merge(head, "main", forge_number=opened.number)
    assert git(github.shop.bare, "rev-parse", "main") == before


async def test_a_repository_that_only_squashes_is_merged_that_way(project, github):
    github.shop.settings["allow_merge_commit"] = False
    head = await project.finish("a", {"a.txt": "a"})

    merged = await project.merge(head, "main", forge_number=(await project.open()).number)

    assert merged.commit == git(github.shop.bare, "rev-parse", "main")
    assert "a.txt" in project.paths("main")


async def test_infra_files_with_a_secret_are_pushed_only_once_it_is_out(project, github):
    leaked = await project.open("infra", {"Dockerfile": "FROM a:1\nENV K=AKIA" + "Q" * 16})
    assert (leaked.url, git(github.shop.bare, "branch", "--list", "infra")) == (None, "")
    assert (await project.gate(leaked.commit, leaked.base, infra=True)).failures

    mended = await project.open("infra", {"Dockerfile": "FROM a:1"})

    assert mended.number == 1
    assert leaked.commit not in git(
        github.shop.bare, "cat-file", "--batch-all-objects", "--batch-check"
    )


def test_the_mock_notices_a_request_that_the_description_does_not_allow(github):
    git(github.shop.bare, "branch", "work")

    github.answer(
        "POST",
        f"/api/v3/repos/{REPOSITORY}/pulls",
        {},
        {"head": "work", "base": "main", "titel": ""},
        f"Bearer {TOKEN}",
    )

    assert "titel" in github.violations.pop()


async def test_the_token_is_in_no_argument_and_no_file(project, tmp_path, monkeypatch):
    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda c, **o: commands.append(c) or run(c, **o))

    await project.finish("a", {"a.txt": "a"})
    await project.open()

    stored = b"".join(p.read_bytes() for p in (tmp_path / "data").rglob("*") if p.is_file())
    assert any("push" in command for command in commands)
    for telltale in (TOKEN, "Authorization"):
        assert telltale not in f"{commands}{stored}"


async def test_another_origin_never_gets_the_token(tmp_path, source, github, elsewhere):
    forge = Forge(kind="github", url=elsewhere.url, repository=REPOSITORY)
    with pytest.raises(Refusal, match="Could not import"):
        await Project(tmp_path, forge=forge).ensure()
    with pytest.raises(EffectFailed, match="CREWDOCK_FORGE_URL"):
        await Project(tmp_path, forge=forge, repository=str(source)).open("infra", {"a": "a"})

    assert set(elsewhere.authorizations) == {None}


async def test_no_redirect_is_followed_with_the_token(project, github, elsewhere):
    head = await project.finish("a", {"a.txt": "a"})
    opened = await project.open()
    github.redirect_to = elsewhere.url

    with pytest.raises(EffectFailed, match="301"):
        await project.open()
    with pytest.raises(EffectFailed, match="Redirects are not followed"):
        await project.merge(head, "main", forge_number=opened.number)
    assert elsewhere.authorizations == []


async def test_credentials_in_a_url_are_used_but_neither_kept_nor_shown(
    tmp_path, github, monkeypatch
):
    monkeypatch.delenv("CREWDOCK_FORGE_TOKEN")

    def with_password(password):
        url = github.url.replace("//", f"//x-access-token:{password}@")
        return Project(tmp_path, repository=f"{url}/{REPOSITORY}.git")

    with pytest.raises(Refusal, match="Could not import") as refused:
        await with_password("wrong").ensure()
    repository = await with_password(TOKEN).ensure()

    assert "wrong" not in refused.value.detail
    assert repository.head == git(github.shop.bare, "rev-parse", "main")
    assert "http" not in (with_password(TOKEN).bare / "config").read_text()


@pytest.mark.parametrize(
    ("url", "is_trusted"),
    [
        ("https://forge.example/a/b.git", True),
        ("https://FORGE.example:443/a/b.git", True),
        ("http://forge.example/a/b.git", False),
        ("https://forge.example:8443/a/b.git", False),
        ("https://forge.example.other.example/a/b.git", False),
        ("https://other.example\\@forge.example/a/b.git", False),
    ],
)
def test_an_origin_is_its_scheme_host_and_port(monkeypatch, url, is_trusted):
    monkeypatch.setenv("CREWDOCK_FORGE_URL", "https://forge.example/")
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", TOKEN)

    assert (token_for(url) == TOKEN) is is_trusted


def test_the_public_api_is_where_the_description_says():
    forge = Forge(kind="github", url="https://github.com", repository=REPOSITORY)

    assert api_url(forge) == description()["servers"][0]["url"]


async def test_a_pull_request_goes_into_the_branch_that_was_the_base(project, github):
    git(github.shop.bare, "branch", "release", "main")
    session = await project.session("release")
    head = (await session.finish("a", {"a.txt": "a"})).commit

    opened = await session.open()
    merged = await project.merge(head, "release", forge_number=opened.number)

    assert [pull["into"] for pull in github.shop.pulls] == ["release"]
    assert (merged.landed_in, merged.commit) == (
        "forge",
        git(github.shop.bare, "rev-parse", "release"),
    )
    assert (await session.landing()).merged == "commit"


async def test_a_remote_is_searched_for_a_commit_on_any_branch(project, github, source):
    await project.ensure()
    git(source, "switch", "-c", "side")
    older, newer = (commit_files(source, {"side.txt": text}) for text in "12")
    git(source, "push", github.shop.bare, "side")

    assert (await project.base(older[:10])).commit == older
    assert (await project.base(newer)).commit == newer
    with pytest.raises(Refusal, match="no branch, tag or commit"):
        await project.base("f" * 40)


async def test_what_the_forge_would_refuse_is_refused_at_the_start(
    tmp_path, project, github, source
):
    local = Project(tmp_path, project_id="local", repository=str(source), forge=project.site.forge)
    git(github.shop.bare, "branch", "theirs", "main")
    git(source, "branch", "unpushed")

    with pytest.raises(Refusal, match="already a branch 'theirs' on the forge"):
        await local.base(branch="theirs")
    with pytest.raises(Refusal, match="Push it first"):
        await local.base("unpushed")


async def test_a_branch_that_appeared_on_the_forge_meanwhile_is_not_moved(project, github):
    session = await project.session(branch="fix")
    await session.finish("a", {"a.txt": "a"})
    git(github.shop.bare, "branch", "fix", "main")

    with pytest.raises(EffectFailed, match="Somebody else has made a branch fix"):
        await session.open()
    assert git(github.shop.bare, "rev-parse", "fix") == session.base.commit


async def test_a_branch_that_requires_linear_history_is_squashed_into(project, github):
    github.shop.requires_linear_history = True
    head = await project.finish("a", {"a.txt": "a"})

    merged = await project.merge(head, "main", forge_number=(await project.open()).number)

    assert project.git("log", "--format=%s", merged.commit).split() == ["Merge", "First"]


async def test_such_a_branch_is_rebased_onto_where_squashing_is_off(project, github):
    github.shop.requires_linear_history = True
    github.shop.settings |= {"allow_squash_merge": False, "allow_rebase_merge": True}
    head = await project.finish("a", {"a.txt": "a"})

    merged = await project.merge(head, "main", forge_number=(await project.open()).number)

    assert merged.commit == git(github.shop.bare, "rev-parse", "main")
    assert project.git("log", "--format=%s", merged.commit) == project.git(
        "log", "--format=%s", head
    )


def self_signed(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=forge"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*making.split(), *options], check=True)
    return key, certificate


async def test_git_and_the_api_both_trust_the_installations_own_ca(tmp_path, source, monkeypatch):
    key, certificate = self_signed(tmp_path)
    github, tls = GitHub(tmp_path / "github"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    github.socket = tls.wrap_socket(github.socket, server_side=True)
    url = github.url.replace("http", "https")
    git(tmp_path, "clone", "--bare", source, github.shop.bare)
    monkeypatch.setenv("CREWDOCK_FORGE_URL", url)
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", TOKEN)
    for name in ("GIT_SSL_CAINFO", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    project = Project(tmp_path, forge=Forge(kind="github", url=url, repository=REPOSITORY))

    with github:
        with pytest.raises(Refusal, match="certificate"):
            await project.ensure()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        await project.finish("a", {"a.txt": "a"})
        assert (await project.open()).number == 1


@pytest.mark.parametrize(
    ("name", "value", "why"),
    [("all_proxy", "socks4://127.0.0.1:1", "SOCKS"), ("GIT_SSL_CAINFO", "missing.pem", "CAINFO")],
)
def test_a_setting_that_cannot_be_used_is_refused_by_name(project, monkeypatch, name, value, why):
    monkeypatch.setenv(name, value)

    with pytest.raises(EffectFailed, match=why), connect(project.site.forge):
        pass
