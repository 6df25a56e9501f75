"""The way of every command: to its sandbox, with its variables, within its limits."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from crewdock_broker.folders import ProjectFolders
from crewdock_broker.sandbox.limits import DiskLimit, DiskLimits
from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.pool import Pool, Stopped
from crewdock_broker.sandbox.progress import Caller
from crewdock_broker.sandbox.protocol import (
    ANY_COMMAND,
    KILLED,
    Adapter,
    Command,
    NotRunning,
    Sandbox,
    SandboxId,
    mark,
)
from crewdock_broker.sandbox.reach import Reaches
from crewdock_broker.sandbox.secrets import Secrets
from crewdock_broker.sandbox.variables import CACHE, variables_of
from crewdock_broker.shell import DiskFull, EffectFailed, SandboxLost, Streams
from crewdock_contracts.effects import CommandResult
from crewdock_contracts.environment import Environment
from crewdock_contracts.limits import COMMAND_SECONDS

_NO_CONTAINER = "The project's container is not running. Start it, then try again."
_LOST = "The sandbox was stopped or removed while it was in use, or a command killed it."


@dataclass(frozen=True)
class Surroundings:
    adapter: Adapter
    pool: Pool
    reaches: Reaches
    disks: DiskLimits
    secrets: Secrets
    salvage: Callable[[ProjectFolders, str], None]
    """Is offered a checkout whose own sandbox has been removed, before its folder is. It blocks."""


class SandboxShell:
    """A `Shell`. With no environment, its sandbox is the project's container."""

    def __init__(
        self, around: Surroundings, own: OwnFolders, environment: Environment | None, caller: Caller
    ) -> None:
        self.checkout = own.checkout
        self._around, self._own, self._environment, self._caller = around, own, environment, caller
        self._id = own.id if environment else SandboxId.of(own.project.project)
        self._sandbox = around.adapter.sandbox(self._id)

    async def run(self, command: str, timeout_s: int, *, setup: bool = False) -> CommandResult:
        order = self._order(command, timeout_s)
        try:
            if self._environment:
                return await self._in_own_sandbox(order, setup, self._environment)
            return await self._within_limits(order, setup)
        except Stopped:
            return CommandResult(exit_code=KILLED, output="", interrupted=True)
        except NotRunning:
            raise EffectFailed(_NO_CONTAINER) from None

    async def run_aside(self, command: str, streams: Streams) -> CommandResult:
        caller = Caller(self._caller.action_id, streams.stop)
        order = replace(
            self._order(command, COMMAND_SECONDS), on_output=streams.on_output, input=streams.input
        )
        aside = SandboxShell(self._around, self._own, self._environment, caller)
        return await aside._within_limits(order, setup=False)

    def _order(self, command: str, timeout_s: int) -> Command:
        return Command(
            line=command,
            folder=f"/workspace/{self.checkout}",
            variables=variables_of(self.checkout, self._environment),
            timeout_s=timeout_s,
            marks=ANY_COMMAND
            + mark("action", self._caller.action_id)
            + mark("checkout", self.checkout),
            stop=asyncio.Event(),
            on_output=self._caller.add_output,
        )

    async def _in_own_sandbox(
        self, order: Command, setup: bool, environment: Environment, may_start_again: bool = True
    ) -> CommandResult:
        pool, is_judged = self._around.pool, setup or self._id.is_gate
        async with pool.using(self._own, environment, self._caller) as before:
            try:
                result = await self._within_limits(order, setup)
            except NotRunning:
                pool.doubt(self._id)
                if is_judged or not may_start_again:
                    raise await self._lost() from None
                return await self._in_own_sandbox(order, setup, environment, may_start_again=False)
            failed = result.exit_code and not result.interrupted
            if failed and is_judged and result.exit_code == KILLED and not await self._answers():
                pool.doubt(self._id)
                raise await self._lost()
            after = await self._trouble() if failed and environment.services else ""
        return result.model_copy(update={"output": before + result.output + after})

    async def _lost(self) -> SandboxLost:
        with contextlib.suppress(EffectFailed):
            if mishap := (await self._sandbox.observe()).mishap:
                return SandboxLost(f"The sandbox ended while it was in use. {mishap}")
        return SandboxLost(_LOST)

    async def _answers(self) -> bool:
        """An adapter may call a sandbox running for a moment after it has died."""
        with contextlib.suppress(NotRunning):
            return (await self._sandbox.run(_chore("true"))).exit_code == 0
        return False

    async def _trouble(self) -> str:
        if trouble := (await self._sandbox.observe()).trouble:
            self._around.pool.doubt(self._id)
            return f"\n[{trouble}]\n"
        return ""

    async def _within_limits(self, order: Command, setup: bool) -> CommandResult:
        await self._around.reaches.before_command(self._id, self._environment)
        limits = self._around.disks.of(self._own, self._environment)
        before = [limit.allowance.breaches for limit in limits]
        with contextlib.ExitStack() as watching:
            for limit in limits:
                watching.enter_context(limit.allowance.stopping(order.stop))
            async with self._caller.following(order.stop):
                result = await self._send(order, setup)
        for limit, breaches in zip(limits, before, strict=True):
            await limit.allowance.check()
            result = await self._told_of(limit, result, limit.allowance.breaches > breaches)
        return self._minding_the_disk(result, is_judged=setup or self._own.id.is_gate)

    def _minding_the_disk(self, result: CommandResult, is_judged: bool) -> CommandResult:
        """A failure on a full disk is no verdict on the code."""
        failed = result.exit_code and not result.interrupted
        if not (failed and (problem := self._own.project.shortage())):
            return result
        if is_judged:
            raise DiskFull(problem)
        return result.model_copy(update={"output": f"{result.output}\n[{problem}]\n"})

    async def _send(self, order: Command, setup: bool) -> CommandResult:
        granted = self._environment.secrets if self._environment else []
        self._caller.has_sent.set()
        try:
            return await self._around.secrets.run(self._sandbox, order, granted, setup=setup)
        except NotRunning:
            self._caller.has_sent.clear()
            raise

    async def _told_of(self, limit: DiskLimit, result: CommandResult, now: bool) -> CommandResult:
        if not now and limit.told == limit.allowance.breaches:
            return result
        limit.told = limit.allowance.breaches
        if limit.is_cache:
            await clear(self._sandbox, CACHE)
        killed = {"exit_code": KILLED, "interrupted": self._caller.stop.is_set()} if now else {}
        return result.model_copy(update={"output": result.output + limit.sentence, **killed})


async def clear(sandbox: Sandbox, folder: str) -> None:
    """From inside, where no link that the sandbox planted can lead anywhere."""
    with contextlib.suppress(EffectFailed):
        await sandbox.run(_chore('chmod -R u+rwx "$OLD"; rm -rf "$OLD"', OLD=folder))


def _chore(line: str, **variables: str) -> Command:
    return Command(line, "/", variables, 60, "", asyncio.Event(), lambda _: None)
