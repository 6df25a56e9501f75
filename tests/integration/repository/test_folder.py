"""`mounted` and `runner` mode, where results arrive in the user's own repository."""

import os
import shlex

import pytest

from crewdock_broker.shell import EffectFailed
from crewdock_contracts.errors import Refusal
from tests.integration.repository.project import SESSION, Project
from tests.support.git import commit_files, git, new_repository, write


@pytest.fixture
def mounted(tmp_path, source):
    return Project(tmp_path, "mounted", path=str(source))


async def test_results_arrive_as_a_branch_and_nothing_else_is_touched(mounted, source, tmp_path):
    write(source, {"staged.txt": "staged", ".env": "private"})
    git(source, "add", "staged.txt")
    write(
        source, {"app.py": "unsaved", ".git/hooks/reference-transaction": f"touch {tmp_path}/ran"}
    )
    (source / ".git/hooks/reference-transaction").chmod(0o755)
    status, index = git(source, "status", "--porcelain", "-b"), (source / ".git/index").read_bytes()

    await mounted.ensure()
    head = await mounted.finish("a", {"a.txt": "a"})
    await mounted.ensure()

    assert (source / ".git/index").read_bytes() == index
    assert git(source, "status", "--porcelain", "-b") == status
    assert git(source, "branch", "--format=%(refname:short)").split() == [SESSION, "main"]
    assert git(source, "rev-parse", SESSION) == head
    assert (source / ".git/info/exclude").read_text().count(".crewdock") == 1
    assert not (mounted.folders.checkout("a") / ".env").exists()
    assert not (tmp_path / "ran").exists()
    git(source, "fsck", "--strict")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can serve another user's folder")
async def test_all_that_is_written_belongs_to_the_folders_owner(tmp_path, source):
    (source / ".git/info/exclude").unlink()
    for path in (source, *source.rglob("*")):
        os.chown(path, 4321, 4321)

    await Project(tmp_path, "mounted", path=str(source)).finish("a", {})
    await Project(tmp_path, "mounted", path=str(source)).open("infra", {"Dockerfile": "FROM a:1"})

    assert git(source, "show", "infra:Dockerfile") == "FROM a:1"
    assert {path.stat().st_uid for path in (source / ".git").rglob("*")} == {4321}


async def test_merging_into_the_checked_out_branch_gives_the_command_to_run(mounted, source):
    head, before = await mounted.finish("a", {"a.txt": "a"}), mounted.head("main")

    with pytest.raises(EffectFailed, match="main is checked out") as refused:
        await mounted.merge(head, "main")
    assert mounted.head("main") == git(source, "rev-parse", "main") == before

    git(source, *shlex.split(str(refused.value).partition(": git ")[2]))
    assert (await mounted.merge(head, "main")).commit == head
    assert (source / "a.txt").exists()


async def test_a_branch_that_is_not_checked_out_is_merged_with_its_new_commits(mounted, source):
    head = await mounted.finish("a", {"a.txt": "a"})
    commit_files(source, {"mine.txt": "mine"})
    git(source, "switch", "-c", "elsewhere")

    merged = await mounted.merge(head, "main")

    assert git(source, "rev-parse", "main") == merged.commit
    assert {"a.txt", "mine.txt"} <= mounted.paths(merged.commit)


async def test_a_branch_in_a_second_working_tree_counts_as_checked_out(mounted, source, tmp_path):
    await mounted.finish("a", {"a.txt": "a"})
    git(source, "worktree", "add", tmp_path / "second", SESSION)

    with pytest.raises(EffectFailed, match=r"checked out in .*second"):
        await mounted.finish("b", {"b.txt": "b"})


async def test_a_correction_replaces_the_infra_branch_but_never_the_users_commit(mounted, source):
    await mounted.open("infra", {"Dockerfile": "1"})
    await mounted.open("infra", {"Dockerfile": "2"})
    git(source, "switch", "infra")
    mine = commit_files(source, {"mine.txt": "mine"})
    git(source, "switch", "main")

    with pytest.raises(EffectFailed, match="would be lost"):
        await mounted.open("infra", {"Dockerfile": "3"})
    assert git(source, "rev-parse", "infra") == mine
    assert git(source, "show", "infra:Dockerfile") == "2"


async def test_a_repository_with_no_commit_yet_receives_a_branch(tmp_path):
    folder = new_repository(tmp_path / "new", {})

    await Project(tmp_path, "mounted", path=str(folder)).finish("a", {"a.txt": "a"})

    assert git(folder, "show", f"{SESSION}:a.txt") == "a"


async def test_a_folder_without_git_is_told_how_to_get_it(tmp_path):
    (tmp_path / "plain").mkdir()

    with pytest.raises(Refusal, match="git init"):
        await Project(tmp_path, "mounted", path=str(tmp_path / "plain")).ensure()
