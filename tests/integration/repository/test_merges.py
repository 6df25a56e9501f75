import asyncio

import pytest

from crewdock_broker.repository.git import Git
from crewdock_broker.shell import EffectFailed
from crewdock_contracts import subjects
from crewdock_contracts.errors import Refusal
from tests.integration.repository.project import SESSION, Project, branch_of
from tests.support.git import commit_files, git, write

INFRA = "crewdock/infra/session"
# Joined here, so that no scanner takes this file for a leak.
KEY = "AKIA" + "Q3EGRZ7XK2M4TW6B"


async def test_parallel_tasks_become_one_commit_each(project):
    await asyncio.gather(*(project.prepare(task) for task in "abc"))
    await asyncio.gather(*(project.commit(task, {f"{task}.txt": task}) for task in "abc"))

    for task in "abc":
        caught_up = await project.catch_up(task)
        assert (await project.merge(caught_up.commit, SESSION)).commit == caught_up.commit

    log = project.git("log", "--format=%s by %an", f"main..{SESSION}").splitlines()
    assert log == ["Do c by dev-app", "Do b by dev-app", "Do a by dev-app"]
    assert (project.folders.checkout("c") / "a.txt").exists()


async def test_a_conflict_stays_as_markers_until_the_agent_resolves_it(project):
    await project.prepare("a")
    ours = await project.commit("a", {"app.py": "one\nours\nthree\n"})
    theirs = await project.finish("b", {"app.py": "one\ntheirs\nthree\n", "b.txt": "b"})
    file = project.folders.checkout("a") / "app.py"

    merged = await project.catch_up("a")
    assert (merged.commit, merged.conflicts) == (ours.commit, ["app.py"])
    assert all(word in file.read_text() for word in ("<<<<<<<", "ours", "theirs"))
    assert (await project.commit("a")).conflicts == ["app.py"]

    file.write_text("one\nboth\nthree\n")
    assert await project.catch_up("a") == merged
    resolved = await project.commit("a")

    assert project.git("show", f"{resolved.commit}:app.py") == "one\nboth\nthree"
    assert project.git("rev-parse", f"{resolved.commit}^@") == theirs
    assert (await project.catch_up("a")).commit == resolved.commit


async def test_a_secret_that_was_taken_out_is_in_no_merged_history(project):
    base = (await project.prepare("a")).base
    leaked = await project.commit("a", {"settings.py": f"key = '{KEY}'\n"})
    [finding] = (await project.gate(leaked.commit, base)).failures
    await project.finish("b", {"b.txt": "b"})
    await project.catch_up("a")

    head = await project.finish("a", {"settings.py": "key = None\n"})

    assert "settings.py:1: AWS Access Key" in finding.output
    assert KEY not in finding.output
    assert KEY not in project.git("log", "--patch", head)
    assert (await project.gate(head, base)).failures == []


async def test_a_commit_that_was_merged_is_never_replaced(project):
    merged = await project.finish("a", {"a.txt": "1"})

    later = await project.commit("a", {"a.txt": "2"})

    assert project.git("rev-parse", f"{later.commit}^@") == merged


async def test_a_merge_overwrites_no_uncommitted_work(project):
    await project.prepare("a")
    write(project.folders.checkout("a"), {"app.py": "unsaved"})
    await project.finish("b", {"app.py": "theirs"})

    with pytest.raises(EffectFailed, match=r"uncommitted work in app\.py"):
        await project.catch_up("a")


async def test_only_the_named_commit_is_merged_and_only_once(project, source):
    approved = await project.finish("a", {"a.txt": "a"})
    await project.finish("b", {"b.txt": "b"})
    commit_files(source, {"meanwhile.txt": "m"})
    await project.ensure()

    first, again = await project.merge(approved, "main"), await project.merge(approved, "main")

    assert first == again
    assert {"a.txt", "meanwhile.txt"} <= project.paths("main")
    assert "b.txt" not in project.paths("main")


async def test_a_conflict_without_a_checkout_changes_nothing(project, source):
    ours = await project.finish("a", {"app.py": "ours"})
    theirs = commit_files(source, {"app.py": "theirs"})
    await project.ensure()

    merged = await project.merge(ours, "main")

    assert (merged.commit, merged.conflicts, project.head("main")) == (theirs, ["app.py"], theirs)


@pytest.mark.parametrize(
    ("commit", "into"), [("--all", "main"), ("0" * 40, "main"), ("main", "--all"), ("main", "no")]
)
async def test_an_unknown_commit_or_branch_is_named(project, commit, into):
    with pytest.raises(EffectFailed, match=r"has no|not a valid name"):
        await project.merge(commit, into)


async def test_a_pull_request_is_refused_for_a_commit_that_is_no_longer_the_head(project):
    old = await project.finish("a", {"a.txt": "a"})
    opened = await project.open(commit=old)
    await project.finish("b", {"b.txt": "b"})

    assert (opened.base_branch, opened.base, opened.number) == ("main", project.head("main"), None)
    with pytest.raises(EffectFailed, match="has moved"):
        await project.open(commit=old)


async def test_infra_files_are_one_commit_that_a_correction_replaces(project):
    first = await project.open(INFRA, {"Dockerfile": "FORM python:3.12\n", "./old.txt": ""})
    again = await project.open(INFRA, {"Dockerfile": "FORM python:3.12\n", "old.txt": ""}, "New")
    mended = await project.open(INFRA, {"Dockerfile": "FROM python:3.12\n"})

    assert again == first
    assert project.git("rev-parse", f"{INFRA}^@") == project.head("main")
    assert "old.txt" not in project.paths(mended.commit)
    [failure] = (await project.gate(first.commit, first.base, infra=True)).failures
    assert (failure.name, failure.output) == ("dockerfile", "line 1: unknown instruction FORM")
    assert (await project.gate(mended.commit, mended.base, infra=True)).failures == []


@pytest.mark.parametrize(
    "path", [".git/hooks/x", "a/.GIT/config", "git~1/x", ".g\u200cit/x", ".", "tests", "app.py/x"]
)
async def test_an_infra_file_cannot_go_into_git_or_replace_a_folder(project, path):
    with pytest.raises(EffectFailed):
        await project.open(INFRA, {path: "x"})
    assert INFRA not in project.git("branch")


async def test_a_diff_describes_every_kind_of_change(project):
    base = (await project.prepare("a")).base
    checkout = project.folders.checkout("a")
    (checkout / "tests/test_app.py").rename(checkout / "tests/test_new name.py")
    (checkout / ".gitignore").unlink()
    (checkout / ".gitignore").symlink_to("app.py")
    files = {"app.py": "one\n++ two\n", "image.png": b"\0\1", "long.txt": "line\n" * 100_000}
    head = (await project.commit("a", {**files, "z.txt": "diff --git a b\n"})).commit
    await project.finish("b", {"elsewhere.txt": "b"})

    diff = await project.ask(subjects.COMPARE, base=SESSION, commit=head)

    found = {file.path: file for file in diff.files}
    assert set(found) == {*files, ".gitignore", "tests/test_new name.py", "z.txt"}
    assert found["app.py"].patch == "@@ -1,3 +1,2 @@\n one\n-two\n-three\n+++ two\n"
    assert (found["app.py"].additions, found["app.py"].deletions) == (1, 2)
    assert (found["image.png"].status, found["image.png"].patch) == ("added", "")
    assert (found["long.txt"].truncated, found["long.txt"].additions) == (True, 100_000)
    assert found["tests/test_new name.py"].old_path == "tests/test_app.py"
    assert found["z.txt"].patch.endswith("+diff --git a b\n")
    with pytest.raises(Refusal, match="no commit"):
        await project.ask(subjects.COMPARE, base=base, commit="--output=x")


async def test_a_secret_is_found_in_a_file_that_is_marked_or_taken_as_binary(project):
    base = (await project.prepare("a")).base
    files = {".gitattributes": "* -diff\n", "a.txt": f"\n{KEY}", "b.bin": f"\0{KEY}"}

    [finding] = (await project.gate((await project.commit("a", files)).commit, base)).failures

    assert "a.txt:2: AWS Access Key\nb.bin:1: AWS Access Key" in finding.output


@pytest.mark.parametrize(
    ("content", "changes"),
    [
        (None, ["removed"]),
        ("def test_app():\n    pass\n", ["edited"]),
        ("def test_app():\n    assert True\ndef test_more():\n    assert 1\n", []),
    ],
)
async def test_a_gate_says_when_existing_tests_changed(project, content, changes):
    base = (await project.prepare("a")).base
    done = await project.commit("a", {"tests/test_app.py": content, "app.py": ""})

    report = await project.gate(done.commit, base)

    assert [test.change for test in report.changed_tests] == changes


class Crash(BaseException):
    pass


async def test_every_effect_can_be_cut_short_after_any_write_and_performed_again(
    tmp_path, source, monkeypatch
):
    """Each attempt gets one write further than the last, as if the broker kept being killed."""
    project, run, allowed = Project(tmp_path, repository=str(source)), Git.run, []

    def run_then_crash(self, *arguments, **options):
        done = run(self, *arguments, **options)
        writes = arguments[0] in ("update-ref", "fetch", "commit-tree", "write-tree")
        if writes and not allowed.pop():
            raise Crash
        return done

    async def persistently(effect):
        for writes in range(20):
            allowed[:] = [False] + [True] * writes
            try:
                return await type(project).perform(project, effect)
            except Crash:
                continue
        raise AssertionError

    monkeypatch.setattr(Git, "run", run_then_crash)
    project.perform = persistently
    for task in "abc":
        await project.prepare(task)
    await project.finish("a", {"app.py": "a\n"})
    await project.finish("b", {"b.txt": "b"})
    await project.commit("c", {"app.py": "c\n"})
    assert (await project.catch_up("c")).conflicts == ["app.py"]
    head = await project.finish("c", {"app.py": "a and c\n"})
    await project.merge((await project.open(commit=head)).commit, "main")

    assert project.git("log", "--format=%s", "main").split("\n") == [
        "Do c",
        "Do b",
        "Do a",
        "First",
    ]
    assert project.git("show", "main:app.py") == "a and c"
    assert project.head(branch_of("c")) == head
    assert git(project.folders.checkout("c"), "diff", "--name-only") == "app.py"
