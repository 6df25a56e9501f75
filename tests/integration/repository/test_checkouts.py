import os
import shutil
import threading
from contextlib import suppress

import pytest

from crewdock_broker import handlers
from crewdock_broker.shell import EffectFailed
from crewdock_contracts import subjects
from tests.integration.repository.project import Project, branch_of
from tests.support.git import commit_files, git, write


async def test_a_checkout_has_a_git_of_its_own_and_belongs_to_the_sandbox(project):
    prepared = await project.prepare("a")
    checkout = project.folders.checkout("a")
    owners = {(path.lstat().st_uid, path.lstat().st_gid) for path in checkout.rglob("*")}
    assert git(checkout, "status", "--porcelain") == ""

    write(checkout, {"app.py": "changed\n"})

    assert prepared.base == project.head("main")
    assert "+changed" in git(checkout, "diff")
    assert git(checkout, "remote") == ""
    assert not any(str(project.bare).encode() in p.read_bytes() for p in files_in(checkout))
    assert owners == {(project.folders.uid, project.folders.gid)}


async def test_preparing_again_keeps_the_work(project):
    first = await project.prepare("a")
    write(project.folders.checkout("a"), {"draft.txt": "unsaved"})
    await project.finish("b", {"b.txt": "b"})

    assert await project.prepare("a") == first
    assert (project.folders.checkout("a") / "draft.txt").read_text() == "unsaved"


async def test_a_discarded_checkout_comes_back_with_what_was_committed(project):
    await project.prepare("a")
    await project.commit("a", {"kept.txt": "kept"})

    for _ in range(2):
        await project.ask(subjects.DISCARD, checkout="a")
    assert not project.folders.checkout("a").exists()

    await project.prepare("a")
    assert (project.folders.checkout("a") / "kept.txt").read_text() == "kept"


async def test_a_commit_leaves_out_litter_and_ignored_files_unless_tracked(project, source):
    commit_files(source, {"build/kept.txt": "1", "node_modules/kept.js": "1"})
    await project.ensure()
    await project.prepare("a")
    litter = ["__pycache__/a.pyc", "x/.pytest_cache/v", "node_modules/new.js", ".venv/bin/python"]
    ignored = ["x.egg-info/PKG-INFO", "run.log", "build/new.txt", "sub/out/a.txt", "sub/a.tmp"]
    files = dict.fromkeys([*litter, *ignored, "sub/keep.tmp", "build/kept.txt"], "2")

    done = await project.commit("a", {**files, "sub/.gitignore": "out/\n*.tmp\n!keep.tmp\n"})

    changed = project.git("diff", "--name-only", "main", done.commit).splitlines()
    assert changed == ["build/kept.txt", "sub/.gitignore", "sub/keep.tmp"]


async def test_odd_names_modes_and_bytes_survive_a_commit_and_a_checkout(project):
    await project.prepare("a")
    checkout = project.folders.checkout("a")
    files = {"a b/ü\n*.txt": b"x\r\n$Id$\n", ":(top)": b"\0\xff", "-rf": b"", "run": b"#!/bin/sh"}
    write(checkout, {**files, ".gitattributes": "* text=auto eol=lf ident\n", "app.py": None})
    write(checkout, {"app.py/now-a-folder": "1"})
    shutil.rmtree(checkout / "tests")
    (checkout / "tests").symlink_to("a b")
    (checkout / "run").chmod(0o755)
    os.mkfifo(checkout / "pipe")
    await project.prepare("b")
    await project.finish("a", {})

    await project.catch_up("b")

    other = project.folders.checkout("b")
    assert {name: (other / name).read_bytes() for name in files} == files
    assert str((other / "tests").readlink()) == "a b"
    assert (other / "run").stat().st_mode & 0o100
    assert (other / "app.py" / "now-a-folder").exists()
    assert not (other / "pipe").exists()
    assert git(other, "status", "--porcelain") == ""


async def test_a_commit_with_nothing_changed_is_the_same_commit(project):
    base = (await project.prepare("a")).base
    nothing = await project.commit("a")
    first, again = await project.commit("a", {"a.txt": "a"}), await project.commit("a")
    undone = await project.commit("a", {"a.txt": None})

    assert nothing.commit == base
    assert again.commit == first.commit != base
    assert undone.commit == base


async def test_a_huge_file_is_refused_by_name(project):
    await project.prepare("a")
    with (project.folders.checkout("a") / "huge.bin").open("wb") as file:
        file.truncate(2**36)

    with pytest.raises(EffectFailed, match=r"huge\.bin is larger than 100 MiB"):
        await project.commit("a")


async def test_no_hook_config_or_filter_in_a_checkout_is_run(project, tmp_path):
    await project.prepare("a")
    checkout, mark = project.folders.checkout("a"), f"touch {tmp_path}/ran"
    config = f'[core]\nfsmonitor = {mark}\n[filter "x"]\nclean = {mark}\nsmudge = {mark}\n'
    git(checkout, "init", "nested")
    for folder in (checkout, checkout / "nested"):
        write(folder, {".git/config": config, ".git/hooks/post-commit": f"#!/bin/sh\n{mark}"})
        write(folder, {".gitattributes": "* filter=x merge=x diff=x\n", "file.txt": "text"})
        (folder / ".git/hooks/post-commit").chmod(0o755)
    await project.finish("b", {"b.txt": "b"})

    head = await project.finish("a", {})

    assert not (tmp_path / "ran").exists()
    assert "nested/file.txt" in project.paths(head)
    assert not any(".git/" in path for path in project.paths(head))


async def test_a_checkout_replaced_by_a_link_is_neither_read_nor_written(project, tmp_path):
    write(tmp_path, {"outside/private.txt": "private"})
    await project.prepare("a")
    shutil.rmtree(project.folders.checkout("a"))
    project.folders.checkout("a").symlink_to(tmp_path / "outside")

    with pytest.raises(EffectFailed, match="no longer a folder"):
        await project.commit("a")
    await project.prepare("a")

    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["private.txt"]
    assert (project.folders.checkout("a") / "app.py").exists()


async def test_a_merge_writes_through_no_link(project, tmp_path):
    write(tmp_path, {"outside/private.txt": "private"})
    await project.prepare("a")
    checkout = project.folders.checkout("a")
    shutil.rmtree(checkout / ".git")
    for name in (".git", "node_modules"):
        (checkout / name).symlink_to(tmp_path / "outside")
    await project.open("other", {"node_modules/private.txt": "overwritten"})

    await project.merge(project.head("other"), branch_of("a"), checkout="a")

    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == ["private"]
    assert (checkout / "node_modules" / "private.txt").read_text() == "overwritten"


async def test_a_folder_swapped_for_a_link_during_commits_leaks_nothing(project, tmp_path):
    write(tmp_path, {"outside/file.txt": "private"})
    await project.prepare("a")
    checkout, stop = project.folders.checkout("a"), threading.Event()
    write(checkout, {"real/file.txt": "public"})
    (checkout / "link").symlink_to(tmp_path / "outside")

    def swap():
        while not stop.wait(0.0002):
            for name in ("real", "link"):
                (checkout / name).rename(checkout / "swapped")
                stop.wait(0.0002)
                (checkout / "swapped").rename(checkout / name)

    swapping = threading.Thread(target=swap)
    swapping.start()
    try:
        for _ in range(25):
            with suppress(EffectFailed):
                await project.commit("a")
    finally:
        stop.set()
        swapping.join()

    await project.commit("a")
    private = git(tmp_path, "hash-object", "outside/file.txt")
    assert private not in project.git("cat-file", "--batch-all-objects", "--batch-check")


async def test_lock_files_that_a_crash_left_stop_nothing(project):
    await project.prepare("a")
    write(project.bare, {f"refs/heads/{branch_of('a')}.lock": "", "packed-refs.lock": ""})
    write(project.folders.private, {"scratch-old/index.lock": ""})

    committed = await project.commit("a", {"a.txt": "a"})
    assert git(project.bare, "show", f"{committed.commit}:a.txt") == "a"
    assert not list(project.folders.private.glob("scratch-*"))


async def test_the_project_checkout_imports_the_repository_that_it_needs(tmp_path, source):
    project = Project(tmp_path, repository=str(source))

    await handlers.ensure_project_checkout(project.folders)

    assert (project.folders.checkout("project") / "app.py").exists()


async def test_the_project_checkout_is_empty_until_there_is_a_repository(tmp_path):
    project = Project(tmp_path)
    await handlers.ensure_project_checkout(project.folders)
    checkout = project.folders.checkout("project")
    assert list(checkout.iterdir()) == []
    write(checkout, {"notes.txt": "mine"})

    await project.ensure()
    await handlers.ensure_project_checkout(project.folders)

    assert git(checkout, "status", "--porcelain") == "?? notes.txt"


async def test_the_project_checkout_follows_unless_work_would_be_lost(project, source):
    checkout = project.folders.checkout("project")

    async def move_on(files):
        commit_files(source, files)
        await project.ensure()
        await handlers.ensure_project_checkout(project.folders)

    await move_on({})
    write(checkout, {"app.py": "mine"})
    await move_on({"tests/test_app.py": None, "new.txt": "new"})
    assert (checkout / "new.txt").exists()
    assert not (checkout / "tests").exists()

    await move_on({"app.py": "theirs"})
    assert (checkout / "app.py").read_text() == "mine"


async def test_a_current_project_checkout_needs_no_git(project, monkeypatch):
    await handlers.ensure_project_checkout(project.folders)
    monkeypatch.setenv("PATH", "")

    await handlers.ensure_project_checkout(project.folders)

    assert (project.folders.checkout("project") / "app.py").exists()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]
