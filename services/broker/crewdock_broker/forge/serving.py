"""Questions about a forge and effects on it, off the loop and outside the repository's lock."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from crewdock_broker.forge import writing
from crewdock_broker.forge.connecting import connect
from crewdock_broker.forge.failures import (
    Forbidden,
    ForgeBusy,
    RateLimited,
    Unauthenticated,
    limit_behind,
)
from crewdock_broker.forge.finding import find_forge
from crewdock_broker.forge.limits import limit_of
from crewdock_broker.forge.reading import Reader
from crewdock_broker.shell import EffectFailed
from crewdock_contracts import effects, forges, subjects
from crewdock_contracts.base import Empty, Message
from crewdock_contracts.effects import Forge, ProjectRef
from crewdock_contracts.errors import Refusal
from crewdock_runtime.link import Link
from crewdock_runtime.threads import in_thread

T = TypeVar("T")
Post = effects.PostComment | effects.PostStatus

_CODES: dict[type[EffectFailed], str] = {
    RateLimited: "rate_limited",
    ForgeBusy: "unavailable",
    Unauthenticated: "forbidden",
    Forbidden: "forbidden",
}
# Their own, so that a slow forge holds up no git, and polling holds up no comment.
_readers, _writers = ThreadPoolExecutor(8, "forge-read"), ThreadPoolExecutor(4, "forge-write")
_queues = WeakValueDictionary[tuple[str, str], asyncio.Lock]()


async def serve(link: Link, admit: Callable[[ProjectRef], ProjectRef]) -> None:
    async def read(site: ProjectRef, question: Callable[[Reader], T]) -> T:
        def ask() -> T:
            with connect(_forge_of(admit(site))) as forge:
                return question(Reader(forge))

        return await _refusing(ask)

    async def find(asked: forges.AskRemote) -> forges.FoundForge:
        admit(asked.site)
        return forges.FoundForge(forge=await _refusing(lambda: find_forge(asked.remote)))

    async def triggers(asked: forges.AskTriggers) -> forges.Triggers:
        return await read(asked.site, lambda reader: reader.triggers(asked.since))

    async def issue(asked: forges.AskIssue) -> forges.Issue:
        return await read(asked.site, lambda reader: reader.issue(asked.number))

    async def pull(asked: forges.AskPull) -> forges.Pull:
        heard = set(asked.heard)
        return await read(asked.site, lambda r: r.pull(asked.number, heard, asked.feedback))

    await link.serve(subjects.FIND_FORGE, find)
    await link.serve(subjects.READ_TRIGGERS, triggers)
    await link.serve(subjects.READ_ISSUE, issue)
    await link.serve(subjects.READ_PULL, pull)


async def post(effect: Post, project: ProjectRef, stop: asyncio.Event) -> Message:
    """Versions of one comment or status go out in order, also after waiting for a limit."""

    def write() -> Message:
        with connect(_forge_of(project)) as forge:
            if isinstance(effect, effects.PostComment):
                return writing.post_comment(forge, effect)
            writing.post_status(forge, effect)
            return Empty()

    what = effect.key if isinstance(effect, effects.PostComment) else effect.commit
    async with _queues.setdefault((project.project_id, what), asyncio.Lock()):
        return await within_limits(effect, project, stop, lambda: in_thread(write, _writers))


async def within_limits(
    effect: Message, project: ProjectRef, stop: asyncio.Event, attempt: Callable[[], Awaitable[T]]
) -> T:
    """Waits while the forge limits requests, and starts the effect again if it met the limit."""
    limit = limit_of(project.forge.url) if project.forge and _needs_the_api(effect) else None
    while True:
        while limit and limit.seconds_left:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), limit.seconds_left)
                raise EffectFailed("It was stopped while it waited for the forge's rate limit.")
        try:
            return await attempt()
        except EffectFailed as error:
            if (limited := limit_behind(error)) is None:
                raise
            limit = limit_of(limited.origin)


def _needs_the_api(effect: Message) -> bool:
    if isinstance(effect, effects.Merge):
        return effect.forge_number is not None
    return isinstance(effect, Post | effects.OpenPullRequest)


def _forge_of(project: ProjectRef) -> Forge:
    if project.forge is None:
        raise EffectFailed("The project has no forge.")
    return project.forge


async def _refusing(work: Callable[[], T]) -> T:
    """Reading changes nothing, so a cancelled caller need not wait for the thread."""
    try:
        return await asyncio.get_running_loop().run_in_executor(_readers, work)
    except EffectFailed as error:
        raise Refusal(_CODES.get(type(error), "invalid"), str(error)) from error
