"""Merges and pull requests: how a branch reaches the user's folder and the forge."""

import shlex
from pathlib import PurePosixPath

from crewdock_broker.forge import writing
from crewdock_broker.forge.connecting import connect
from crewdock_broker.forge.protocol import PullRequest
from crewdock_broker.repository.commits import merge_in_checkout
from crewdock_broker.repository.diffs import Change
from crewdock_broker.repository.folder import BranchInUse, Folder
from crewdock_broker.repository.following import delivered, follow
from crewdock_broker.repository.sources import Source, forge_source, source_of
from crewdock_broker.repository.store import FILE, PROGRAM, Store, credited
from crewdock_broker.secret_scan import scan
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.actions import InfraFile
from crewdock_contracts.effects import Forge, Merge, Merged, OpenPullRequest, PullRequestOpened


def merge(store: Store, effect: Merge) -> Merged:
    if effect.checkout:
        merged = merge_in_checkout(store, effect, effect.checkout)
    elif effect.forge_number is not None:
        merged = _merge_on_forge(store, effect, effect.forge_number)
    else:
        merged = _merge_here(store, effect)
    unchanged = not merged.conflicts and store.has_files_of(merged.commit, effect.base)
    return merged.model_copy(update={"unchanged": unchanged})


def trial_merge(store: Store, effect: Merge) -> str | None:
    """The commit that the merge would give now, if it has files that neither side has together."""
    forge = store.folders.project.forge
    if forge and effect.forge_number is not None:
        remote = forge_source(forge)
        follow(store, remote, remote.listing(store.git), effect.into)
    else:
        _follow_folder(store, effect.into)
    merged = _merged(store, effect, store.commit(effect.commit)).commit
    is_new = not any(
        store.has_files_of(merged, c) for c in (effect.commit, store.head(effect.into))
    )
    return merged if is_new else None


def open_pull_request(store: Store, effect: OpenPullRequest) -> PullRequestOpened:
    store.check_branch_name(effect.branch)
    target = effect.target or (None if effect.base else store.default_branch)
    if effect.branch in (target, store.default_branch):
        raise EffectFailed(f"A pull request needs a branch other than {effect.branch}.")
    start = store.commit(effect.base) if effect.base else store.head_of(target or "")
    head = _commit_files(store, effect, start) if effect.files else store.head_of(effect.branch)
    if effect.commit and store.commit(effect.commit) != head:
        raise EffectFailed(
            f"{effect.branch} has moved to {head[:12]} since {effect.commit[:12]} was proposed."
        )
    where = _deliver(store, effect.branch, head, replace=bool(effect.files))
    forge = None if effect.files and _leaks(store, start, head) else store.folders.project.forge
    pull = _open_on_forge(store, forge, effect, head, target) if forge else None
    return PullRequestOpened(
        commit=head,
        base_branch=target or "",
        base=measured_from(store, head, start, target),
        number=pull.number if pull else None,
        url=pull.url if pull else None,
        where=where,
    )


def measured_from(store: Store, head: str, start: str, target: str | None) -> str:
    """The base, or a later commit of the target that has been merged into the work."""
    base, tip = store.merge_base(head, start), store.head(target) if target else None
    later = store.merge_base(head, tip) if tip and store.are_related(head, tip) else base
    return later if later != head and store.contains(later, base) else base


def _follow_folder(store: Store, branch: str) -> None:
    is_the_users = store.folders.user_folder and not store.is_a_sessions(branch)
    if is_the_users and (source := source_of(store.folders)):
        follow(store, source, source.listing(store.git), branch)


def _merge_here(store: Store, effect: Merge) -> Merged:
    into, incoming, folder = effect.into, store.commit(effect.commit), store.folders.user_folder
    _follow_folder(store, into)
    merged = _merged(store, effect, incoming)
    if merged.conflicts or merged.commit == store.head(into) == store.noted("base", into):
        return merged
    aside = _deliver(store, into, merged.commit)
    if folder and not aside:
        landed_in, where = "repository", f"Merged into {into} in {folder}."
    else:
        landed_in, where = "crewdock", aside or _only_in_the_copy(store, into)
    return merged.model_copy(update={"landed_in": landed_in, "where": where})


def _only_in_the_copy(store: Store, branch: str) -> str:
    project = store.folders.project
    if not (project.repository or project.forge):
        return f"Merged into {branch} of the repository that Crewdock keeps."
    return (
        f"Merged into Crewdock's copy of {branch}. Your repository was not changed: "
        f"pull {branch} from Crewdock to get it."
    )


def _merged(store: Store, effect: Merge, incoming: str) -> Merged:
    """What the merge would give. No branch moves."""
    head = store.head_of(effect.into)
    if store.contains(head, incoming):
        return Merged(commit=head)
    if store.contains(incoming, head):
        return Merged(commit=incoming)
    store.merge_base(head, incoming)
    tree, conflicts = store.merge_trees(f"heads/{effect.into}", incoming)
    if conflicts:
        return Merged(commit=head, conflicts=conflicts)
    message = credited(effect.message, effect.identity)
    return Merged(commit=store.write_commit(tree, [head, incoming], message, effect.identity))


def _deliver(store: Store, branch: str, commit: str, replace: bool = False) -> str | None:
    """The folder goes first, so that its refusal changes nothing. Says so if it went aside."""
    aside = None
    if store.folders.user_folder:
        folder = Folder(store.folders.user_folder)
        if store.is_a_sessions(branch):
            aside = _offer(store, folder, branch, commit)
        else:
            replacing = store.git.resolve(delivered(branch)) if replace else None
            folder.receive(store, branch, commit, replacing)
    store.git.run("update-ref", delivered(branch), commit)
    store.move(branch, commit)
    return aside


def _offer(store: Store, folder: Folder, branch: str, commit: str) -> str | None:
    """A session's work is not held up because the user is looking at its branch."""
    theirs, why = folder.head(branch), f"{folder.path} has a branch {branch} of its own"
    if theirs in (None, commit) or store.noted("placed", branch):
        try:
            folder.receive(store, branch, commit)
            store.note("placed", branch, commit)
            return None
        except BranchInUse as error:
            why = error.why
    name = folder.receive_aside(store, branch, commit)
    return f"{why}. The new commits are there as {name}: git merge {shlex.quote(name)}"


def _commit_files(store: Store, effect: OpenPullRequest, parent: str) -> str:
    existing = store.files(parent)
    changes = {_checked_path(f): f.content.encode(errors="replace") for f in effect.files}
    entries = {
        path: store.write_blob(content, PROGRAM if content.startswith(b"#!") else FILE)
        for path, content in changes.items()
    }
    tree = store.write_tree(parent, entries)
    if lost := sorted((existing.keys() | entries.keys()) - store.files(tree).keys()):
        raise EffectFailed(f"One path cannot be both a file and a folder: {lost[0]} would be lost.")
    # Kept under a ref before anything outside sees it, so that a retry finds the same commit.
    proposed = _proposed(effect.branch)
    last = store.git.resolve(proposed)
    if last and store.tree_of(last) == tree and store.parents_of(last) == [parent]:
        return last
    commit = store.write_commit(
        tree, [parent], credited(effect.title, effect.identity), effect.identity
    )
    store.git.run("update-ref", proposed, commit)
    return commit


def _proposed(branch: str) -> str:
    """Only a branch made from files has this ref. Each proposal replaces its one commit."""
    return f"refs/crewdock/proposed/{branch}"


def _leaks(store: Store, base: str, commit: str) -> bool:
    """Infra files are gated only afterwards, and a push to a forge cannot be taken back."""
    return scan(Change(store, base, commit).added_lines()).status == "failed"


def _checked_path(file: InfraFile) -> str:
    path = PurePosixPath(file.path)
    if not path.parts or ".git" in (part.lower() for part in path.parts):
        raise EffectFailed(f"{file.path!r} cannot be written: name a file outside .git.")
    return str(path)


def _open_on_forge(
    store: Store, forge: Forge, effect: OpenPullRequest, head: str, target: str | None
) -> PullRequest | None:
    remote = forge_source(forge)
    with connect(forge) as client:
        theirs = remote.listing(store.git).branches
        if target and not theirs:
            remote.push(store.git, store.head_of(target), target)
        _push(store, remote, effect.branch, head, theirs.get(effect.branch))
        return writing.open_pull(client, effect, target) if target else None


def _push(store: Store, remote: Source, branch: str, head: str, theirs: str | None) -> None:
    pushed = f"refs/crewdock/pushed/{branch}"
    if theirs != head:
        last = store.git.resolve(pushed)
        if (
            theirs
            and not last
            and store.is_a_sessions(branch)
            and not _is_work(store, branch, theirs)
        ):
            raise EffectFailed(f"Somebody else has made a branch {branch} on the forge meanwhile.")
        is_rewritten = theirs and store.git.resolve(_proposed(branch))
        remote.push(store.git, head, branch, last if is_rewritten else None)
    store.git.run("update-ref", pushed, head)


def _is_work(store: Store, branch: str, commit: str) -> bool:
    """One of the session's own commits, which the user may have pushed by hand."""
    return commit in store.git.text("rev-list", f"{store.noted('base', branch)}..heads/{branch}")


def _conflict_on_forge(store: Store, remote: Source, effect: Merge, incoming: str) -> Merged | None:
    """A forge only says that it cannot merge. An agent needs the files, and the other commit."""
    try:
        follow(store, remote, remote.listing(store.git), effect.into)
    except EffectFailed:
        return None  # Asking the forge to merge meets the same trouble, and explains it better.
    merged = _merged(store, effect, incoming)
    return merged if merged.conflicts else None


def _merge_on_forge(store: Store, effect: Merge, number: int) -> Merged:
    forge, incoming = store.folders.project.forge, store.commit(effect.commit)
    if forge is None:
        raise EffectFailed(f"Pull request {number} is on a forge, and the project now has none.")
    store.head_of(effect.into)
    remote = forge_source(forge)
    with connect(forge) as client:
        if conflict := _conflict_on_forge(store, remote, effect, incoming):
            return conflict
        writing.merge(client, effect, number, incoming)
    head = follow(store, remote, remote.listing(store.git), effect.into)
    where = f"Merged into {effect.into} of {forge.repository} on {forge.url}."
    return Merged(commit=head or incoming, landed_in="forge", where=where)
