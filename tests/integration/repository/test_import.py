import asyncio
import base64
import os
import shutil

import pytest

from crewdock_broker import handlers
from crewdock_contracts import queries, subjects
from crewdock_contracts.errors import Refusal
from tests.integration.repository.project import SESSION, Project
from tests.support.git import commit_files, git, new_repository, write


@pytest.mark.parametrize("form", ["{}", "{}/", "file://{}", "{}/.git"])
async def test_a_repository_is_imported_from_a_path_or_a_file_url(tmp_path, source, form):
    repository = await Project(tmp_path, repository=form.format(source)).ensure()

    assert (repository.default_branch, repository.left_out) == ("main", [])
    assert repository.head == git(source, "rev-parse", "HEAD")
    assert repository.head in git(tmp_path, "ls-remote", repository.location)


async def test_twenty_requests_at_once_make_one_empty_repository(tmp_path):
    project = Project(tmp_path)

    answers = await asyncio.gather(*(project.ensure() for _ in range(20)))

    assert {answer.head for answer in answers} == {project.head("main")}
    assert project.paths("main") == set()


async def test_an_empty_source_keeps_its_branch_name(tmp_path):
    source = new_repository(tmp_path / "empty", {}, "--initial-branch=trunk")

    assert (await Project(tmp_path, repository=str(source)).ensure()).default_branch == "trunk"


async def test_a_detached_head_is_imported_as_it_stands(tmp_path, source):
    git(source, "checkout", "--detach")
    head = commit_files(source, {"new.txt": "new"})
    project = Project(tmp_path, repository=str(source))

    first, second = await project.ensure(), await project.ensure()

    assert (first.default_branch, first.head) == ("crewdock/detached-head", head)
    assert second == first


async def test_a_shallow_clone_can_be_worked_on_and_says_what_it_lacks(tmp_path, source):
    commit_files(source, {"second.txt": "2"})
    git(tmp_path, "clone", "--depth=1", f"file://{source}", "shallow")
    project = Project(tmp_path, repository=str(tmp_path / "shallow"))

    [sentence] = (await project.ensure()).left_out

    assert "shallow" in sentence
    assert "new.txt" in project.paths(await project.finish("a", {"new.txt": "new"}))


async def test_a_sha256_repository_can_be_worked_on(tmp_path):
    source = new_repository(tmp_path / "long", {"a.txt": "a"}, "--object-format=sha256")
    project = Project(tmp_path, repository=str(source))

    assert project.paths(await project.finish("a", {"b.txt": "b"})) == {"a.txt", "b.txt"}


async def test_uncommitted_work_is_named_as_left_out(tmp_path, source):
    write(source, {".env": "private"})
    project = Project(tmp_path, repository=str(source))

    [said] = (await project.ensure()).left_out

    assert "Uncommitted" in said
    assert ".env" not in project.paths(await project.finish("a", {"new.txt": "new"}))


async def test_importing_runs_no_filter_of_the_source(tmp_path, source):
    commit_files(source, {".gitattributes": "* filter=mark\n"})
    git(source, "config", "filter.mark.clean", f"touch {tmp_path}/ran; cat")
    git(source, "config", "filter.mark.required", "true")
    os.utime(source / "app.py", (1, 1))

    repository = await Project(tmp_path, repository=str(source)).ensure()

    assert repository.left_out == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("named", "why"),
    [
        ("--upload-pack=true", "absolute path"),
        ("ext::true", "absolute path"),
        ("ssh://-oProxyCommand=true/x", "absolute path"),
        ("relative/path", "absolute path"),
        ("http://[broken", "not a valid URL"),
        ("{root}/a\nb", "not a valid URL"),
        ("{root}/nowhere", "no folder"),
        ("{root}/plain", "git init"),
        ("{root}/source/tests", "inside the git repository"),
        ("{root}/data/broker/projects/other/private/repository.git", "Crewdock's own"),
        ("{root}/link", "Crewdock's own"),
        ("{root}/source/.crewdock/other/workspace/task", "Crewdock's own"),
    ],
)
async def test_a_bad_source_is_refused_with_the_reason(tmp_path, source, named, why):
    (tmp_path / "plain").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "data")
    project = Project(tmp_path, repository=named.format(root=tmp_path))

    with pytest.raises(Refusal, match=why):
        await project.ensure()
    assert not project.bare.exists()


async def test_a_failed_import_leaves_nothing_and_can_be_repeated(tmp_path, source):
    (source / ".git" / "objects").rename(tmp_path / "objects")
    project = Project(tmp_path, repository=str(source))
    with pytest.raises(Refusal, match="Could not import"):
        await project.ensure()

    (tmp_path / "objects").rename(source / ".git" / "objects")

    assert (await project.ensure()).head == git(source, "rev-parse", "HEAD")


async def test_the_default_branch_follows_its_source(project, source):
    head = commit_files(source, {"later.txt": "later"})

    assert (await project.ensure()).head == head


async def test_a_source_that_has_diverged_or_gone_costs_only_a_sentence(project, source):
    ours = await project.finish("a", {"ours.txt": "ours"})
    await project.merge(ours, "main")
    assert (await project.ensure()).left_out == []

    commit_files(source, {"theirs.txt": "theirs"})
    diverged = await project.ensure()
    shutil.rmtree(source)
    gone = await project.ensure()

    assert diverged.head == gone.head == ours
    assert "different commits" in diverged.left_out[0]
    assert "could not be brought up to date" in gone.left_out[0]


async def test_a_look_waits_for_the_import_under_way(tmp_path, source):
    project = Project(tmp_path, repository=str(source))
    with pytest.raises(Refusal, match="no repository"):
        await project.read("app.py")

    _, text = await asyncio.gather(project.ensure(), project.read("app.py"))

    assert text == "one\ntwo\nthree\n"


async def test_committed_files_are_read_listed_and_searched(tmp_path, source):
    (source / "AGENTS.md").symlink_to("app.py")
    (source / "outside").symlink_to(tmp_path / "private.txt")
    commit_files(source, {"tests/node_modules/skipped.js": "two"})
    project = Project(tmp_path, repository=str(source))
    await project.ensure()

    listed = await handlers.look_committed(project.folders, queries.ListFiles(path="tests/"))
    found = await handlers.look_committed(project.folders, queries.SearchFiles(pattern="^tw?o"))

    assert (listed.text, found.text) == ("tests/test_app.py", "app.py:2:two")
    assert await project.read("./AGENTS.md") == "one\ntwo\nthree\n"
    for path, code in {"no": "not_found", "outside": "forbidden", "tests": "invalid"}.items():
        with pytest.raises(Refusal) as refused:
            await project.read(path)
        assert refused.value.code == code


async def test_a_fetch_is_served_branches_and_no_bookkeeping(project):
    head = await project.finish("a", {"new.txt": "new"})
    want = f"0032want {head}\n00000009done\n".encode()

    refs = await project.ask(subjects.UPLOAD_PACK, advertise=True)
    pack = await project.ask(
        subjects.UPLOAD_PACK, advertise=False, body_base64=base64.b64encode(want).decode()
    )

    assert f"{head} refs/heads/{SESSION}".encode() in base64.b64decode(refs.body_base64)
    assert b"refs/crewdock" not in base64.b64decode(refs.body_base64)
    assert base64.b64decode(pack.body_base64).startswith(b"0008NAK\nPACK")


async def test_a_draft_comes_from_the_committed_manifests(project, source):
    commit_files(source, {"requirements.txt": "flask\n"})
    await project.ensure()

    draft = await project.ask(subjects.DRAFT)

    assert draft.sources == ["requirements.txt"]
    assert draft.architecture.modules[0].test_command.startswith("python -m pytest")
