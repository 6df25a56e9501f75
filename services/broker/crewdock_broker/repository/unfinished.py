"""What a checkout holds that was never handed in, as a diff or a commit. Nothing in it changes."""

from crewdock_broker.repository.checkouts import Checkout
from crewdock_broker.repository.diffs import Change
from crewdock_broker.repository.snapshots import uncommitted
from crewdock_broker.repository.store import Store
from crewdock_contracts.queries import Diff, DiffPart


def diff_so_far(store: Store, checkout: str, base: str, commit: str, part: DiffPart) -> Diff:
    """That of `commit` if the checkout is gone. The commit that is made here is on no branch."""
    if state := Checkout(store, checkout).state():
        tree = store.write_tree(state.tree, uncommitted(store, checkout, state.tree))
        commit = store.write_commit(tree, [store.commit(base)], "Work so far")
    return Change(store, base, commit).diff(part)


def put_on_branch(store: Store, checkout: str) -> None:
    """The files as they are, conflict markers too, on top of what the branch has."""
    if state := Checkout(store, checkout).state():
        tree = store.write_tree(state.tree, uncommitted(store, checkout, state.tree))
        if tree != store.tree_of(head := store.head_of(state.branch)):
            message = "Keep the unfinished work of a cancelled task"
            store.move(state.branch, store.write_commit(tree, [head], message))
