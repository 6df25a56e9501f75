"""A checkout is the whole repository: history, tags, submodules and LFS files."""

import hashlib

import pytest

from tests.integration.repository.project import Project
from tests.support.git import commit_files, git, new_repository, write
from tests.support.github.accounts import TOKEN
from tests.support.github.server import REPOSITORY, GitHub

PICTURE = bytes(range(256)) * 40


def add_submodule(folder, path, url, commit):
    git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.path", path)
    git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.url", url)
    git(folder, "add", ".gitmodules")
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    (folder / path).mkdir(parents=True, exist_ok=True)
    git(folder, "commit", "-m", f"Add {path}")


def add_lfs_file(folder, path, content, stored=None):
    oid = hashlib.sha256(content).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    commit_files(folder, {".gitattributes": "*.png filter=lfs -text\n", path: pointer})
    write(folder, {f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": stored or content})


async def checked_out(project):
    session = await project.session()
    await session.prepare("a")
    return session, project.folders.checkout("a")


@pytest.fixture
def library(tmp_path):
    folder = new_repository(tmp_path / "library", {"library.py": "1"})
    git(folder, "tag", "v2.0")
    return folder


@pytest.fixture
def server(tmp_path, monkeypatch):
    with GitHub(tmp_path / "server") as server:
        monkeypatch.setenv("CREWDOCK_FORGE_URL", server.url)
        monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", TOKEN)
        yield server


def served(tmp_path, server, source, **options):
    git(tmp_path, "clone", "--bare", source, server.shop.bare)
    return Project(tmp_path, repository=f"{server.url}/{REPOSITORY}.git", **options)


async def test_a_checkout_has_its_history_and_tags_and_nobody_elses_work(project, source):
    git(source, "tag", "-a", "v1.0", "-m", "One")
    commit_files(source, {"second.txt": "2"})
    git(source, "switch", "-c", "other")
    elsewhere = commit_files(source, {"other.txt": "other"})
    git(source, "tag", "v9")
    other = await project.session("other", "another-session")
    theirs = (await other.finish("b", {"b.txt": "b"})).commit

    _, checkout = await checked_out(project)

    assert git(checkout, "describe", "--tags", "--dirty") == git(source, "describe", "main")
    assert git(checkout, "log", "--format=%s").split() == ["Change", "First"]
    assert git(checkout, "tag") == "v1.0"
    objects = git(checkout, "cat-file", "--batch-all-objects", "--batch-check")
    assert not any(oid in objects for oid in (elsewhere, theirs, project.head(f"{theirs}:b.txt")))
    assert git(checkout, "fsck", "--strict") == ""


async def test_submodules_are_there_with_their_own_and_are_left_as_they_are(
    project, source, library, tmp_path
):
    inner = new_repository(tmp_path / "inner", {"inner.py": "1"})
    add_submodule(library, "inner", "../inner", git(inner, "rev-parse", "HEAD"))
    add_submodule(source, "vendor/library", str(library), git(library, "rev-parse", "HEAD"))

    session, checkout = await checked_out(project)
    done = await session.commit("a", {"app.py": "changed"})

    assert session.base.repository.left_out == done.left_out == []
    assert (checkout / "vendor/library/inner/inner.py").read_text() == "1"
    assert git(checkout / "vendor/library", "describe", "--tags").startswith("v2.0-1-")
    git(checkout, "submodule", "update", "--init", "--recursive")
    assert git(checkout, "status", "--porcelain") == "M app.py"
    assert project.git("diff", "--name-only", "main", done.commit) == "app.py"


async def test_the_users_own_copy_of_a_submodule_is_used_before_its_url(project, source, library):
    git(source, "clone", library, "library")
    unpushed = commit_files(source / "library", {"library.py": "2"})
    add_submodule(source, "library", str(library), unpushed)

    _, checkout = await checked_out(project)

    assert (checkout / "library/library.py").read_text() == "2"


async def test_a_remote_repository_gets_its_neighbour_and_no_local_path(
    tmp_path, server, source, library
):
    private = new_repository(tmp_path / "private", {"private.txt": "private"})
    git(tmp_path, "clone", "--bare", library, server.root / "crew/library.git")
    add_submodule(source, "library", "../library.git", git(library, "rev-parse", "HEAD"))
    for name, url in {"path": private, "url": f"file://{private}"}.items():
        add_submodule(source, name, url, git(private, "rev-parse", "HEAD"))

    session, checkout = await checked_out(served(tmp_path, server, source))

    assert (checkout / "library/library.py").exists()
    assert not list(checkout.rglob("private.txt"))
    assert ["It is a local path" in said for said in session.base.repository.left_out] == [True] * 2


async def test_another_origin_is_asked_only_once_a_maintainer_allows_it(
    tmp_path, server, source, library
):
    add_submodule(
        source, "library", f"{server.url}/{REPOSITORY}.git", git(library, "rev-parse", "@")
    )
    git(tmp_path, "clone", "--bare", library, server.shop.bare)

    [said] = (await Project(tmp_path, repository=str(source)).base()).repository.left_out
    assert f"It comes from {server.url}, which is not the project's origin" in said
    assert server.authorizations == []

    allowing = Project(tmp_path, repository=str(source), submodule_origins=[f"{server.url}/"])
    _, checkout = await checked_out(allowing)
    assert (checkout / "library/library.py").exists()


@pytest.mark.parametrize("url", ["", "--upload-pack=true", "ext::true", "../nowhere", "../library"])
async def test_a_submodule_that_cannot_be_had_costs_a_sentence(project, source, library, url):
    write(source, {".gitmodules": f'[submodule "x"]\npath = x\nurl = {url}\n'})
    add_submodule(source, "y", "../library", git(library, "rev-parse", "HEAD"))
    git(source, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},x")
    git(source, "commit", "-m", "Add x")

    session, checkout = await checked_out(project)

    assert session.base.repository.left_out[-1].startswith("The submodule x was left out")
    assert (checkout / "y/library.py").exists()
    assert "x" in project.paths((await session.commit("a", {"a.txt": "a"})).commit)


async def test_an_lfs_file_has_its_content_and_stays_a_pointer_in_commits(project, source):
    add_lfs_file(source, "logo.png", PICTURE)
    add_lfs_file(source, "damaged.png", b"right", stored=b"wrong")

    session, checkout = await checked_out(project)
    assert git(checkout, "status", "--porcelain") == ""
    done = await session.commit("a", {"app.py": "changed"})

    assert (checkout / "logo.png").read_bytes() == PICTURE
    assert (checkout / "damaged.png").read_text().startswith("version")
    assert "content of damaged.png was left out" in session.base.repository.left_out[0]
    assert project.git("diff", "--name-only", "main", done.commit) == "app.py"
    edited = await session.commit("a", {"logo.png": PICTURE[::-1]})
    assert "logo.png" in project.git("diff", "--name-only", "main", edited.commit)
