"""Holds each of a project's sandboxes to the last decision about its network."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from crewdock_broker.journal import Journal
from crewdock_broker.sandbox.protocol import Adapter, Reach, SandboxId
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import ProjectRef, SetNetwork
from crewdock_contracts.environment import Environment


def asked_by(environment: Environment) -> Reach:
    hosts = frozenset(environment.allowed_hosts)
    return Reach(environment.network, hosts, environment.list_refused_hosts)


def narrowed(asked: Reach, decision: SetNetwork | None) -> Reach:
    """An environment may have been made before a revocation, and arrive after it."""
    if decision is None or decision.connected:
        return asked
    allowed = frozenset(decision.allowed_hosts)
    hosts = allowed if asked.everything else allowed & asked.hosts
    return Reach(False, hosts, asked.list_refused_hosts)


class Reaches:
    def __init__(self, adapter: Adapter, journal: Journal) -> None:
        self._adapter, self._journal = adapter, journal
        self._asked: dict[SandboxId, Reach] = {}
        self._unused = set[SandboxId]()
        self._locks = WeakValueDictionary[SandboxId, asyncio.Lock]()

    async def decide(self, project: ProjectRef, decision: SetNetwork) -> None:
        last = self._journal.networks.get(project.project_id)
        if last and 0 < decision.serial < last.serial:
            raise EffectFailed("A later decision about the network came first, and stands.")
        serial = max(decision.serial, last.serial if last else 0)
        await self._journal.note_network(project, decision.model_copy(update={"serial": serial}))
        container = SandboxId.of(project)
        others = {*await self._adapter.existing(), *self._asked} - {container}
        changes = [
            self._follow(sandbox, decision)
            for sandbox in (container, *others)
            if sandbox.project_id == project.project_id
        ]
        # One that cannot be changed must not keep a revocation from the others.
        for failure in await asyncio.gather(*changes, return_exceptions=True):
            if failure:
                raise failure

    async def before_command(self, sandbox: SandboxId, environment: Environment | None) -> None:
        """Costs nothing while the sandbox asks for what it asked for last time."""
        async with self._lock(sandbox):
            self._unused.discard(sandbox)
            decision = self._journal.networks.get(sandbox.project_id)
            if environment:
                asked = asked_by(environment)
            elif decision and not decision.connected:
                asked = Reach(hosts=frozenset(decision.allowed_hosts))
            else:
                return  # A grant stays with the project's container, and ends with it.
            if self._asked.get(sandbox) != asked:
                await self._adapter.sandbox(sandbox).set_reach(narrowed(asked, decision))
                self._asked[sandbox] = asked

    @contextlib.asynccontextmanager
    async def replacing(self, sandbox: SandboxId) -> AsyncIterator[None]:
        """Keeps a decision from giving a network to a sandbox that is being removed."""
        async with self._lock(sandbox):
            self.forget(sandbox)
            yield

    def forget(self, sandbox: SandboxId) -> None:
        self._asked.pop(sandbox, None)
        self._unused.discard(sandbox)

    def keep_closed(self, new: SandboxId) -> None:
        """Until its first command, so that no decision meets it half started."""
        self._unused.add(new)

    async def _follow(self, sandbox: SandboxId, decision: SetNetwork) -> None:
        async with self._lock(sandbox):
            if sandbox in self._unused:
                return
            asked = self._asked.pop(sandbox, None)
            listing = bool(asked and asked.list_refused_hosts)
            granted = Reach(decision.connected, frozenset(decision.allowed_hosts), listing)
            latest = self._journal.networks.get(sandbox.project_id)
            await self._adapter.sandbox(sandbox).set_reach(narrowed(granted, latest))
            if asked and sandbox.checkout:
                self._asked[sandbox] = asked

    def _lock(self, sandbox: SandboxId) -> asyncio.Lock:
        return self._locks.setdefault(sandbox, asyncio.Lock())
