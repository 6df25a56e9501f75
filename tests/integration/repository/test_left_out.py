"""What a commit leaves out is named."""

import pytest

from crewdock_broker import handlers
from crewdock_broker.disk import remove_tree
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import CommandResult, FileChanged
from crewdock_contracts.evidence import Suite
from tests.integration.repository.project import OnThisMachine
from tests.integration.repository.test_whole import add_submodule
from tests.support.git import git, new_repository, write
from tests.support.nesting import NESTS, nest

SETUP = "echo 1 > Cargo.lock; echo more >> app.py; mkdir -p build; echo 1 > build/setup.o"
SUITES = [Suite(module="app", setup_command=SETUP)]


@pytest.fixture
async def session(project, source, tmp_path):
    library = new_repository(tmp_path / "library", {"library.py": "1", "other.py": "1"})
    add_submodule(source, "library", str(library), git(library, "rev-parse", "HEAD"))
    project.shell = OnThisMachine(project.folders)
    session = await project.session()
    await session.prepare("a", SUITES)
    return session


def named(result):
    return {file.name: file.why for file in result.left_out}


async def command_writes(project, files):
    write(project.folders.checkout("a"), files)
    result = CommandResult(exit_code=0, output="")
    return await handlers.with_left_out(result, project.folders, "a")


def changed(project, done):
    return project.git("diff", "--name-only", "main", done.commit).split()


async def test_what_setup_generated_is_not_committed(project, session):
    nothing, done = await session.commit("a"), await session.commit("a", {"a.txt": "a"})

    assert nothing.unchanged
    assert changed(project, done) == ["a.txt"]
    assert named(done) == {"Cargo.lock": "generated", "app.py": "generated"}


async def test_what_the_agent_changed_stays_its_work_through_another_setup(project, session):
    write(project.folders.checkout("a"), {"app.py": "mine\n", "a.txt": "a", "mine.log": "1"})

    await session.prepare("a", SUITES)

    done = await session.commit("a")
    assert changed(project, done) == ["a.txt", "app.py"]
    assert named(done).items() >= {"Cargo.lock": "generated", "mine.log": "ignored"}.items()


async def test_setups_output_stands_in_the_way_of_no_merge(project, session):
    await session.finish("b", {"Cargo.lock": "theirs"})

    merged = await session.project.catch_up("a")

    assert merged.conflicts == []
    assert (project.folders.checkout("a") / "Cargo.lock").read_text() == "theirs"


async def test_the_agent_is_told_once_and_the_commit_names_it_too(project, session):
    files = ["build/new.py", "library/new.py", "library/library.py", "kept.py", "__pycache__/a.pyc"]
    lost = {"build/new.py": "ignored"} | dict.fromkeys(files[1:3], "submodule")

    first = await command_writes(project, dict.fromkeys(files, "2"))
    again = await command_writes(project, {"build/new.py": "3"})

    assert (named(first), named(again)) == (lost, {})
    assert "build/new.py (ignored by git)" in first.as_told()[1]
    assert named(await session.commit("a")).items() >= lost.items()
    assert "build/new.py" not in named(await session.commit("a", {"build/new.py": None}))


async def test_a_file_tools_write_is_named_even_among_caches(project, session):
    write(project.folders.checkout("a"), {"node_modules/patched.js": "1"})
    result = FileChanged(path="./node_modules/patched.js", bytes=1)

    told = await handlers.with_left_out(result, project.folders, "a")

    assert named(told) == {"node_modules/patched.js": "ignored"}
    assert "node_modules/patched.js" in named(await session.commit("a"))


async def test_a_builds_many_files_are_one_line(project, session):
    files = {f"build/{n % 3}/{n}.o": "1" for n in range(300)} | {"notes.log": "1"}

    told = await command_writes(project, files)

    assert named(told) == {"300 files in build/": "ignored", "notes.log": "ignored"}


@pytest.mark.parametrize("kind", NESTS)
async def test_folders_nested_beyond_any_path_stop_a_commit_only_until_they_are_ignored(
    project, session, kind
):
    checkout = project.folders.checkout("a")
    nest(checkout / "junk", *NESTS[kind])
    try:
        with pytest.raises(EffectFailed, match=r"^junk/d.{,80}… is nested too deeply"):
            await session.commit("a", {"a.txt": "a"})
        (checkout / "junk").rename(checkout / "build/junk")

        assert named(await command_writes(project, {"build/a": ""})) == {"build/a": "ignored"}
        assert changed(project, await session.commit("a")) == ["a.txt"]
    finally:
        remove_tree(checkout)


async def test_what_running_the_tests_writes_is_neither_committed_nor_named(project, session):
    globs = {"api": "./junit.xml", "web": "web/**/*.xml", "app": "build/TEST-*.xml", "odd": "[z-a]"}
    suites = [Suite(module=m, test_command="true", test_report=glob) for m, glob in globs.items()]
    await session.prepare("a", suites)
    report = '<?xml version="1.0"?>\n<testsuites/>'
    written = dict.fromkeys(["junit.xml", "web/a/b.xml", "build/TEST-a.xml"], report)
    caches = dict.fromkeys([".coverage", ".hypothesis/examples/a", "web/cut.xml"], "")
    work = {"tests/junit.xml": report, "web/layout.xml": "<layout/>"}

    told = await command_writes(project, written | caches | work)
    done = await session.commit("a")

    assert changed(project, done) == [*work]
    assert (named(told), named(done)) == ({}, {"Cargo.lock": "generated", "app.py": "generated"})
