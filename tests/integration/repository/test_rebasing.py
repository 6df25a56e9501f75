"""Retrying a task on the newest base."""

import pytest

from crewdock_contracts.errors import Refusal
from tests.integration.repository.project import SESSION
from tests.support.git import commit_files, git, write


def subjects_of(project, commit):
    return project.git("log", "--topo-order", "--format=%s", commit).splitlines()


async def test_a_tasks_work_moves_onto_a_rewritten_base_without_the_old_one(project, source):
    commit_files(source, {"leak.txt": "oops"}, "Leak")
    session = await project.session()
    await session.prepare("a")
    await session.commit("a", {"committed.txt": "1"})
    write(project.folders.checkout("a"), {"unsaved.txt": "1"})
    git(source, "reset", "--hard", "HEAD~1")
    newest = commit_files(source, {"mended.txt": "1"}, "Mended")

    moved = await session.move_base("a")
    assert await session.move_base("a") == moved
    head = (await session.finish("a", {})).commit

    assert (moved.base, moved.head) == (newest, newest)
    assert subjects_of(project, head) == ["Do a", "Mended", "First"]
    assert project.git("diff", "--name-only", newest, head).split() == [
        "committed.txt",
        "unsaved.txt",
    ]


async def test_a_conflict_with_the_newest_base_is_left_for_the_agent(project, source):
    session = await project.session()
    await session.prepare("a")
    write(project.folders.checkout("a"), {"app.py": "ours\n"})
    commit_files(source, {"app.py": "theirs\n"})

    assert (await session.move_base("a")).conflicts == ["app.py"]
    assert (await session.commit("a")).conflicts == ["app.py"]
    assert (await session.commit("a", {"app.py": "both\n"})).conflicts == []


async def test_finished_work_meets_the_newest_base_only_with_the_task(project, source):
    session = await project.session()
    finished = (await session.finish("a", {"a.txt": "a"})).commit
    await session.prepare("b")
    newest = commit_files(source, {"newer.txt": "1"})

    moved = await session.move_base("b", alone=False)
    assert moved.head == project.head(SESSION) == finished
    head = (await session.finish("b", {"b.txt": "b"})).commit

    assert project.git("diff", "--name-only", newest, head).split() == ["a.txt", "b.txt"]
    git(source, "commit", "--amend", "-m", "Rewritten")
    with pytest.raises(Refusal, match="has been rewritten"):
        await session.move_base("b", alone=False)


async def test_uncommitted_changes_stay_part_of_the_base(project, source):
    write(source, {"app.py": "edited"})
    session = await project.session(with_changes=True)
    await session.prepare("a")
    assert (await session.move_base("a")).base == session.base.commit
    git(source, "commit", "--allow-empty", "-m", "Newer")

    moved = await session.move_base("a")

    assert subjects_of(project, moved.base) == ["Uncommitted changes", "Newer", "First"]
    assert (project.folders.checkout("a") / "app.py").read_text() == "edited"
