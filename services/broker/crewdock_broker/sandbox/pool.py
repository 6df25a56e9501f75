"""The sandboxes of tasks and gates: made in time for a command, and ended with their work."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.capacity import Capacity
from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.progress import Caller
from crewdock_broker.sandbox.protocol import Adapter, SandboxId, Spec, mark
from crewdock_broker.sandbox.reach import Reaches
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.environment import Environment
from crewdock_contracts.errors import Refusal
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.threads import in_thread

_WAITING = (
    "Waiting for a sandbox: the broker runs {places} at once, {for_tasks} of them for tasks "
    "(CREWDOCK_MAX_SANDBOXES)."
)
_STARTED_AGAIN = (
    "[This sandbox had ended, and was started again. Its files are as they were, but background "
    "processes and the services' data are gone.]\n"
)
_LOOK_AGAIN_SECONDS = 1
_SHUTDOWN_SECONDS = 2


class Stopped(Exception):
    """The action was cancelled, or the sandbox ended, before the sandbox was ready."""


class _Nobody(Caller):
    """Stands in for the caller of a start that is made ahead, which must never be waited for."""

    async def waiting(self, detail: str | None) -> bool:
        raise Stopped


class _Standby(NamedTuple):
    own: OwnFolders
    environment: Environment


@dataclass
class _Entry:
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    ready_as: str | None = None
    """The fingerprint with which this process has seen it start."""
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)
    starts: set[asyncio.Task[str]] = field(default_factory=set)
    chores: set[asyncio.Task[None]] = field(default_factory=set)
    failures: dict[str, EffectFailed] = field(default_factory=dict)
    """By fingerprint. Who has waited for a start that failed is not made to wait for another."""
    standby: _Standby | None = None
    """A gate's that has run no command yet. It gives way to any sandbox that waits."""


class Pool:
    def __init__(self, adapter: Adapter, reaches: Reaches, settings: BrokerSettings) -> None:
        self._adapter, self._reaches, self._idle_s = adapter, reaches, settings.sandbox_idle_seconds
        self._capacity = Capacity(settings.max_sandboxes)
        self._entries: dict[SandboxId, _Entry] = {}
        self._has_looked = False
        self._chores = Tasks()

    @contextlib.asynccontextmanager
    async def using(
        self, own: OwnFolders, environment: Environment, caller: Caller
    ) -> AsyncIterator[str]:
        """Gives what the command's reader should know about the start, if anything."""
        wanted = spec.of_own(own, environment)
        with self.keeping(own.id) as entry:
            note = ""
            if caller.stop.is_set():
                raise Stopped
            if entry.ready_as != wanted.fingerprint:
                start = asyncio.create_task(self._start(entry, own, environment, wanted, caller))
                entry.starts.add(start)
                start.add_done_callback(entry.starts.discard)
                note = await _unless_stopped(start, caller.stop)
            yield note

    @contextlib.contextmanager
    def keeping(self, sandbox: SandboxId) -> Iterator[_Entry]:
        """Meanwhile it does not count as idle or as left over."""
        entry = self._entries.setdefault(sandbox, _Entry())
        entry.users += 1
        try:
            yield entry
        finally:
            entry.users, entry.last_used = entry.users - 1, time.monotonic()
            if not entry.users and not self._capacity.holds(sandbox):
                del self._entries[sandbox]

    def meanwhile(
        self, sandbox: SandboxId, chore: Coroutine[Any, Any, object]
    ) -> asyncio.Task[Any]:
        """The sandbox is kept until the chore is done. Nobody waits for that."""
        kept = contextlib.ExitStack()
        entry, task = kept.enter_context(self.keeping(sandbox)), self._chores.spawn(chore)
        entry.chores.add(task)
        kept.callback(entry.chores.discard, task)
        task.add_done_callback(lambda _: kept.close())
        return task

    def start_ahead(self, own: OwnFolders, environment: Environment) -> bool:
        """Only with room to spare. If it fails, the first command says why."""

        async def start() -> str:
            with contextlib.suppress(EffectFailed, Refusal, OSError, Stopped):
                await self._start(entry, own, environment, spec.of_own(own, environment), _Nobody())
            return ""

        if not (self._has_looked and self._capacity.is_ample):
            return False
        starting, entry = self.meanwhile(own.id, start()), self._entries[own.id]
        entry.starts.add(starting)
        starting.add_done_callback(entry.starts.discard)
        return True

    def stand_by(self, own: OwnFolders, environment: Environment) -> None:
        if self.start_ahead(own, environment):
            self._entries[own.id].standby = _Standby(own, environment)

    def standing_by(self, project_id: str, environment: Environment | None) -> OwnFolders | None:
        standbys = self._standbys(project_id)
        return next((each.own for each in standbys if each.environment == environment), None)

    def call_up(self, sandbox: SandboxId) -> bool:
        """Ends its standing by. True if it has started, and so may have stopped since."""
        entry = self._entries[sandbox]
        entry.standby = None
        return entry.ready_as is not None

    def knows(self, sandbox: SandboxId) -> bool:
        return sandbox in self._entries

    def is_kept(self, sandbox: SandboxId) -> bool:
        entry = self._entries.get(sandbox)
        return bool(entry and (entry.users or entry.standby))

    def doubt(self, sandbox: SandboxId) -> None:
        """The next command first starts whatever of it has stopped."""
        self._entries[sandbox].ready_as = None

    async def end(self, sandbox: SandboxId) -> None:
        with self.keeping(sandbox) as entry:
            for start in entry.starts:
                start.cancel()
            standby, entry.standby, entry.ready_as = entry.standby, None, None
            async with entry.changing:
                await self._remove(sandbox, entry)
            if standby:
                await in_thread(standby.own.remove)
        if not sandbox.is_gate:
            await self._end_needless_standbys(sandbox.project_id)

    async def finish_chores(self, project_id: str) -> None:
        entries = (e for each, e in self._entries.items() if each.project_id == project_id)
        if chores := [chore for entry in entries for chore in entry.chores]:
            await asyncio.wait(chores)

    async def close(self) -> None:
        for start in [start for entry in self._entries.values() for start in entry.starts]:
            start.cancel()
        await self._chores.close(_SHUTDOWN_SECONDS)

    async def known(self) -> list[SandboxId]:
        """Also finds those that an earlier process left, and counts them against the cap."""
        before = set(self._entries)
        for sandbox in await self._adapter.existing() - before - set(self._entries):
            self._entries[sandbox] = _Entry()
            self._capacity.count_in(sandbox)
        self._has_looked = True
        return list(self._entries)

    async def sweep(self, wanted: Callable[[str, list[str]], Awaitable[list[str]]]) -> None:
        """Ends what a crash or a lost message left. `wanted` picks from a project's tasks."""
        began, sandboxes = time.monotonic(), await self.known()
        for sandbox in sandboxes:
            if sandbox.is_gate and self.knows(sandbox) and not self.is_kept(sandbox):
                await self.end(sandbox)
        for project_id in {sandbox.project_id for sandbox in sandboxes}:
            await self._end_needless_standbys(project_id)
        tasks = [sandbox for sandbox in sandboxes if not sandbox.is_gate]
        for project_id in {task.project_id for task in tasks}:
            own = [task for task in tasks if task.project_id == project_id]
            keep = await wanted(project_id, [task.checkout or "" for task in own])
            for task in own:
                # One that was used meanwhile may belong to a task that has just been retried.
                if task.checkout not in keep and self._is_idle(task, since=began):
                    await self.end(task)

    async def _start(
        self, entry: _Entry, own: OwnFolders, environment: Environment, wanted: Spec, caller: Caller
    ) -> str:
        entry.failures.pop(wanted.fingerprint, None)
        for image in {wanted.image, *(service.image for service in wanted.services)}:
            await self._adapter.pull(image, caller.pulling)
        async with entry.changing:
            if entry.ready_as == wanted.fingerprint:
                return ""
            if earlier := entry.failures.get(wanted.fingerprint):
                raise earlier
            try:
                await self._wait_for_place(own.id, caller)
                note = await self._bring_up(own, environment, wanted, caller)
            except BaseException as failure:
                if isinstance(failure, EffectFailed):
                    entry.failures[wanted.fingerprint] = failure
                # What cannot be removed now is found by the next sweep.
                with contextlib.suppress(EffectFailed):
                    await self._remove(own.id, entry)
                raise
            entry.ready_as = wanted.fingerprint
            return note

    async def _bring_up(
        self, own: OwnFolders, environment: Environment, wanted: Spec, caller: Caller
    ) -> str:
        sandbox = self._adapter.sandbox(own.id)
        earlier = await sandbox.observe() if own.last_environment() else None
        if own.was_in_container():
            container = self._adapter.sandbox(SandboxId.of(own.project.project))
            await container.kill(mark("checkout", own.checkout))
        await in_thread(lambda: spec.make_own_mounts(own))
        async with self._reaches.replacing(own.id):
            if earlier and earlier.fingerprint not in (None, wanted.fingerprint):
                await sandbox.remove()
            if earlier is None:
                self._reaches.keep_closed(own.id)
        await sandbox.start(wanted, caller.waiting)
        own.remember(environment)
        if earlier and (earlier.state, earlier.fingerprint) != ("running", wanted.fingerprint):
            return (f"[{earlier.mishap}]\n" if earlier.mishap else "") + _STARTED_AGAIN
        return (
            f"[{earlier.trouble}\nIt was started afresh.]\n" if earlier and earlier.trouble else ""
        )

    async def _wait_for_place(self, sandbox: SandboxId, caller: Caller) -> None:
        if not self._has_looked:
            await self.known()
        capacity = self._capacity
        admitted, told = capacity.ask(sandbox), False
        while not admitted.is_set():
            await self._end_longest_idle()
            if not (told or admitted.is_set()):
                detail = _WAITING.format(places=capacity.places, for_tasks=capacity.for_tasks)
                told = await caller.waiting(detail)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(admitted.wait(), _LOOK_AGAIN_SECONDS)
        if told:
            await caller.waiting(None)

    async def _end_longest_idle(self) -> None:
        """A task that waits for a person must not keep other work waiting with it."""
        since = time.monotonic() - self._idle_s
        standbys = [sandbox for sandbox, entry in self._entries.items() if entry.standby]
        if idle := standbys or [each for each in self._entries if self._is_idle(each, since)]:
            await self.end(min(idle, key=lambda sandbox: self._entries[sandbox].last_used))

    async def _end_needless_standbys(self, project_id: str) -> None:
        def has_tasks() -> bool:
            return any(each.project_id == project_id and not each.is_gate for each in self._entries)

        while not has_tasks() and (standbys := self._standbys(project_id)):
            await self.end(standbys[0].own.id)

    def _standbys(self, project_id: str) -> list[_Standby]:
        entries = (e for each, e in self._entries.items() if each.project_id == project_id)
        return [entry.standby for entry in entries if entry.standby]

    def _is_idle(self, sandbox: SandboxId, since: float) -> bool:
        entry = self._entries.get(sandbox)
        return entry is not None and not entry.users and entry.last_used <= since

    async def _remove(self, sandbox: SandboxId, entry: _Entry) -> None:
        entry.ready_as = None
        try:
            async with self._reaches.replacing(sandbox):
                await self._adapter.sandbox(sandbox).remove()
        finally:
            self._capacity.leave(sandbox)


async def _unless_stopped(start: asyncio.Task[str], stop: asyncio.Event) -> str:
    stopping = asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([start, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopping.cancel()
        if not start.cancelling():
            start.cancel()
        await asyncio.wait([start])
    if start.cancelled():
        raise Stopped
    return start.result()
