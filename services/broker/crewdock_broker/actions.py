"""Runs each action's effect at most once, and sees that the api learns its outcome."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from crewdock_broker.holds import Holds
from crewdock_broker.journal import Journal
from crewdock_broker.metrics import measured
from crewdock_broker.sandbox.progress import Live
from crewdock_broker.shell import EffectFailed, MayHaveRun
from crewdock_contracts.base import Message
from crewdock_contracts.effects import (
    CallTool,
    Cancel,
    ChangeFile,
    Execute,
    Outcome,
    ProjectRef,
    RunCommand,
)
from crewdock_contracts.errors import Refusal
from crewdock_contracts.subjects import REPORT_OUTCOME
from crewdock_runtime.link import Link
from crewdock_runtime.logs import log
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.text import clean, without_credentials

Perform = Callable[[Execute, asyncio.Event], Awaitable[Message]]
"""The event is set when the action is cancelled."""
KillLeftovers = Callable[[ProjectRef, str], Awaitable[None]]

_NOT_STARTED = "It was stopped before it started."
_UNKNOWN = (
    "The broker stopped while this ran, so it may have taken effect in full, in part or not at "
    "all. It was not run again: check before you repeat it."
)
_SHUTDOWN_SECONDS = 3


@dataclass(frozen=True)
class _Underway:
    project: ProjectRef
    order: Execute | None
    stop: asyncio.Event
    task: asyncio.Task[None]


class Actions:
    def __init__(
        self, link: Link, journal: Journal, holds: Holds, perform: Perform, kill: KillLeftovers
    ) -> None:
        self._link, self._journal, self._holds = link, journal, holds
        self._perform, self._kill_leftovers = perform, kill
        self._underway: dict[str, _Underway] = {}
        self._reporting = set[str]()
        self._effects, self._reports = Tasks(), Tasks()
        self._closing = False

    async def execute(self, order: Execute) -> None:
        self._take_up(order.action_id, order.site, order)

    async def cancel(self, cancel: Cancel) -> None:
        self._take_up(cancel.action_id, cancel.site, None).stop.set()

    async def recover(self) -> None:
        """Settles what the last process left. What can be repeated waits to be asked for again."""
        for begun in await self._journal.unreported():
            if begun.outcome:
                self._report(begun.outcome)
            elif not begun.repeatable:
                self._take_up(begun.action_id, begun.project, None)

    async def abandon(self, project_id: str) -> None:
        """Ends a deleted project's effects, so that none writes to its files afterwards."""
        tasks = [
            each.task for each in self._underway.values() if each.project.project_id == project_id
        ]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self) -> None:
        """Commands end as interrupted. The other effects are repeated by the next process."""
        self._closing = True
        for each in self._underway.values():
            if each.order and _is_repeatable(each.order):
                each.task.cancel()
            else:
                each.stop.set()
        await self._effects.close(_SHUTDOWN_SECONDS)
        await self._reports.close(grace_s=1)

    def _take_up(self, action_id: str, project: ProjectRef, order: Execute | None) -> _Underway:
        if self._closing:
            raise Refusal("unavailable", "The broker is shutting down.")
        if action_id not in self._underway:
            stop = asyncio.Event()
            task = self._effects.spawn(self._settle(action_id, project, order, stop))
            task.add_done_callback(lambda _: self._underway.pop(action_id))
            self._underway[action_id] = _Underway(project, order, stop, task)
        return self._underway[action_id]

    async def _settle(
        self, action_id: str, project: ProjectRef, order: Execute | None, stop: asyncio.Event
    ) -> None:
        """Without an order, the action is cancelled or left over, and is never performed."""
        repeatable = order is not None and _is_repeatable(order)
        tell = Live(self._link, order).waiting if order else None
        # Inside, or a backup could hold the action's effect and not its line in the journal.
        async with self._holds.passing(project.project_id, stop, tell):
            earlier = await self._journal.begin(action_id, project, repeatable)
        if earlier and earlier.outcome:
            self._report(earlier.outcome)
            return
        if earlier:
            await self._kill_leftovers(project, action_id)
        if earlier and not (repeatable and earlier.repeatable):
            outcome = _ended(action_id, project, "unknown", _UNKNOWN)
        elif order is None or stop.is_set():
            outcome = _ended(action_id, project, "failed", _NOT_STARTED)
        else:
            outcome = await measured(order, self._attempt(order, stop))
        # The report does not wait for the disk: a crash in between can only make it `unknown`.
        self._report(outcome)
        await self._journal.finish(outcome)

    async def _attempt(self, order: Execute, stop: asyncio.Event) -> Outcome:
        try:
            result = await self._perform(order, stop)
        except MayHaveRun as failure:
            return _ended(order.action_id, order.site, "unknown", str(failure))
        except (EffectFailed, Refusal) as failure:
            return _ended(order.action_id, order.site, "failed", str(failure))
        except Exception as error:
            log.exception("an effect failed", action_id=order.action_id, kind=order.effect.kind)
            cause = without_credentials(f"The broker failed: {error!r}")[:2000]
            return _ended(order.action_id, order.site, "failed", cause)
        return Outcome(
            action_id=order.action_id,
            project_id=order.site.project_id,
            status="executed",
            result=result.model_dump(mode="json"),
        )

    def _report(self, outcome: Outcome) -> None:
        async def report() -> None:
            try:
                await self._link.insist(REPORT_OUTCOME, outcome)
            except Refusal as refusal:
                log.warning(
                    "an outcome was refused", action_id=outcome.action_id, cause=refusal.detail
                )
                if refusal.problem().status >= 500:
                    return
            finally:
                self._reporting.remove(outcome.action_id)
            self._journal.note_reported(outcome.action_id)

        if outcome.action_id not in self._reporting:
            self._reporting.add(outcome.action_id)
            self._reports.spawn(report())


def _is_repeatable(order: Execute) -> bool:
    return not isinstance(order.effect, RunCommand | ChangeFile | CallTool)


def _ended(
    action_id: str, project: ProjectRef, status: Literal["failed", "unknown"], why: str
) -> Outcome:
    result = {"error": clean(why)}
    return Outcome(action_id=action_id, project_id=project.project_id, status=status, result=result)
