"""A checkout's files, and the broker's own note of what it last put there."""

import glob

from pydantic import BaseModel

from crewdock_broker.disk import write_whole
from crewdock_broker.repository import spares
from crewdock_broker.repository.following import take_in_additions
from crewdock_broker.repository.git import shown
from crewdock_broker.repository.setups import SetupNote
from crewdock_broker.repository.snapshots import uncommitted
from crewdock_broker.repository.store import Changes, Store
from crewdock_broker.repository.trees import between, folders_above, folders_of
from crewdock_broker.repository.unpacking import write_files, write_git_folder
from crewdock_broker.repository.workspace import Workspace
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import PROJECT_CHECKOUT, PrepareCheckout


class Move(BaseModel):
    """Noted before it begins, so that whoever comes after a crash can finish it."""

    old_tree: str | None
    base: str
    """What `git diff` compares with, inside the sandbox."""
    head: str | None = None
    """Where the branch goes."""


class State(BaseModel):
    branch: str
    tree: str
    merging: str | None = None
    """The commit whose merge the next commit concludes."""
    conflicts: list[str] = []
    move: Move | None = None


class Checkout:
    def __init__(self, store: Store, name: str) -> None:
        self.name = name
        self._store = store
        self._workspace = Workspace(store.folders)
        self._note = store.folders.private / "checkouts" / f"{name}.json"

    def state(self) -> State | None:
        """None unless the checkout exists."""
        if not (self._note.exists() and self._workspace.has_folder(self.name)):
            return None
        return self._finish(State.model_validate_json(self._note.read_bytes()))

    def tree(self) -> str | None:
        """For whoever does not hold the lock."""
        try:
            return State.model_validate_json(self._note.read_bytes()).tree
        except FileNotFoundError:
            return None

    def state_on(self, branch: str) -> State:
        state = self.state()
        if state is None:
            raise EffectFailed(f"The checkout {self.name} is gone, or is no longer a folder.")
        if state.branch != branch:
            raise EffectFailed(f"The checkout {self.name} is of {state.branch}, not of {branch}.")
        return state

    def create(self, branch: str, commit: str, base: str) -> None:
        self._forget()
        self._workspace.make_folder(self.name)
        tree = self._store.tree_of(commit)
        # The project's container may be inside the folder of its checkout, which has to stay.
        is_filled = self.name != PROJECT_CHECKOUT and spares.fill(self._store, self.name, tree)
        move = Move(old_tree=tree if is_filled else None, base=base)
        self.update(State(branch=branch, tree=tree, move=move))

    def update(self, state: State) -> None:
        self._save(state)
        self._finish(state)

    def remove(self) -> None:
        self._forget()
        self._workspace.remove(self.name)

    def salvage(self) -> None:
        """Between the removal of its own sandbox and that of its folder. It needs no lock."""
        if tree := self.tree():
            self._forget()
            spares.keep(self._store, self.name, tree)

    def at_risk(self, state: State, tree: str) -> list[str]:
        """Files with uncommitted changes that moving to `tree` would overwrite."""
        incoming = self._between(state.tree, tree)
        if not incoming:
            return []
        folders = folders_of(incoming)
        return sorted(
            shown(path)
            for path, entry in uncommitted(self._store, self.name, state.tree).items()
            if incoming.get(path, entry) != entry
            or (entry and (path in folders or any(map(incoming.get, folders_above(path)))))
        )

    def _forget(self) -> None:
        """Its state first, and then its setup's note and any draft that a crash has left."""
        for note in (self._note, *self._note.parent.glob(f"{glob.escape(self.name)}.*")):
            note.unlink(missing_ok=True)

    def _finish(self, state: State) -> State:
        if state.move is None:
            return state
        write_files(self._store, self.name, self._between(state.move.old_tree, state.tree))
        write_git_folder(self._store, self.name, state.move.base, state.branch)
        if state.move.head:
            self._store.move(state.branch, state.move.head)
        return self._save(state.model_copy(update={"move": None}))

    def _save(self, state: State) -> State:
        self._note.parent.mkdir(exist_ok=True)
        write_whole(self._note, state.model_dump_json())
        return state

    def _between(self, old_tree: str | None, new_tree: str) -> Changes:
        return between(self._store.files(old_tree), self._store.files(new_tree))


def prepare(store: Store, effect: PrepareCheckout) -> str:
    """Returns the commit of `start_from` that the branch has in its history."""
    name, branch, start_from = effect.checkout, effect.branch, effect.start_from
    store.check_branch_name(start_from)
    store.check_branch_name(branch)
    if store.head(start_from) is None:
        start = store.commit(effect.base) if effect.base else store.head_of(store.default_branch)
        if effect.base:
            store.note("base", start_from, start)
        store.move(start_from, start)
    if store.head(branch) is None:
        take_in_additions(store, start_from)
        store.move(branch, store.head_of(start_from))
    checkout = Checkout(store, name)
    exists = checkout.state() and checkout.state_on(branch)
    head = store.head_of(branch)
    base = store.merge_base(head, store.head_of(start_from))
    if not exists:
        checkout.remove()
        checkout.create(branch, head, base)
        SetupNote(before={}).save(store.folders, name)
    return base


def follow_default_branch(store: Store) -> None:
    """Brings the project's checkout forward, unless that would overwrite somebody's work."""
    checkout, head = Checkout(store, PROJECT_CHECKOUT), store.head_of(store.default_branch)
    state, tree = checkout.state(), store.tree_of(head)
    if state is None:
        checkout.create(store.default_branch, head, head)
    elif not checkout.at_risk(state, tree):
        move = Move(old_tree=state.tree, base=head)
        checkout.update(State(branch=state.branch, tree=tree, move=move))
    store.project_checkout_is_current.touch()
