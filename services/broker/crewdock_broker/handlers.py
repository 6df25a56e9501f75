"""Effects on a repository and questions about it. Each may come again after a crash."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from crewdock_broker.draft.architecture import draft
from crewdock_broker.folders import ProjectFolders
from crewdock_broker.forge.failures import limit_behind
from crewdock_broker.gates import merging
from crewdock_broker.gates.gate import run_gate
from crewdock_broker.gates.infra import validate
from crewdock_broker.gates.suites import by_environment, empty_modules, set_up
from crewdock_broker.holds import Holds
from crewdock_broker.repository import (
    bases,
    checkouts,
    commits,
    left_out,
    looks,
    publishing,
    rebasing,
    spares,
)
from crewdock_broker.repository.additions import additions
from crewdock_broker.repository.diffs import Change
from crewdock_broker.repository.fetches import Fetches
from crewdock_broker.repository.importing import ensure_repository, require_repository
from crewdock_broker.repository.landing import landing
from crewdock_broker.repository.sources import source_of
from crewdock_broker.repository.store import SUBMODULE, Store, exclusively, imported, off_the_loop
from crewdock_broker.repository.template import template_at
from crewdock_broker.repository.unfinished import diff_so_far
from crewdock_broker.repository.workspace import Workspace
from crewdock_broker.shell import DiskFull, EffectFailed, Shells
from crewdock_contracts import effects, queries, subjects
from crewdock_contracts.architecture import ARCHITECTURE_FILE, Architecture
from crewdock_contracts.base import Message
from crewdock_contracts.bases import (
    Additions,
    AskAdditions,
    AskLanding,
    Base,
    BaseMoved,
    Landing,
    MoveBase,
    OpenBase,
)
from crewdock_contracts.effects import PROJECT_CHECKOUT, ProjectRef
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.left_out import LeftOut
from crewdock_runtime.documents import BadDocument, read_document
from crewdock_runtime.link import Link

T = TypeVar("T")
Result = TypeVar("Result", effects.CommandResult, effects.FileChanged)

RepositoryEffect = (
    effects.PrepareCheckout
    | effects.Commit
    | effects.Gate
    | effects.Merge
    | effects.OpenPullRequest
)

_discarding = WeakValueDictionary[Path, asyncio.Lock]()


async def perform(effect: RepositoryEffect, folders: ProjectFolders, shells: Shells) -> Message:
    with _explained():
        if not Store(folders).exists:
            await exclusively(folders, require_repository)
        match effect:
            case effects.PrepareCheckout():
                return await _prepare(effect, folders, shells)
            case effects.Gate():
                return await run_gate(effect, folders, shells)
            case effects.Commit():
                return await exclusively(folders, lambda store: commits.commit(store, effect))
            case effects.Merge():
                return await merging.merge(effect, folders, shells)
            case effects.OpenPullRequest():
                return await exclusively(folders, lambda s: publishing.open_pull_request(s, effect))


async def serve(
    link: Link,
    folders_of: Callable[[ProjectRef], ProjectFolders],
    shells_of: Callable[[ProjectFolders], Shells],
    fetches: Fetches,
    holds: Holds,
) -> None:
    async def ensure(asked: queries.About) -> queries.Repository:
        return await _refusing("invalid", exclusively(folders_of(asked.site), ensure_repository))

    async def open_base(asked: OpenBase) -> Base:
        opening = exclusively(folders_of(asked.site), lambda store: bases.open_base(store, asked))
        return await _refusing("invalid", opening)

    async def move_base(asked: MoveBase) -> BaseMoved:
        moving = exclusively(folders_of(asked.site), lambda store: rebasing.move_base(store, asked))
        return await _refusing("conflict", moving)

    async def find_landing(asked: AskLanding) -> Landing:
        finding = exclusively(folders_of(asked.site), lambda store: landing(store, asked))
        return await _refusing("invalid", finding)

    async def find_additions(asked: AskAdditions) -> Additions:
        finding = exclusively(folders_of(asked.site), lambda store: additions(store, asked))
        return await _refusing("invalid", finding)

    async def compare(asked: queries.Compare) -> queries.Diff:
        folders = folders_of(asked.site)
        if checkout := asked.checkout:
            so_far = exclusively(
                folders, lambda s: diff_so_far(s, checkout, asked.base, asked.commit, asked.part)
            )
            return await _refusing("conflict", so_far)
        return await _reading(
            folders,
            lambda s: Change(s, asked.base, asked.commit, exact=asked.exact).diff(asked.part),
        )

    async def derive(asked: queries.AboutCommit) -> queries.Draft:
        return await _reading(folders_of(asked.site), lambda store: _draft(store, asked.commit))

    async def upload_pack(asked: queries.UploadPack) -> queries.Pack:
        return await _refusing(
            "invalid", fetches.answer(await _store(folders_of(asked.site)), asked)
        )

    async def check(asked: queries.Validate) -> queries.Checks:
        return queries.Checks(checks=await off_the_loop(lambda: validate(asked.file)))

    async def remove(asked: queries.Discard) -> None:
        folders = folders_of(asked.site)
        await discard(folders, shells_of(folders), asked.checkout)

    await link.serve(subjects.ENSURE_REPOSITORY, holds.before(ensure))
    await link.serve(subjects.OPEN_BASE, holds.before(open_base))
    await link.serve(subjects.MOVE_BASE, holds.before(move_base))
    await link.serve(subjects.LANDING, holds.before(find_landing))
    await link.serve(subjects.ADDITIONS, holds.before(find_additions))
    await link.serve(subjects.COMPARE, compare)
    await link.serve(subjects.DRAFT, derive)
    await link.serve(subjects.UPLOAD_PACK, upload_pack)
    await link.serve(subjects.VALIDATE, check)
    await link.serve(subjects.DISCARD, holds.before(remove))


async def discard(folders: ProjectFolders, shells: Shells, checkout: str) -> None:
    # A sweep may ask while the first request is still at work.
    async with _discarding.setdefault(folders.private / checkout, asyncio.Lock()):
        await _refusing("conflict", shells.forget(checkout))
        await _refusing("conflict", exclusively(folders, lambda store: _discard(store, checkout)))


async def look_committed(
    folders: ProjectFolders, query: queries.FileQuery, commit: str | None = None
) -> queries.Text:
    return await _reading(folders, lambda store: looks.look(store, query, commit))


async def with_left_out(result: Result, folders: ProjectFolders, checkout: str) -> Result:
    """Adds what a command or a write has made in vain. That it has happened counts for more."""

    def find() -> list[LeftOut]:
        with suppress(EffectFailed, OSError):
            if isinstance(result, effects.FileChanged):
                return left_out.after_write(Store(folders), checkout, result.path)
            return [] if result.interrupted else left_out.after_command(Store(folders), checkout)
        return []

    return result.model_copy(update={"left_out": await off_the_loop(find)})


async def ensure_project_checkout(folders: ProjectFolders) -> None:
    """Costs two `stat` calls while the checkout is there and the default branch has not moved."""
    store, workspace = Store(folders), Workspace(folders)
    if workspace.has_folder(PROJECT_CHECKOUT) and store.project_checkout_is_current.exists():
        return
    with _explained():
        if not store.exists and source_of(folders):
            await exclusively(folders, require_repository)
        if store.exists:
            await exclusively(folders, checkouts.follow_default_branch)
        else:
            workspace.make_folder(PROJECT_CHECKOUT)


def salvage(folders: ProjectFolders, checkout: str) -> None:
    """It only saves time, so it may fail."""
    with suppress(EffectFailed, OSError):
        checkouts.Checkout(Store(folders), checkout).salvage()


async def prune_spares(private_folders: Callable[[], Iterable[Path]]) -> None:
    for private in await off_the_loop(lambda: list(private_folders())):
        await off_the_loop(partial(spares.prune, private))


async def _prepare(
    effect: effects.PrepareCheckout, folders: ProjectFolders, shells: Shells
) -> effects.CheckoutPrepared:
    def prepare(store: Store) -> tuple[str, set[str]]:
        base = checkouts.prepare(store, effect)
        left_out.before_setup(store, effect.checkout)
        return base, empty_modules(effect.suites, store.files(store.head_of(effect.branch)))

    base, empty = await exclusively(folders, prepare)
    checks = []
    try:
        for environment, suites in by_environment(effect.suites):
            checks += await set_up(shells.of(effect.checkout, environment), suites, empty)
    finally:
        await exclusively(
            folders, lambda s: left_out.after_setup(s, effect.checkout, effect.suites)
        )
    template = await off_the_loop(lambda: template_at(Store(folders), base))
    return effects.CheckoutPrepared(base=base, checks=checks, template=template)


def _draft(store: Store, commit: str | None) -> queries.Draft:
    """A repository that has its own file needs no guessing."""
    commit = store.commit(commit or "HEAD")
    if written := bases.architecture_in(store, commit):
        try:
            architecture = read_document(written.encode(), Architecture)
        except BadDocument as error:
            raise EffectFailed(f"{ARCHITECTURE_FILE}: {error}") from error
        return queries.Draft(architecture=architecture, sources=[ARCHITECTURE_FILE])
    files = store.files(commit)
    with store.reader() as chunks_of:
        readable = [path for path, entry in files.items() if entry.mode != SUBMODULE]
        return draft(readable, lambda path: b"".join(chunks_of(files[path])))


def _discard(store: Store, checkout: str) -> None:
    checkouts.Checkout(store, checkout).remove()
    if store.exists:
        store.git.run("gc", "--auto", "--quiet")


async def _store(folders: ProjectFolders) -> Store:
    store = await imported(folders)
    if store is None:
        raise Refusal("no_repository", "The project has no repository yet.")
    return store


async def _reading(folders: ProjectFolders, work: Callable[[Store], T]) -> T:
    store = await _store(folders)
    return await _refusing("invalid", off_the_loop(lambda: work(store)))


async def _refusing(code: str, work: Awaitable[T]) -> T:
    try:
        with _explained():
            return await work
    except DiskFull as error:
        raise Unavailable(str(error)) from error
    except EffectFailed as error:
        raise Refusal("rate_limited" if limit_behind(error) else code, str(error)) from error


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EffectFailed(f"The project's files could not be read or written: {error}") from error
