"""An effect waits out a full disk or a restart of Docker, and is repeated if that is safe."""

import asyncio
import contextlib
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

from crewdock_broker.sandbox.progress import Caller
from crewdock_broker.sandbox.protocol import Unreachable
from crewdock_broker.sandbox.watch import Watch
from crewdock_broker.shell import DiskFull, EffectFailed, MayHaveRun
from crewdock_contracts import effects
from crewdock_contracts.base import Message
from crewdock_contracts.errors import Refusal
from crewdock_runtime.room import shortage

ENGINE_PATIENCE_SECONDS = 120
_TRIES = 5
"""It may be the effect itself that fills the disk."""
_LOOK_AGAIN_SECONDS = 0.5
_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|Out of diskspace")
_IN_DOUBT = (
    "so this may have taken effect in full, in part or not at all. It was not run again: "
    "check before you repeat it."
)

_POSTS = effects.PostComment | effects.PostStatus
_NEEDS_NO_ROOM = (
    _POSTS | effects.StopContainer | effects.RemoveContainer | effects.SetNetwork | effects.ReadJob
)
_NEEDS_NO_SANDBOX = (
    _POSTS | effects.ChangeFile | effects.Commit | effects.OpenPullRequest | effects.ReadJob
)


class Outages:
    def __init__(self, directory: Path, watch: Watch) -> None:
        self._directory, self._watch = directory, watch
        self._users_folders = Counter[Path]()
        """Those that an effect is using."""

    def shortages(self) -> list[str]:
        return [*filter(None, map(shortage, [self._directory, *+self._users_folders]))]

    async def outlast(
        self,
        effect: Message,
        user_folder: Path | None,
        caller: Caller,
        attempt: Callable[[], Awaitable[Message]],
    ) -> Message:
        folders, tries = [user_folder] if user_folder else [], 0
        self._users_folders.update(folders)
        try:
            while True:
                await self._wait(effect, [self._directory, *folders], caller)
                tries, losses = tries + 1, self._watch.losses
                try:
                    return await attempt()
                except (EffectFailed, Refusal, OSError) as failure:
                    is_lost = await self._was_cut_off(effect, failure, losses)
                    if _must_not_repeat(effect, caller):
                        raise _as_told(failure, is_lost) from None
                    if tries == _TRIES or not (is_lost or _lacked_room(failure)):
                        raise
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        finally:
            self._users_folders.subtract(folders)

    async def _was_cut_off(self, effect: Message, failure: Exception, losses: int) -> bool:
        if isinstance(effect, _NEEDS_NO_SANDBOX):
            return False
        if self._watch.problem and not self._engine_may_return():
            return False
        was_lost = isinstance(failure, Unreachable) or self._watch.losses != losses
        return was_lost or await self._watch.is_gone()

    async def _wait(self, effect: Message, folders: list[Path], caller: Caller) -> None:
        told = None
        while obstacle := self._obstacle(effect, folders):
            if obstacle != told and await caller.waiting(obstacle):
                told = obstacle
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(caller.stop.wait(), _LOOK_AGAIN_SECONDS)
                raise EffectFailed(f"It was stopped before it started. {obstacle}")
        if told:
            await caller.waiting(None)

    def _obstacle(self, effect: Message, folders: list[Path]) -> str | None:
        if not isinstance(effect, _NEEDS_NO_SANDBOX) and self._engine_may_return():
            return self._watch.problem
        needed = [] if isinstance(effect, _NEEDS_NO_ROOM) else folders
        return next(filter(None, map(shortage, needed)), None)

    def _engine_may_return(self) -> bool:
        """It is away, and has not been for long."""
        if self._watch.problem is None or self._watch.lost_at is None:
            return False
        return time.monotonic() - self._watch.lost_at < ENGINE_PATIENCE_SECONDS


def _must_not_repeat(effect: Message, caller: Caller) -> bool:
    """A failed file change has changed nothing, and nor has a command that was never sent."""
    if isinstance(effect, effects.RunCommand):
        return caller.has_sent.is_set()
    return isinstance(effect, effects.CallTool)


def _as_told(failure: Exception, is_lost: bool) -> Exception:
    """For an effect that may have begun."""
    if is_lost:
        return MayHaveRun(f"What runs the sandboxes went away, {_IN_DOUBT}")
    if isinstance(failure, OSError) and _lacked_room(failure):
        return MayHaveRun(f"The disk is full, {_IN_DOUBT}")
    return failure


def _lacked_room(failure: Exception) -> bool:
    return isinstance(failure, DiskFull) or bool(_NO_ROOM.search(str(failure)))
