"""What a diff says beside its lines, and asking for a part of it."""

import pytest

from crewdock_contracts import subjects
from crewdock_contracts.errors import Refusal
from crewdock_contracts.queries import DiffPart

CHANGES = {
    "binary": (b"\0\1", b"\0\1\2", ["Its binary content changes: 2 bytes before, 3 after."]),
    "new-binary": (None, b"\0" * 1200, ["A binary file of 1,200 bytes."]),
    "empty": (None, b"", ["The file is empty."]),
    "dos": (b"a\nb\n", b"a\r\nb\r\n", ["Only line endings change, from LF to CRLF."]),
    "unix": (b"c\r\n", b"d\n", ["Line endings change, from CRLF to LF."]),
    "mixed": (b"e\r\n", b"e\r\nf\n", ["The new lines end in LF, and those around them in CRLF."]),
    "still-dos": (b"g\r\nh", b"i\r\nj", []),
    "opened": (b"k\r\n", b"k", ["It has no newline at its end."]),
    "ended": (b"l", b"l\n", ["It had no newline at its end."]),
    "wide": (b"m\n", "m\n".encode("utf-16"), ["Only its encoding changes."]),
}


async def compare(project, before, after, **asked):
    between = {"base": before, "commit": after, "exact": True}
    return (await project.ask(subjects.COMPARE, **between, **asked)).files


async def test_modes_binary_content_and_line_endings_are_described(project):
    await project.prepare("a")
    old = {path: before for path, (before, _, _) in CHANGES.items() if before is not None}
    before = (await project.commit("a", old)).commit
    checkout = project.folders.checkout("a")
    (checkout / "app.py").chmod(0o755)
    (checkout / "link").symlink_to("app.py")
    after = (await project.commit("a", {path: new for path, (_, new, _) in CHANGES.items()})).commit

    found = {file.path: file.notes for file in await compare(project, before, after)}

    assert found == {path: notes for path, (_, _, notes) in CHANGES.items()} | {
        "app.py": ["It becomes executable.", "Its content is the same."],
        "link": ["It is a symbolic link."],
    }


async def test_one_file_comes_whole_or_with_more_context_when_it_is_asked_for(project):
    await project.prepare("a")
    lines = [f"{number}\n" for number in range(40)]
    before = (await project.commit("a", {"z.txt": "".join(lines)})).commit
    files = {"long.txt": "line\n" * 100_000, "z.txt": "".join([*lines, "end\n"])}
    after = (await project.commit("a", files)).commit

    [long] = await compare(project, before, after, part=DiffPart(path="long.txt"))
    [wide] = await compare(project, before, after, part=DiffPart(path="z.txt", context_lines=20))

    assert (long.truncated, long.patch.count("+line\n")) == (False, 100_000)
    assert wide.patch.startswith("@@ -21,20 +21,21 @@")
    with pytest.raises(Refusal, match="not among the changed files"):
        await compare(project, before, after, part=DiffPart(path="app.py"))


async def test_an_exact_comparison_shows_what_a_rewritten_commit_dropped(project):
    await project.prepare("a")
    await project.prepare("b")
    one = (await project.commit("a", {"same.txt": "same\n", "dropped.txt": "x\n"})).commit
    other = (await project.commit("b", {"same.txt": "same\n"})).commit

    [file] = await compare(project, one, other)

    assert (file.path, file.status) == ("dropped.txt", "deleted")
