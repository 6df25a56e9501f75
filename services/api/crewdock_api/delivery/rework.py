"""A pull request that is sent back becomes a task, whose result is gated like any other work."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from crewdock_api.artifacts import architecture
from crewdock_api.delivery import pull_requests, rules, schedule, tasks
from crewdock_api.delivery.facts import SentBack
from crewdock_api.delivery.machines.pull_request import Continued
from crewdock_api.delivery.machines.task import FINISHED
from crewdock_api.record.tables import PlanRow, PullRequestRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions.service import reopen
from crewdock_contracts.actions import PlannedTask
from crewdock_contracts.architecture import Module

_IN_A_NEW_CHECKOUT = (
    "You are in a new checkout, which has all the merged work. "
    "Make the change, run the tests, and call report_done."
)
_TAKE_IN = "A person has added commits to the branch. Keep what they did, and the tests passing."


async def add_task(tx: Tx, sent: SentBack) -> None:
    """Adds a task, in the conversation of the one that most likely wrote that file."""
    if sent.pull_request.author:
        return
    session = await tx.get(SessionRow, sent.pull_request.session_id)
    reopen(tx, session, sent.by)
    modules = await architecture.modules_of(tx, session)
    origin = _author_of(sent.path, await tasks.merged_in(tx, session.id), modules)
    target = sent.pull_request.base_branch
    purpose = f"Merge {target} into" if sent.conflicts_with else sent.purpose
    title = f"{purpose}: {(await tx.get(TaskRow, origin.thread)).title}"[:200]
    planned = PlannedTask(title=title, module=origin.module, description=sent.text)
    task = tasks.add(tx, session, planned, len(await tasks.of_session(tx, session.id)))
    sent.goes_to(task.id)
    task.thread, task.catch_up_with = origin.thread, sent.conflicts_with
    task.instruction = None if sent.conflicts_with else f"{sent.text}\n\n{_IN_A_NEW_CHECKOUT}"
    (await tx.get(PlanRow, session.id)).delivered = False
    await schedule.advance(tx, session.id)


async def add_wish(tx: Tx, session: SessionRow, text: str) -> None:
    """A further wish is a task on the same branch. Its agent is briefed with the work so far."""
    earlier = await tasks.of_session(tx, session.id)
    modules = await architecture.modules_of(tx, session)
    module = rules.mentioned([*modules.values()], text) or earlier[-1].module
    planned = PlannedTask(title=rules.title_of(text), module=module, description=text)
    task = tasks.add(tx, session, planned, len(earlier))
    task.depends_on = [other.id for other in earlier if other.status not in FINISHED]
    (await tx.get(PlanRow, session.id)).delivered = False
    if request := await pull_requests.unmerged(tx, session.id, "code"):
        await pull_requests.apply(tx, request, Continued())
    await schedule.advance(tx, session.id)


async def take_in(
    tx: Tx, session: SessionRow, request: PullRequestRow, commit: str, base: str
) -> None:
    """A task for a person's commits. It needs its agent only for a conflict or a failing gate."""
    earlier = await tasks.of_session(tx, session.id)
    title = f"Take in the commits up to {commit[:12]}"
    planned = PlannedTask(title=title, module=earlier[-1].module, description=_TAKE_IN)
    task = tasks.add(tx, session, planned, len(earlier))
    task.catch_up_with, task.takes_in, task.summary = base, commit, "A person pushed them."
    task.depends_on = [other.id for other in earlier if other.status not in FINISHED]
    (await tx.get(PlanRow, session.id)).delivered = False
    await pull_requests.apply(tx, request, Continued("A person's commits are being tested."))
    await schedule.advance(tx, session.id)


def _author_of(
    path: str | None, merged: Sequence[TaskRow], modules: Mapping[str, Module]
) -> TaskRow:
    def closeness(task: TaskRow) -> tuple[int, int]:
        folder = PurePosixPath(getattr(modules.get(task.module), "path", None) or "")
        holds_it = PurePosixPath(path or "").is_relative_to(folder)
        return len(folder.parts) if holds_it else -1, task.position

    return max(merged, key=closeness)
