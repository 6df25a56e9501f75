"""Finds the commit that a session starts from, as the source has it at that moment."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from crewdock_broker.repository import importing, looks
from crewdock_broker.repository.folder import Folder
from crewdock_broker.repository.following import collides, follow, follow_tags, obtain, own_merges
from crewdock_broker.repository.git import Git
from crewdock_broker.repository.sources import Listing, Source, forge_source, source_of
from crewdock_broker.repository.store import Store
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.architecture import ARCHITECTURE_FILE
from crewdock_contracts.bases import Base, OpenBase
from crewdock_contracts.effects import Identity
from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import KIB

_LARGEST_ARCHITECTURE_KIB = 1024
_LONGEST_NAME = 240  # With `.lock`, it must fit a file's name.
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{4,64}")


@dataclass(frozen=True)
class _Start:
    commit: str
    target: str | None


def open_base(store: Store, asked: OpenBase) -> Base:
    importing.require_repository(store)
    importing.hide_checkouts(store)
    source = source_of(store.folders)
    listing = _listing(store, source)
    on_forge = _forge_branches(store, source, listing)
    if asked.branch is not None:
        _check_free(store, asked.branch, listing, on_forge)
    named = asked.base or ("HEAD" if asked.with_changes else None)
    start = _Finder(store, source, listing).find(named)
    if not asked.only_read:
        _check_target(start.target, on_forge)
    if named is None:
        start = _with_own_merges(store, start)
    folder = Folder(source.path) if source and source.path else None
    identity = folder.identity() if folder else None
    commit, left_out = start.commit, _merges_left_out(store, start)
    if asked.with_changes:
        commit = _with_changes(store, folder, commit, identity)
        left_out += folder.untracked_note() if folder else []
    elif commit == listing.head:
        left_out += importing.local_notes(store)
    store.pin(commit)
    return Base(
        commit=commit,
        target=start.target,
        identity=identity,
        architecture=architecture_in(store, commit),
        repository=importing.described(store, commit, left_out),
    )


class _Finder:
    def __init__(self, store: Store, source: Source | None, listing: Listing) -> None:
        self._store, self._listing = store, listing
        # A source with no commit yet has only the empty one that Crewdock made for it.
        self._source = source if listing.head or listing.branches else None

    def find(self, named: str | None) -> _Start:
        if self._source is None:
            return self._in_copy(None if named == "HEAD" else named)
        self._refresh(self._source)
        store, listing = self._store, self._listing
        if named is None:
            named = store.default_branch if store.default_branch in listing.branches else "HEAD"
        branch = listing.checked_out if named == "HEAD" else self._branch(named)
        if branch and (commit := follow(store, self._source, listing, branch)):
            return _Start(commit, branch)
        if commit := self._commit(self._source, named):
            return _Start(commit, self._holder(self._source, commit))
        return self._in_copy(named)

    def _refresh(self, source: Source) -> None:
        store, listing = self._store, self._listing
        if (store.path / "shallow").exists() and listing.head:
            source.fetch(store.git, "HEAD", "--unshallow")
        follow_tags(store, source, listing)
        if store.default_branch in listing.branches:
            follow(store, source, listing, store.default_branch)
        elif follow(store, source, listing, branch := importing.default_branch_of(listing)):
            store.set_default_branch(branch)

    def _branch(self, named: str) -> str | None:
        if named in self._listing.branches and named in self._listing.tags:
            raise EffectFailed(
                f"{named!r} is a branch and a tag. Say refs/heads/{named} or refs/tags/{named}."
            )
        return named.removeprefix("refs/heads/")

    def _commit(self, source: Source, named: str) -> str | None:
        store, listing = self._store, self._listing
        if (tag := named.removeprefix("refs/tags/")) in listing.tags:
            return store.git.resolve(f"refs/tags/{tag}")
        if named == "HEAD":
            return listing.head and obtain(store, source, listing.head, "HEAD")
        if source.path:
            # So that all that the user's git understands works: origin/main, HEAD~2, a short id.
            oid = Git(source.path).resolve(named) if named.isprintable() else None
            return oid and obtain(store, source, oid, oid)
        if not _COMMIT_ID.fullmatch(named):
            return None
        if len(named) in (40, 64):
            with suppress(EffectFailed):
                return obtain(store, source, named, named)
        source.mirror(store.git, "refs/heads/", "refs/crewdock/source/")
        return store.git.resolve(named)

    def _holder(self, source: Source, commit: str) -> str | None:
        """The default branch, if the commit is in its history."""
        for branch in dict.fromkeys((self._store.default_branch, *importing.USUAL_BRANCHES)):
            head = follow(self._store, source, self._listing, branch)
            if head and self._store.contains(head, commit):
                return branch
        return None

    def _in_copy(self, named: str | None) -> _Start:
        """Of a project with a source, only what Crewdock made: its branches and its commits."""
        store = self._store
        branch = (named or store.default_branch).removeprefix("refs/heads/")
        commit = store.refs("refs/heads/").get(branch)
        is_ours = not self._source or branch.startswith("crewdock/")
        if commit and (is_ours or store.is_a_sessions(branch)):
            return _Start(commit, branch)
        if _COMMIT_ID.fullmatch(branch) and (commit := store.git.resolve(branch)):
            is_held = store.contains(store.head_of(store.default_branch), commit)
            return _Start(commit, store.default_branch if is_held else None)
        where = self._source.address if self._source else "The repository"
        raise EffectFailed(f"{where} has no branch, tag or commit {named!r} to start from.")


def _listing(store: Store, source: Source | None) -> Listing:
    try:
        return source.listing(store.git) if source else Listing(None, None, {}, {})
    except EffectFailed as error:
        raise EffectFailed(f"Could not read {source and source.address}: {error}") from error


def _forge_branches(store: Store, source: Source | None, listing: Listing) -> dict[str, str]:
    """A forge that is down is no reason to refuse work whose source is elsewhere."""
    if forge := store.folders.project.forge:
        remote = forge_source(forge)
        with suppress(EffectFailed):
            return (listing if remote == source else remote.listing(store.git)).branches
    return {}


def _check_free(store: Store, branch: str, listing: Listing, on_forge: dict[str, str]) -> None:
    store.check_branch_name(branch)
    if branch.startswith("refs/") or len(quote(branch, safe="")) > _LONGEST_NAME:
        raise EffectFailed(f"{branch!r} is too long for a branch's name, or begins with refs/.")
    taken = {
        "on the forge": on_forge,
        "in your repository": listing.branches,
        "in Crewdock's copy of the repository": store.refs("refs/heads/"),
    }
    for where, branches in taken.items():
        if other := next((name for name in branches if collides(branch, name)), None):
            why = "" if other == branch else f", and git cannot have {branch!r} beside it"
            detail = f"There is already a branch {other!r} {where}{why}. Choose another name."
            raise Refusal("conflict", detail)
    if any(collides(branch, f"crewdock/{own}") for own in ("task", "infra", "kept")):
        raise Refusal("conflict", f"Crewdock keeps the name {branch!r} for itself. Choose another.")


def _check_target(target: str | None, on_forge: dict[str, str]) -> None:
    if target and on_forge and target not in on_forge:
        raise EffectFailed(
            f"The forge has no branch {target!r} for the pull request to go into. Push it first, "
            "or start from another base."
        )


def _with_own_merges(store: Store, start: _Start) -> _Start:
    """A merge in Crewdock is part of the default branch, until the source goes another way."""
    ours = start.target and own_merges(store, start.target, start.commit)
    return _Start(ours, start.target) if ours and store.contains(ours, start.commit) else start


def _merges_left_out(store: Store, start: _Start) -> list[str]:
    if not start.target or store.noted("seen", start.target) != start.commit:
        return []
    if not (ours := own_merges(store, start.target, start.commit)):
        return []
    return [
        f"What was merged into Crewdock's copy of {start.target} is not in your repository, so it "
        f"was left out. Pull it into yours, or give {ours[:12]} as the base."
    ]


def _with_changes(
    store: Store, folder: Folder | None, commit: str, identity: Identity | None
) -> str:
    if folder is None or not folder.has_files:
        raise EffectFailed(
            "Uncommitted changes can only be taken from a working tree on this host."
        )
    if folder.checked_out_commit() != commit:
        raise EffectFailed(
            "Uncommitted changes can only go on top of the commit that is checked out."
        )
    tree = folder.copy_changes(store, commit)
    if tree == store.tree_of(commit):
        return commit
    changes = store.write_commit(tree, [commit], "Uncommitted changes", identity)
    store.note("changes", changes, changes)
    return changes


def architecture_in(store: Store, commit: str) -> str | None:
    try:
        content = looks.content_of(store, commit, ARCHITECTURE_FILE)
        if content and len(content) > _LARGEST_ARCHITECTURE_KIB * KIB:
            raise EffectFailed(
                f"{ARCHITECTURE_FILE} is larger than {_LARGEST_ARCHITECTURE_KIB} KiB."
            )
        is_utf16 = content and content[:2] in (b"\xff\xfe", b"\xfe\xff")
        return None if content is None else content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        raise EffectFailed(f"{ARCHITECTURE_FILE} is not UTF-8 text.") from None
