"""Serves the broker's contracts on a link: NATS for a broker, a WebSocket for a runner."""

import asyncio
import contextlib
import os
import shutil
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from crewdock_broker import handlers as repository
from crewdock_broker import pruning
from crewdock_broker.actions import Actions
from crewdock_broker.builds.building import Builds
from crewdock_broker.files.changing import change_file
from crewdock_broker.files.looking import look
from crewdock_broker.folders import ProjectFolders
from crewdock_broker.forge import serving as forge
from crewdock_broker.holds import Holds
from crewdock_broker.journal import Journal
from crewdock_broker.mcp.servers import Servers
from crewdock_broker.outages import Outages
from crewdock_broker.repository.fetches import Fetches
from crewdock_broker.sandbox import usage
from crewdock_broker.sandbox.containers import Containers
from crewdock_broker.sandbox.jobs import Jobs
from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.progress import Caller, Live
from crewdock_broker.sandbox.protocol import Adapter, SandboxId, Unreachable
from crewdock_broker.sandbox.sandboxes import Sandboxes
from crewdock_broker.sandbox.watch import Watch
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed, SandboxLost
from crewdock_broker.storage import Storage
from crewdock_contracts import effects, subjects
from crewdock_contracts.actions import Background
from crewdock_contracts.base import Empty, Message
from crewdock_contracts.effects import PROJECT_CHECKOUT, Execute, ProjectRef
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.queries import About, EndSandbox, Look, Observed, Prune, Text
from crewdock_runtime.link import Link
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.threads import in_thread

_NO_GIT = "git is not installed where the broker runs. Install it with your package manager."
_TOO_SLOW = (
    "What runs the sandboxes has not answered yet. Check that `docker version` works, or on a "
    "cluster that the broker may reach the API server."
)


class Broker:
    def __init__(
        self,
        link: Link,
        directory: Path,
        storage: Storage,
        adapter: Adapter,
        settings: BrokerSettings,
    ) -> None:
        self._link, self._storage, self._settings = link, storage, settings
        self._tasks, self._adapter = Tasks(), adapter
        self._journal = Journal(directory / "journal.db")
        self._holds = Holds(directory)
        self._containers = Containers(adapter, self._journal)
        self._sandboxes = Sandboxes(link, adapter, self._journal, settings, repository.salvage)
        self._builds = Builds(adapter, os.environ, settings.build_seconds)
        self._jobs, self._mcp = Jobs(self._tasks), Servers(settings.mcp_tokens, self._tasks)
        self._watch = Watch(link, adapter, self._containers, self._journal, self._tasks)
        self._outages = Outages(directory, self._watch)
        self._actions = Actions(
            link, self._journal, self._holds, self._perform, self._sandboxes.kill
        )
        self._fetches = Fetches()
        # Searches have their own threads, so that slow ones hold up no write.
        self._lookers = ThreadPoolExecutor(4, "look")
        self._editing = defaultdict[str, asyncio.Lock](asyncio.Lock)

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        try:
            await self._start()
            yield
        finally:
            await self._actions.close()
            await self._fetches.close()
            await self._tasks.close()
            await self._sandboxes.close()
            await self._journal.close()
            await self._adapter.close()
            self._lookers.shutdown(wait=False, cancel_futures=True)

    def problems(self) -> list[str]:
        sandboxes = self._watch.problem or self._adapter.condition().problem
        found = (sandboxes, *self._outages.shortages(), None if shutil.which("git") else _NO_GIT)
        return [problem for problem in found if problem]

    async def _start(self) -> None:
        self._tasks.spawn(self._watch.follow_events())
        self._tasks.every(self._settings.container_sweep_seconds, self._watch.sweep)
        self._tasks.every(self._settings.container_sweep_seconds, self._sweep)
        self._tasks.every(usage.INTERVAL_S, self._sandboxes.disks.check_all)
        for prune in (self._journal.prune, self._jobs.prune, self._mcp.prune, self._fetches.prune):
            self._tasks.every(60, prune)
        self._tasks.every(3600, partial(repository.prune_spares, self._storage.private_folders))
        await self._actions.recover()
        await self._link.serve(subjects.EXECUTE, self._actions.execute)
        await self._link.serve(subjects.CANCEL, self._actions.cancel)
        await self._link.serve(subjects.LOOK, self._look)
        await self._link.serve(subjects.OBSERVE, self._observe)
        await self._link.serve(subjects.END_SANDBOX, self._end_sandbox)
        await self._link.serve(subjects.PRUNE, self._holds.before(self._prune))
        await self._link.serve(subjects.PURGE, self._holds.before(self._purge))
        await repository.serve(
            self._link, self._folders_of, self._sandboxes.shells, self._fetches, self._holds
        )
        await forge.serve(self._link, self._storage.admit)
        try:
            await asyncio.wait_for(self._watch.has_tried.wait(), 10)
        except TimeoutError:
            self._watch.problem = _TOO_SLOW
        if self._watch.problem is None:
            await self._watch.catch_up()

    async def _sweep(self) -> None:
        await self._sandboxes.sweep(await in_thread(self._storage.task_checkouts))

    async def _perform(self, order: Execute, stop: asyncio.Event) -> Message:
        project, live = self._storage.admit(order.site), Live(self._link, order)
        caller, folder = Caller(order.action_id, stop, live), None
        with contextlib.suppress(Refusal):  # An effect that needs the folder says so itself.
            folder = self._storage.user_folder_of(project)
        attempt = partial(self._attempt, order, project, caller, live)
        return await self._outages.outlast(order.effect, folder, caller, attempt)

    async def _attempt(
        self, order: Execute, project: ProjectRef, caller: Caller, live: Live
    ) -> Message:
        stop = caller.stop
        match effect := order.effect:
            case effects.StartContainer():
                return await self._start_container(project, effect, live)
            case effects.StopContainer():
                await self._containers.stop(project)
            case effects.RemoveContainer():
                await self._containers.remove(project)
            case effects.SetNetwork():
                await self._set_network(project, effect)
            case effects.RunCommand() | effects.ListTools() | effects.CallTool():
                return await self._in_sandbox(project, effect, caller)
            case effects.ReadJob():
                return await self._read_job(project, effect.background)
            case effects.BuildImage():
                folders = self._folders_of(project)
                return await self._builds.perform(folders, effect, live, stop) or Empty()
            case effects.ChangeFile():
                return await self._change_file(project, effect)
            case effects.PostComment() | effects.PostStatus():
                return await forge.post(effect, project, stop)
            case _:
                attempt = partial(self._on_repository, project, effect, caller)
                return await forge.within_limits(effect, project, stop, attempt)
        return Empty()

    async def _in_sandbox(
        self,
        project: ProjectRef,
        effect: effects.RunCommand | effects.ListTools | effects.CallTool,
        caller: Caller,
    ) -> Message:
        folders, id = await self._folders_with(project, effect.checkout), project.project_id
        shell = self._sandboxes.shells(folders, caller).of(effect.checkout, effect.environment)
        if isinstance(effect, effects.ListTools):
            return await self._mcp.tools(id, shell, effect.servers, caller.stop)
        if isinstance(effect, effects.CallTool):
            return await self._mcp.call(id, shell, effect.server, effect.call, caller.stop)
        if effect.terminal.background:
            return await self._jobs.start(caller.action_id, shell, effect.terminal.command)
        result = await shell.run(effect.terminal.command, effect.terminal.timeout_s)
        if effect.environment:
            self._sandboxes.expect_gate(folders, effect.environment)
        return await repository.with_left_out(result, folders, effect.checkout)

    async def _read_job(self, project: ProjectRef, asked: Background) -> Message:
        if news := await self._jobs.read(asked.job, stop=asked.stop):
            return news
        await self._sandboxes.kill(project, asked.job)
        raise EffectFailed("That job has ended, long ago or with a restart of the broker.")

    async def _on_repository(
        self, project: ProjectRef, effect: repository.RepositoryEffect, caller: Caller
    ) -> Message:
        """Each can be repeated. Once is enough: it may be the tests that kill their sandbox."""
        folders = self._folders_of(project)
        shells = self._sandboxes.shells(folders, caller)
        if isinstance(effect, effects.PrepareCheckout) and effect.checkout != PROJECT_CHECKOUT:
            for environment in filter(None, (suite.environment for suite in effect.suites)):
                own = OwnFolders(folders, effect.checkout)
                await self._sandboxes.expect_commands(own, environment)
                self._sandboxes.expect_gate(folders, environment)
        with contextlib.suppress(SandboxLost):
            return await repository.perform(effect, folders, shells)
        return await repository.perform(effect, folders, shells)

    async def _start_container(
        self, project: ProjectRef, effect: effects.StartContainer, live: Live
    ) -> Message:
        started = await self._containers.start(self._folders_of(project), effect, live.pulling)
        self._sandboxes.reaches.forget(SandboxId.of(project))
        return started

    async def _set_network(self, project: ProjectRef, decision: effects.SetNetwork) -> None:
        async with self._containers.locks[project.project_id]:
            # An api that numbers no decision knows no sandbox but the project's container.
            if decision.connected and not decision.serial:
                await self._containers.require_running(project)
            await self._sandboxes.reaches.decide(project, decision)

    async def _end_sandbox(self, asked: EndSandbox) -> None:
        try:
            await self._sandboxes.end(SandboxId.of(self._storage.admit(asked.site), asked.checkout))
        except Unreachable as failure:
            raise Unavailable(str(failure)) from None

    async def _change_file(self, project: ProjectRef, effect: effects.ChangeFile) -> Message:
        folders = await self._folders_with(project, effect.checkout)
        async with self._editing[project.project_id]:
            changed = await in_thread(lambda: change_file(folders, effect.checkout, effect.change))
        return await repository.with_left_out(changed, folders, effect.checkout)

    async def _look(self, asked: Look) -> Text:
        if (checkout := asked.checkout) is None:
            return await repository.look_committed(
                self._folders_of(asked.site), asked.query, asked.commit
            )
        folders = await self._folders_with(asked.site, checkout)
        return await in_thread(lambda: look(folders, checkout, asked.query), self._lookers)

    async def _observe(self, about: About) -> Observed:
        try:
            return await self._containers.observe(self._storage.admit(about.site))
        except Unreachable as failure:
            raise Unavailable(str(failure)) from None

    async def _prune(self, asked: Prune) -> None:
        await pruning.prune(asked, self._folders_of(asked.site), self._sandboxes, self._builds)

    async def _purge(self, about: About) -> None:
        project = self._storage.admit(about.site)
        if self._outages.shortages():
            # Its files go first, since the journal can note nothing until there is room.
            self._journal.purged.add(project.project_id)
            await self._clear_away(project, self._adapter.sandbox(SandboxId.of(project)).remove)
        await self._journal.mark_purged(project.project_id)
        await self._clear_away(project, partial(self._remove_container_and_images, project))

    async def _remove_container_and_images(self, project: ProjectRef) -> None:
        await self._containers.remove(project)
        await self._builds.remove(project)

    async def _clear_away(
        self, project: ProjectRef, remove_container: Callable[[], Awaitable[None]]
    ) -> None:
        await self._actions.abandon(project.project_id)
        try:
            await self._sandboxes.end_all(project)
            await remove_container()
        except Unreachable as failure:
            raise Unavailable(str(failure)) from None
        # Each api's sweep asks, so two requests can be here at once.
        async with self._editing[project.project_id]:
            await in_thread(lambda: self._storage.remove(project))

    def _folders_of(self, project: ProjectRef) -> ProjectFolders:
        if project.project_id in self._journal.purged:
            raise Refusal("not_found", "The project has been deleted.")
        return self._storage.folders_of(project)

    async def _folders_with(self, project: ProjectRef, checkout: str) -> ProjectFolders:
        folders = self._folders_of(project)
        if checkout == PROJECT_CHECKOUT:
            await repository.ensure_project_checkout(folders)
        return folders
