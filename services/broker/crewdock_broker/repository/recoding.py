"""Compares, as text, the files that git cannot read: those that are not kept in UTF-8."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile

from crewdock_broker.files.encodings import UTF8, encoding_of, is_binary
from crewdock_broker.repository.git import shown
from crewdock_broker.repository.looks import attributes_among
from crewdock_broker.repository.store import FILE, PROGRAM, Entry, Store
from crewdock_contracts.limits import MIB
from crewdock_contracts.queries import FileDiff
from crewdock_runtime.text import clean

_LARGEST_MIB = 100


def recoded(
    store: Store, base: str, commit: str, files: Sequence[FileDiff]
) -> Iterator[tuple[int, str, str]]:
    """The index of each such file, with its text before and after."""
    with store.reader() as chunks_of:
        old, new = _Side(store, base, chunks_of), _Side(store, commit, chunks_of)
        for index, file in enumerate(files):
            # Git counts no lines in a file that it takes for binary, as it does UTF-16.
            if not file.additions + file.deletions or new.declares_encoding(file.path):
                before, was_other = old.text(file.old_path or file.path)
                after, is_other = new.text(file.path)
                if (was_other or is_other) and not (is_binary(before) or is_binary(after)):
                    yield index, before, after


def hunks_between(store: Store, before: str, after: str, *options: str) -> list[bytes]:
    with store.scratch() as scratch:
        sides = {scratch / "before": before, scratch / "after": after}
        for path, text in sides.items():
            path.write_bytes(clean(text).encode())
        asked = ("diff", "--no-index", "--text", *options, "--", *map(str, sides))
        lines = store.git.run(*asked, ok=(0, 1)).stdout.split(b"\n")[:-1]
    return [line + b"\n" for line in dropwhile(lambda line: not line.startswith(b"@@"), lines)]


class _Side:
    def __init__(
        self, store: Store, commit: str, chunks_of: Callable[[Entry], Iterator[bytes]]
    ) -> None:
        self._chunks_of = chunks_of
        self._files = {shown(path): entry for path, entry in store.files(commit).items()}
        self._attributes = attributes_among(store, self._files)

    def declares_encoding(self, path: str) -> bool:
        return any(map(self._attributes.of(path).get, ("encoding", "working-tree-encoding")))

    def text(self, path: str) -> tuple[str, bool]:
        """Also whether it is in another encoding than UTF-8."""
        entry = self._files.get(path)
        if not entry or entry.mode not in (FILE, PROGRAM) or entry.size > _LARGEST_MIB * MIB:
            return "", False
        content = b"".join(self._chunks_of(entry))
        encoding = encoding_of(content, self._attributes.of(path))
        return encoding.decode(content), encoding.codec != UTF8
