"""Removes what the api says that no session needs. A checkout's work goes to its branch first."""

import contextlib
import secrets
from functools import partial

from crewdock_broker import handlers
from crewdock_broker.builds.building import Builds
from crewdock_broker.folders import ProjectFolders
from crewdock_broker.repository import spares, unfinished
from crewdock_broker.repository.checkouts import Checkout
from crewdock_broker.repository.store import Store, exclusively, off_the_loop
from crewdock_broker.sandbox.sandboxes import Sandboxes
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.queries import Prune
from crewdock_runtime.logs import log


async def prune(
    asked: Prune, folders: ProjectFolders, sandboxes: Sandboxes, builds: Builds
) -> None:
    store = Store(folders)
    present = await off_the_loop(lambda: [c for c in asked.checkouts if Checkout(store, c).tree()])
    for checkout in present:
        await _checkout(folders, sandboxes, checkout)
    try:
        if asked.caches and not await sandboxes.of(folders.project):
            _give_up_caches(folders)
            await off_the_loop(partial(spares.prune, folders.private))
        await builds.prune(folders, set(asked.keep_images), asked.keep_s)
    except EffectFailed as failure:
        raise Unavailable(str(failure)) from None


async def _checkout(folders: ProjectFolders, sandboxes: Sandboxes, checkout: str) -> None:
    """One whose work cannot be committed stays, and does not keep the others."""
    try:
        await exclusively(folders, lambda store: unfinished.put_on_branch(store, checkout))
        await handlers.discard(folders, sandboxes.shells(folders), checkout)
    except (EffectFailed, Refusal, OSError) as failure:
        log.warning("a checkout was not pruned", task_id=checkout, cause=str(failure))
    else:
        log.info("a checkout was pruned", task_id=checkout)


def _give_up_caches(folders: ProjectFolders) -> None:
    """On the loop, so that no sandbox starts meanwhile. A spare that nobody owns is removed."""
    for cache in folders.private.with_name("caches").glob("*"):
        with contextlib.suppress(OSError):
            cache.rename(folders.private / f"spare-{secrets.token_hex(8)}")
