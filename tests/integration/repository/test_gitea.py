import base64

import pytest

from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import Forge
from tests.integration.repository.project import SESSION, Project
from tests.integration.repository.test_whole import PICTURE, add_lfs_file, checked_out
from tests.support.git import commit_files, git
from tests.support.gitea import Gitea
from tests.support.missing import require_program


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as gitea:
        yield gitea


@pytest.fixture
def on_gitea(gitea, tmp_path, monkeypatch):
    monkeypatch.setenv("CREWDOCK_FORGE_URL", gitea.url)
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", gitea.token)

    def project(**options):
        name = gitea.new_repository(**options)
        forge = Forge(kind="gitea", url=gitea.url, repository=name)
        return Project(tmp_path, repository=f"{gitea.url}/{name}", forge=forge)

    return project


def ask(gitea, project, path, **body):
    url = f"repos/{project.site.forge.repository}/{path}"
    answer = gitea.api.post(url, json=body) if body else gitea.api.get(url)
    return answer.raise_for_status().json()


def push_to(gitea, project, branch):
    content = base64.b64encode(b"theirs").decode()
    return ask(gitea, project, "contents/theirs.txt", branch=branch, content=content)["commit"][
        "sha"
    ]


@pytest.mark.parametrize("empty", [False, True])
async def test_a_private_repository_gets_one_pull_request_which_is_merged(gitea, on_gitea, empty):
    project = on_gitea(empty=empty)
    await project.finish("a", {"a.txt": "a"})
    first, retried = await project.open(), await project.open()
    head = await project.finish("b", {"b.txt": "b"})
    updated = await project.open(title="Better")

    merged = await project.merge(head, "main", forge_number=first.number)

    [pull] = ask(gitea, project, "pulls?state=all")
    assert first == retried
    assert (pull["html_url"], pull["title"], pull["merged"]) == (updated.url, "Better", True)
    assert merged.commit == ask(gitea, project, "branches/main")["commit"]["id"]
    assert {"a.txt", "b.txt"} <= project.paths("main")
    assert await project.merge(head, "main", forge_number=first.number) == merged


async def test_a_correction_replaces_the_infra_commit_in_the_same_pull_request(gitea, on_gitea):
    project = on_gitea()
    first = await project.open("crewdock/infra/s", {"Dockerfile": "FORM a:1"})

    second = await project.open("crewdock/infra/s", {"Dockerfile": "FROM a:1"})
    await project.merge(second.commit, "main", forge_number=second.number)

    assert first.number == second.number
    assert first.commit not in project.git("rev-list", "main")


async def test_somebody_elses_commit_is_neither_merged_nor_overwritten(gitea, on_gitea):
    project = on_gitea()
    opened = await project.open(SESSION, {"Dockerfile": "FROM a:1"})
    theirs = push_to(gitea, project, SESSION)

    with pytest.raises(EffectFailed, match=r"was approved|409"):
        await project.merge(opened.commit, "main", forge_number=opened.number)
    with pytest.raises(EffectFailed, match="push failed"):
        await project.open(SESSION, {"Dockerfile": "FROM a:2"})

    assert not ask(gitea, project, f"pulls/{opened.number}")["merged"]
    assert ask(gitea, project, f"branches/{SESSION}")["commit"]["id"] == theirs


async def test_a_wrong_token_is_named(on_gitea, monkeypatch):
    project = on_gitea()
    opened = await project.open("infra", {"Dockerfile": "FROM a:1"})
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", "not-the-token-of-anybody")

    with pytest.raises(EffectFailed, match="Check CREWDOCK_FORGE_TOKEN"):
        await project.merge(opened.commit, "main", forge_number=opened.number)


async def test_lfs_content_comes_from_the_forge_whatever_the_commit_says(gitea, on_gitea, source):
    require_program("git-lfs")
    project = on_gitea(empty=True)
    url = project.site.repository.replace("://", f"://crew:{gitea.token}@")
    add_lfs_file(source, "logo.png", PICTURE)
    git(source, "remote", "add", "origin", url)
    git(source, "lfs", "push", "origin", "main")
    commit_files(source, {".lfsconfig": f"[lfs]\nurl = {gitea.url}/nowhere\n"})
    git(source, "push", "--no-verify", "origin", "main")

    session, checkout = await checked_out(project)

    assert session.base.repository.left_out == []
    assert (checkout / "logo.png").read_bytes() == PICTURE
