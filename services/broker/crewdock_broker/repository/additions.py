"""Finds the commits that a person has pushed to a session's branch on the forge."""

from crewdock_broker.repository.following import follow, obtain
from crewdock_broker.repository.publishing import measured_from
from crewdock_broker.repository.sources import forge_source
from crewdock_broker.repository.store import Store
from crewdock_broker.repository.submodules import complete
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.bases import Additions, AskAdditions


def additions(store: Store, asked: AskAdditions) -> Additions:
    if (forge := store.folders.project.forge) is None:
        raise EffectFailed("The project has no forge.")
    remote, base = forge_source(forge), store.commit(asked.base)
    listing = remote.listing(store.git)
    tip = listing.branches.get(asked.branch)
    theirs = tip and obtain(store, remote, tip, f"refs/heads/{asked.branch}")
    if not theirs or any(store.contains(store.commit(ours), theirs) for ours in asked.known):
        return Additions(commit=None, base=base)
    store.pin(theirs)
    complete(store, theirs)
    follow(store, remote, listing, asked.target)
    later = measured_from(store, theirs, base, asked.target)
    return Additions(commit=theirs, base=later if store.contains(later, base) else base)
