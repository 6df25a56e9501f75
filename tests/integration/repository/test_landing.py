"""How a result reaches the user, and what Crewdock makes of what they do with it."""

import pytest

from tests.integration.repository.project import SESSION, Project
from tests.support.git import commit_files, git


@pytest.fixture(params=["container", "mounted"])
def either(request, tmp_path, source):
    named = "repository" if request.param == "container" else "path"
    return Project(tmp_path, request.param, **{named: str(source)})


@pytest.fixture
def mounted(tmp_path, source):
    return Project(tmp_path, "mounted", path=str(source))


def fetch(project, source):
    git(source, "fetch", project.bare, f"{SESSION}:{SESSION}")


async def test_a_follow_up_builds_on_what_the_user_added_to_the_branch(either, source):
    git(source, "switch", "-c", "feature")
    commit_files(source, {"feature.txt": "1"}, "Feature")
    session = await either.session("HEAD")
    await session.finish("a", {"a.txt": "a"})
    fetch(either, source)
    git(source, "switch", SESSION)
    commit_files(source, {"mine.txt": "mine"}, "Mine")
    git(source, "switch", "feature")

    await session.finish("b", {"b.txt": "b"})
    fetch(either, source)

    log = git(source, "log", "--format=%s", SESSION).splitlines()
    assert log == ["Do b", "Mine", "Do a", "Feature", "First"]
    assert git(source, "status", "--porcelain", "-b") == "## feature"


async def test_a_branch_that_the_user_has_checked_out_holds_up_no_follow_up(mounted, source):
    session = await mounted.session()
    first = await session.finish("a", {"a.txt": "a"})
    git(source, "switch", SESSION)

    second = await session.finish("b", {"b.txt": "b"})
    opened = await session.open()

    assert (first.landed_in, second.landed_in) == ("repository", "crewdock")
    assert git(source, "rev-parse", "HEAD") == first.commit
    git(source, *opened.where.rpartition(": git ")[2].split())
    assert git(source, "rev-parse", "HEAD") == second.commit
    assert (await session.open()).where is None


async def test_a_branch_that_the_user_made_meanwhile_is_never_moved(mounted, source):
    session = await mounted.session(branch="fix")
    git(source, "branch", "fix")

    for task in "ab":
        merged = await session.finish(task, {task: task})

    assert "has a branch fix of its own" in merged.where
    assert git(source, "rev-parse", "fix") == session.base.commit
    assert git(source, "rev-parse", "crewdock/fix") == merged.commit


async def test_no_change_leaves_no_branch_in_the_users_repository(mounted, source):
    await (await mounted.session()).finish("a", {})

    assert git(source, "branch") == "* main"


@pytest.mark.parametrize(
    ("commands", "merged"),
    [
        ([], None),
        ([f"cherry-pick {SESSION}~1"], None),
        ([f"merge {SESSION}"], "commit"),
        ([f"merge --squash {SESSION}", "commit -m Squashed"], "content"),
        ([f"cherry-pick main..{SESSION}", "rm a.txt", "commit -m Later"], "content"),
    ],
)
async def test_a_merge_by_hand_is_noticed(project, source, commands, merged):
    session = await project.session()
    for task in "ab":
        await session.finish(task, {f"{task}.txt": task})
    fetch(project, source)
    assert not (await session.landing()).behind
    commit_files(source, {"meanwhile.txt": "m"})

    for command in commands:
        git(source, *command.split())

    landing = await session.landing()
    assert (landing.merged, landing.behind) == (merged, True)
    assert landing.target_commit == git(source, "rev-parse", "main")


async def test_a_merge_into_the_copy_says_so_is_kept_and_is_no_later_base(project, source):
    session = await project.session()
    head = (await session.finish("a", {"a.txt": "a"})).commit

    merged = await project.merge(head, "main")
    newer = commit_files(source, {"newer.txt": "1"})
    later = await project.session(branch="later")
    await project.merge((await later.finish("b", {"b.txt": "b"})).commit, "main")

    assert merged.landed_in == "crewdock"
    assert "Your repository was not changed" in merged.where
    assert (await session.landing()).merged is None
    assert later.base.commit == newer
    assert f"give {head[:12]} as the base" in later.base.repository.left_out[0]
    assert (await project.base(head[:12])).commit == head
    assert {"a.txt", "b.txt", "newer.txt"} <= project.paths("main")

    git(source, "pull", project.bare, "main")
    assert (await project.base()).repository.left_out == []


async def test_a_rewritten_branch_gets_none_of_its_old_history_back(project, source):
    commit_files(source, {"leak.txt": "oops"})
    head = (await (await project.session()).finish("a", {"a.txt": "a"})).commit
    await project.merge(head, "main")
    git(source, "reset", "--hard", "HEAD~1")

    later = await project.session(branch="later")
    await project.merge((await later.finish("b", {"b.txt": "b"})).commit, "main")

    assert "leak.txt" not in project.paths("main")
    assert project.head(f"crewdock/kept/{head[:12]}") == head
