"""What a commit changes, since its merge base with another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import Literal, NamedTuple

from crewdock_broker.repository import notes
from crewdock_broker.repository.git import shown
from crewdock_broker.repository.recoding import hunks_between, recoded
from crewdock_broker.repository.store import LINK, Entry, Store
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import KIB, MIB
from crewdock_contracts.queries import WHOLE_DIFF, Diff, DiffPart, FileDiff
from crewdock_runtime.text import clean

_PATCH_BYTES = 256 * KIB
_DIFF_BYTES = 4 * MIB
_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {
    "A": "added",
    "D": "deleted",
    "R": "renamed",
}


class _Listed(NamedTuple):
    file: FileDiff
    """Without its patch and its notes."""
    old: notes.Version
    new: notes.Version
    is_binary: bool


class Change:
    def __init__(self, store: Store, base: str, commit: str, *, exact: bool = False) -> None:
        self._store, self._git = store, store.git
        self.commit, start = store.commit(commit), store.commit(base)
        self.base = start if exact else store.merge_base(start, self.commit)
        fields = iter(self._git.fields(*self._command("--raw", "-z")))
        counts = self._git.fields(*self._command("--numstat", "-z"))
        self._listed = [_listed(fields, count) for count in _counts(iter(counts))]
        self.files = [each.file for each in self._listed]

    def diff(self, part: DiffPart = WHOLE_DIFF) -> Diff:
        """One file that is asked for by itself has the room of a whole diff."""
        chosen = [i for i, file in enumerate(self.files) if part.path in (None, file.path)]
        if part.path and not chosen:
            raise Refusal("not_found", f"{part.path} is not among the changed files.")
        context, room = f"--unified={part.context_lines}", _DIFF_BYTES
        as_text = dict(self._recoded(context, among=chosen))
        wanted, files = set(chosen) - as_text.keys(), {}
        as_bytes = (each for each in self._hunks(context) if each[0] in wanted)
        for index, lines in groupby(chain(as_bytes, _each_line(as_text)), key=itemgetter(0)):
            most = room if part.path else min(room, _PATCH_BYTES)
            files[index] = _with_patch(self._listed[index], map(itemgetter(1), lines), most)
            room -= len(files[index].patch.encode())
        return Diff(files=[files.get(i) or self._without_patch(i, i in as_text) for i in chosen])

    def _without_patch(self, index: int, is_text: bool) -> FileDiff:
        file, old, new, is_binary = self._listed[index]
        about = notes.on_no_lines(old, new)
        if is_binary and not is_text and old.oid != new.oid:
            before, after = self._trees[0].get(old.path), self._trees[1].get(new.path)
            about = notes.on_binary(before.size if before else None, after.size if after else None)
        return file.model_copy(update={"notes": [*notes.on_mode(old.mode, new.mode), about]})

    @cached_property
    def _trees(self) -> tuple[dict[str, Entry], dict[str, Entry]]:
        return self._store.files(self.base), self._store.files(self.commit)

    def added_lines(self) -> Iterator[tuple[str, int, str]]:
        """The path, number and text of each, also in files that git takes for binary.

        A file in another encoding comes as bytes and as text, so a wrong one hides nothing.
        """
        number, as_text = 0, _each_line(dict(self._recoded("--unified=0", range(len(self.files)))))
        for index, line in chain(self._hunks("--unified=0", "--text"), as_text):
            if header := re.match(rb"@@ \S+ \+(\d+)", line):
                number = int(header[1])
            elif line.startswith(b"+"):
                yield self.files[index].path, number, line[1:].decode(errors="replace")
                number += 1

    def _recoded(self, context: str, among: Sequence[int]) -> Iterator[tuple[int, list[bytes]]]:
        files = [self.files[index] for index in among]
        for place, before, after in recoded(self._store, self.base, self.commit, files):
            yield among[place], hunks_between(self._store, before, after, context)

    def _hunks(self, *options: str) -> Iterator[tuple[int, bytes]]:
        """Each line of each hunk, with the index of its file."""
        index, header, in_hunk = -1, b"", False
        with self._git.stream(*self._command("--patch", *options)) as (_, patch):
            for line in patch:
                if line.startswith(b"diff --git "):
                    # A file that became a link comes as two patches under the same header.
                    index, header, in_hunk = index + (line != header), line, False
                elif in_hunk := in_hunk or line.startswith(b"@@"):
                    yield index, line

    def _command(self, *options: str) -> list[str]:
        return ["diff-tree", "-r", "--find-renames", *options, self.base, self.commit]


def _each_line(hunks: dict[int, list[bytes]]) -> Iterator[tuple[int, bytes]]:
    return ((index, line) for index, lines in hunks.items() for line in lines)


def _with_patch(listed: _Listed, lines: Iterable[bytes], most_bytes: int) -> FileDiff:
    patch, truncated, tally = bytearray(), False, notes.Tally()
    for line in lines:
        truncated = truncated or len(patch) + len(line) > most_bytes
        patch += b"" if truncated else line
        tally.read(line)
    modes = (listed.old.mode, listed.new.mode)
    return listed.file.model_copy(
        update={
            "patch": clean(patch.decode(errors="replace")),
            "truncated": truncated,
            "additions": tally.added.count,
            "deletions": tally.removed.count,
            "notes": [*notes.on_mode(*modes), *([] if LINK in modes else tally.on_endings())],
        }
    )


def _counts(fields: Iterator[str]) -> Iterator[tuple[int, int] | None]:
    """None for a file that git takes for binary."""
    for field in fields:
        additions, deletions, path = field.split("\t", 2)
        if not path:
            next(fields), next(fields)
        yield None if additions == "-" else (int(additions), int(deletions))


def _listed(fields: Iterator[str], counts: tuple[int, int] | None) -> _Listed:
    old_mode, new_mode, old_oid, new_oid, letter = next(fields).removeprefix(":").split()
    status, old_path = _STATUS.get(letter[0]), next(fields)
    path = next(fields) if status == "renamed" else old_path
    old, new = notes.Version(old_path, old_mode, old_oid), notes.Version(path, new_mode, new_oid)
    additions, deletions = counts or (0, 0)
    file = FileDiff(
        path=shown(path),
        status=status or "modified",
        old_path=shown(old_path) if status == "renamed" else None,
        additions=additions,
        deletions=deletions,
        patch="",
        version=f"{new.mode}:{new.oid[:12]}",
    )
    return _Listed(file, old, new, counts is None)
