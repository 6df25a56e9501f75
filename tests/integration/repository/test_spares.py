"""A checkout made from a used one's files is as one that was written afresh."""

import os
import shutil
import time

import pytest

from crewdock_broker import handlers
from crewdock_broker.repository import spares
from tests.support.git import write
from tests.support.nesting import NESTS, nest

pytestmark = pytest.mark.skipif(not hasattr(os, "listxattr"), reason="spares need Linux")


@pytest.fixture(autouse=True)
def every_repository_is_large(monkeypatch):
    monkeypatch.setattr(spares, "LEAST_FILES", 1)


def seen_in(checkout):
    def described(path):
        status, attributes = path.lstat(), os.listxattr(path, follow_symlinks=False)
        if path.is_dir():
            return status.st_mode, attributes
        return status.st_mode, attributes, status.st_nlink, path.is_file() and path.read_bytes()

    paths = [path for path in checkout.rglob("*") if ".git" not in path.parts]
    return {str(path.relative_to(checkout)): described(path) for path in [checkout, *paths]}


def same_size_and_date(checkout):
    before = (checkout / "app.py").stat()
    (checkout / "app.py").write_text("one\n2wo\nthree\n")
    os.utime(checkout / "app.py", ns=(before.st_atime_ns, before.st_mtime_ns))


def swapped_for(make, path):
    def tamper(checkout):
        shutil.move(checkout / path, outside := checkout.parent / "moved")
        make(outside, checkout / path)

    return tamper


TAMPERINGS = {
    "an edit that keeps the size and the date": same_size_and_date,
    "ignored and new files": lambda at: write(at, {"build/a": "", "tests/conftest.py": "x"}),
    "folders nested without end": lambda at: nest(at / "build", *NESTS["deep"]),
    "a deleted file": lambda at: (at / "app.py").unlink(),
    "a file's mode": lambda at: (at / "app.py").chmod(0o755),
    "a folder's mode": lambda at: (at / "tests").chmod(0o777),
    "the checkout's mode": lambda at: at.chmod(0o777),
    "a hard link": swapped_for(os.link, "app.py"),
    "a link for a file": swapped_for(os.symlink, "app.py"),
    "a link for a folder": swapped_for(os.symlink, "tests"),
    "a pipe": swapped_for(lambda _, path: os.mkfifo(path), "app.py"),
    "an attribute": lambda at: os.setxattr(at / "app.py", "user.note", b"hidden"),
    "a hook": lambda at: write(at, {".git/hooks/pre-commit": "exit 1"}),
}


@pytest.mark.parametrize("tampering", TAMPERINGS)
async def test_nothing_that_a_sandbox_did_is_carried_over(project, tampering):
    await project.prepare("used")
    fresh = seen_in(project.folders.checkout("used"))

    TAMPERINGS[tampering](project.folders.checkout("used"))
    handlers.salvage(project.folders, "used")
    await project.prepare("next")

    assert seen_in(project.folders.checkout("next")) == fresh
    assert not (project.folders.checkout("next") / ".git/hooks/pre-commit").exists()
    assert list(project.folders.private.glob("spare-*")) == []


async def test_only_what_differs_is_written_and_every_file_is_dated_now(project):
    await project.prepare("used")
    await project.finish("other", {"app.py": "changed\n", "new/file": "new\n"})
    os.utime(unchanged := project.folders.checkout("used") / "tests/test_app.py", (1, 1))

    with unchanged.open() as held:
        handlers.salvage(project.folders, "used")
        await project.prepare("next")
        reused = (project.folders.checkout("next") / "tests/test_app.py").stat()
        assert reused.st_ino == os.fstat(held.fileno()).st_ino

    assert reused.st_mtime > 1
    assert seen_in(project.folders.checkout("next")) == seen_in(project.folders.checkout("other"))


async def test_spares_are_few_and_go_after_a_day_or_with_their_process(project, monkeypatch):
    private, names = project.folders.private, "abcd"
    for name in names:
        await project.prepare(name)
    for name in names:
        handlers.salvage(project.folders, name)
    (private / "spare-earlier-x.tree").mkdir()

    spares.prune(private)
    assert len(list(private.glob("spare-*"))) == 3

    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(spares.time, "time", lambda: tomorrow)
    spares.prune(private)
    assert list(private.glob("spare-*")) == []
