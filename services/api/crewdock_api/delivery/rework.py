"""Sends a pull request back to an agent, for a reviewer's comment or for a conflict."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from crewdock_api.artifacts.architecture import confirmed_modules
from crewdock_api.delivery import infra, pull_requests, schedule, tasks
from crewdock_api.record.tables import AgentRow, PlanRow, PullRequestRow, SessionRow, TaskRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.actions import PlannedTask
from crewdock_contracts.base import Actor
from crewdock_contracts.effects import Merged
from crewdock_contracts.errors import Refusal
from crewdock_contracts.flow import INFRA

_IN_A_NEW_CHECKOUT = (
    "You are in a new checkout, which has all the merged work. "
    "Make the change, run the tests, and call report_done."
)


async def for_comment(
    tx: Tx, pull_request: PullRequestRow, path: str | None, text: str, by: Actor
) -> None:
    if obstacle := await _why_nobody_can(tx, pull_request):
        raise obstacle
    if pull_request.kind == "infra":
        return await infra.send_back(tx, pull_request, text, "A reviewer commented.", by)
    pull_requests.show(tx, pull_request, "changes_requested", "A reviewer commented.")
    task = await _add_task(tx, pull_request, "Answer the review of", path, text)
    task.instruction = f"{text}\n\n{_IN_A_NEW_CHECKOUT}"
    await schedule.advance(tx, task.session_id)
    return None


async def for_conflict(tx: Tx, pull_request: PullRequestRow, merge: Merged) -> None:
    """The result is gated like any other work, and a person merges it anew."""
    branch = pull_request.base_branch
    why = f"It conflicts with {branch} in {', '.join(merge.conflicts)}."
    if obstacle := await _why_nobody_can(tx, pull_request):
        way_out = f"{obstacle.detail} Then merge again, and an agent resolves the conflict."
        return pull_requests.show(tx, pull_request, "open", f"Not merged. {why} {way_out}")
    detail = f"Not merged. {why} An agent is resolving that."
    if pull_request.kind == "infra":
        text = f"The pull request could not be merged. {why} Your files will replace those."
        return await infra.send_back(tx, pull_request, text, detail)
    pull_requests.show(tx, pull_request, "changes_requested", detail)
    task = await _add_task(tx, pull_request, f"Merge {branch} into", merge.conflicts[0], why)
    task.catch_up_with = merge.commit
    await schedule.advance(tx, task.session_id)
    return None


async def _why_nobody_can(tx: Tx, pull_request: PullRequestRow) -> Refusal | None:
    session = await tx.get(SessionRow, pull_request.session_id)
    if session.status != "open":
        return Refusal("session_closed", "Its session is closed. Reopen the session.")
    if pull_request.kind == "infra" and not await tx.find(AgentRow, (session.id, INFRA)):
        return Refusal("agent_not_active", "The Infra Lead is not active. Hand over to it.")
    return None


async def _add_task(
    tx: Tx, pull_request: PullRequestRow, purpose: str, path: str | None, description: str
) -> TaskRow:
    """A new task, in the conversation of the one that most likely wrote that file."""
    session_id = pull_request.session_id
    all_tasks = await tasks.of_session(tx, session_id)
    origin = await _author_of(tx, path, [task for task in all_tasks if task.status == "merged"])
    title = f"{purpose}: {(await tx.get(TaskRow, origin.thread)).title}"[:200]
    planned = PlannedTask(title=title, module=origin.module, description=description)
    task = tasks.add(tx, session_id, planned, len(all_tasks))
    task.thread = origin.thread
    (await tx.get(PlanRow, session_id)).delivered = False
    return task


async def _author_of(tx: Tx, path: str | None, merged: Sequence[TaskRow]) -> TaskRow:
    modules = await confirmed_modules(tx, tx.project.id)

    def closeness(task: TaskRow) -> tuple[int, int]:
        folder = PurePosixPath(getattr(modules.get(task.module), "path", None) or "")
        holds_it = PurePosixPath(path or "").is_relative_to(folder)
        return len(folder.parts) if holds_it else -1, task.position

    return max(merged, key=closeness)
