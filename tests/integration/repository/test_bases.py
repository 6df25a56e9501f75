"""Where a session starts."""

import asyncio
import shutil

import pytest

from crewdock_broker import handlers
from crewdock_contracts import queries, subjects
from crewdock_contracts.effects import Identity
from crewdock_contracts.errors import Refusal
from tests.integration.repository.project import Project
from tests.support.git import commit_files, git, new_repository, write


async def start(project, base=None):
    found = await project.base(base)
    return found.commit, found.target


async def test_head_is_whatever_is_checked_out_at_that_moment(project, source):
    first = git(source, "rev-parse", "HEAD")
    newer = commit_files(source, {"newer.txt": "1"})
    assert await start(project, "HEAD") == (newer, "main")

    git(source, "switch", "-c", "feature")
    feature = commit_files(source, {"feature.txt": "1"})
    assert await start(project, "HEAD") == (feature, "feature")
    assert await start(project) == (newer, "main")

    git(source, "switch", "--detach", first)
    assert await start(project, "HEAD") == (first, "main")
    on_no_branch = commit_files(source, {"detached.txt": "1"})
    assert await start(project, "HEAD") == (on_no_branch, None)

    git(source, "switch", "-C", "main", first)
    assert await start(project, "HEAD") == (first, "main")
    rewritten = commit_files(source, {"rewritten.txt": "1"})
    assert await start(project) == (rewritten, "main")
    assert project.head("main") == rewritten

    project.git("gc", "--prune=now")
    assert "newer.txt" in project.paths(newer)
    assert "detached.txt" in project.paths(on_no_branch)


async def test_a_tag_or_a_commit_can_be_the_base(project, source):
    first = git(source, "rev-parse", "HEAD")
    git(source, "tag", "-a", "v1", "-m", "One")
    second = commit_files(source, {"second.txt": "2"})

    for named in ("v1", "refs/tags/v1", first, first[:8], "HEAD~1"):
        assert await start(project, named) == (first, "main")
    git(source, "tag", "-f", "v1")
    assert await start(project, "v1") == (second, "main")


@pytest.mark.parametrize("named", ["nowhere", "--all", "a b", "a\0b", "0" * 40, "main:app.py"])
async def test_a_bad_ref_is_refused_by_name(project, named):
    with pytest.raises(Refusal, match="has no branch, tag or commit"):
        await project.base(named)


async def test_a_stale_copy_never_stands_in_for_the_source(project, source):
    git(source, "branch", "feature")
    await project.base("feature")
    git(source, "branch", "-m", "feature", "feature/two")
    assert (await project.base("feature/two")).target == "feature/two"
    git(source, "branch", "-D", "feature/two")

    with pytest.raises(Refusal, match="has no branch"):
        await project.base("feature/two")
    shutil.rmtree(source)
    with pytest.raises(Refusal, match="no folder"):
        await project.base()


async def test_a_default_branch_that_is_gone_gives_way_to_the_sources(project, source):
    git(source, "branch", "-m", "main", "trunk")

    base = await project.base()

    assert base.target == base.repository.default_branch == "trunk"


@pytest.mark.parametrize(
    ("branch", "why"),
    [
        *((name, "not a valid name") for name in ("", "a..b", "-f", "HEAD", "a b", "a\0")),
        ("x" * 300, "too long"),
        ("mine", "already a branch 'mine' in your repository"),
        ("mine/more", "cannot have 'mine/more' beside it"),
        ("earlier", "in Crewdock's copy"),
        ("crewdock", "Choose another"),
    ],
)
async def test_a_branch_name_that_cannot_be_used_is_refused(project, source, branch, why):
    git(source, "branch", "mine")
    project.git("branch", "earlier")

    with pytest.raises(Refusal, match=why):
        await project.base(branch=branch)


async def test_sessions_at_once_each_get_only_their_own_change(tmp_path, source):
    project = Project(tmp_path, repository=str(source))

    async def run(name):
        session = await project.session("HEAD", name)
        return (await session.finish(name, {name: "new"})).commit

    heads = await asyncio.gather(*map(run, "abcdefg"))

    assert [project.git("diff", "--name-only", "main", head) for head in heads] == list("abcdefg")


@pytest.mark.parametrize("is_named", [True, False])
async def test_a_project_with_no_commit_starts_from_an_empty_one(tmp_path, is_named):
    empty = new_repository(tmp_path / "empty", {})
    project = Project(tmp_path, repository=str(empty) if is_named else None)

    assert await start(project, "HEAD") == (project.head("main"), "main")


async def test_history_that_a_shallow_source_has_gained_arrives(tmp_path, source):
    commit_files(source, {"second.txt": "2"})
    git(tmp_path, "clone", "--depth=1", f"file://{source}", "shallow")
    project = Project(tmp_path, repository=str(tmp_path / "shallow"))
    assert "shallow" in (await project.base()).repository.left_out[0]

    git(tmp_path / "shallow", "fetch", "--unshallow")

    assert (await project.base()).repository.left_out == []


async def test_uncommitted_edits_come_along_and_the_users_repository_is_untouched(project, source):
    write(source, {"staged.txt": "staged", ".env": "private"})
    git(source, "add", "staged.txt")
    write(source, {"app.py": "edited", "tests/test_app.py": None})
    before = {path: path.read_bytes() for path in source.rglob("*") if path.is_file()}

    base = await project.base(with_changes=True)

    assert project.paths(base.commit) == {".gitignore", "app.py", "staged.txt"}
    assert (
        project.git("show", f"{base.commit}:app.py", f"{base.commit}:staged.txt") == "editedstaged"
    )
    assert (project.head(f"{base.commit}^"), base.target) == (project.head("main"), "main")
    assert "left out: .env." in base.repository.left_out[0]
    assert {path: path.read_bytes() for path in source.rglob("*") if path.is_file()} == before


async def test_edits_that_cannot_come_along_are_refused(project, source, tmp_path):
    head = commit_files(source, {".gitattributes": "app.py filter=secret\n"})
    assert (await project.base(with_changes=True)).commit == head
    git(source, "config", "filter.secret.clean", f"touch {tmp_path}/ran; cat")
    write(source, {"app.py": "decrypted"})

    with pytest.raises(Refusal, match=r"app\.py goes through the git filter secret"):
        await project.base(with_changes=True)
    with pytest.raises(Refusal, match="the commit that is checked out"):
        await project.base("HEAD~1", with_changes=True)
    assert not (tmp_path / "ran").exists()


async def test_all_that_a_session_reads_and_writes_is_of_its_base(project, source):
    git(source, "switch", "-c", "feature")
    head = commit_files(source, {"crewdock.yaml": "\ufeffmodules: []", "requirements.txt": "flask"})
    session = await project.session("HEAD")
    commit_files(source, {"later.txt": "later"})
    await project.base("HEAD")

    work = await session.finish("a", {"a.txt": "a"})
    opened, infra = await session.open(), await session.open("infra", {"Dockerfile": "FROM a:1"})
    listed = await handlers.look_committed(project.folders, queries.ListFiles(), head)

    assert (session.base.architecture, (await project.base()).architecture) == ("modules: []", None)
    assert project.head(f"{work.commit}^") == project.head(f"{infra.commit}^") == head
    assert {(pull.base, pull.base_branch) for pull in (opened, infra)} == {(head, "feature")}
    assert "crewdock.yaml" in listed.text
    with pytest.raises(Refusal, match=r"crewdock\.yaml: line 1: modules"):
        await project.ask(subjects.DRAFT, commit=head)


async def test_work_that_ends_where_it_began_is_unchanged(project):
    session = await project.session()

    assert (await session.finish("a", {})).unchanged
    assert not (await session.finish("b", {"b.txt": "b"})).unchanged
    assert (await session.finish("c", {"b.txt": None})).unchanged


async def test_the_user_is_the_author_and_crewdock_the_co_author(project, source, tmp_path):
    assert (await project.base()).identity is None
    write(tmp_path, {"gitconfig": "[user]\nname = Zoë O'Neil\nemail = home@example.com\n"})
    git(source, "config", "user.email", "zoe@example.com")
    session = await project.session()
    await session.prepare("b")
    await session.finish("a", {"a.txt": "a"})

    head = (await session.finish("b", {"b.txt": "b"})).commit

    assert session.base.identity == Identity(name="Zoë O'Neil", email="zoe@example.com")
    assert project.git("log", "-1", "--format=%an <%ae>%n%B", head).splitlines() == [
        "Zoë O'Neil <zoe@example.com>",
        "Do b",
        "",
        "Co-authored-by: Crewdock <crewdock@localhost>",
    ]
