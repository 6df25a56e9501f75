"""What follows from the lists of files of commits."""

from collections.abc import Iterable, Mapping

from crewdock_broker.repository.store import Changes, Entry


def between(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> Changes:
    """Removals come first, since a folder may take a file's place."""
    changed = {path: entry for path, entry in new.items() if old.get(path) != entry}
    return dict.fromkeys(old.keys() - new.keys()) | changed


def folders_of(paths: Iterable[str]) -> set[str]:
    holders = {path.rpartition("/")[0] for path in paths} - {""}
    return holders.union(*map(folders_above, holders))


def folders_above(path: str) -> list[str]:
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]
