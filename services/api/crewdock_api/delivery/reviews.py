"""What a person can do about a pull request: comment, waive, merge, or propose it again."""

from pathlib import PurePosixPath

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Proposal
from crewdock_api.artifacts.architecture import confirmed_modules
from crewdock_api.delivery import infra, pull_requests, schedule, tasks
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import (
    ActionRow,
    AgentRow,
    CommentRow,
    PlanRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
    UserRow,
)
from crewdock_api.record.transaction import Tx
from crewdock_api.sessions.service import require_open
from crewdock_contracts.actions import GitMerge, PlannedTask
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Commented, GateWaived
from crewdock_contracts.evidence import Waiver
from crewdock_contracts.flow import INFRA
from crewdock_contracts.requests import AddComment

_IN_A_NEW_CHECKOUT = (
    "You are in a new checkout, which has all the merged work. "
    "Make the change, run the tests, and call report_done."
)


async def comment(
    tx: Tx, pull_request: PullRequestRow, said: AddComment, by: UserRow
) -> CommentRow:
    """It returns to an agent as a correction, and does not count against the gates' three."""
    session = await require_open(tx, pull_request.session_id)
    if pull_request.status == "merged":
        raise Refusal("wrong_state", "The pull request is merged.")
    if pull_request.kind == "infra" and not await tx.find(AgentRow, (session.id, INFRA)):
        raise Refusal("agent_not_active", "The Infra Lead is not active, so nobody would read it.")
    actor = Actor(kind="user", id=by.id)
    tx.log(session.id, Commented(pull_request_id=pull_request.id, text=said.text), actor)
    place = f" at {said.path}{f':{said.line}' if said.line else ''}" if said.path else ""
    text = f"A reviewer commented on the pull request{place}:\n\n{said.text}"
    if pull_request.kind == "infra":
        await infra.send_back(tx, pull_request, text, "A reviewer commented.", actor)
    else:
        pull_requests.show(tx, pull_request, "changes_requested", "A reviewer commented.")
        await _reopen_work(tx, session, said.path, text)
    row = CommentRow(id=new_id("cmt"), author=by.name, created_at=now(), **dict(said))
    row.pull_request_id = pull_request.id
    return tx.add(row)


async def _reopen_work(tx: Tx, session: SessionRow, path: str | None, text: str) -> None:
    """A new task, in the conversation of the one that most likely wrote that file."""
    all_tasks = await tasks.of_session(tx, session.id)
    origin = await _author_of(tx, path, [task for task in all_tasks if task.status == "merged"])
    title = f"Answer the review of: {(await tx.get(TaskRow, origin.thread)).title}"[:200]
    planned = PlannedTask(title=title, module=origin.module, description=text)
    task = tasks.add(tx, session.id, planned, len(all_tasks))
    task.thread, task.instruction = origin.thread, f"{text}\n\n{_IN_A_NEW_CHECKOUT}"
    (await tx.get(PlanRow, session.id)).delivered = False
    await schedule.advance(tx, session.id)


async def _author_of(tx: Tx, path: str | None, merged: list[TaskRow]) -> TaskRow:
    modules = await confirmed_modules(tx, tx.project.id)

    def closeness(task: TaskRow) -> tuple[int, int]:
        folder = PurePosixPath(getattr(modules.get(task.module), "path", None) or "")
        holds_it = PurePosixPath(path or "").is_relative_to(folder)
        return len(folder.parts) if holds_it else -1, task.position

    return max(merged, key=closeness)


def waive(tx: Tx, pull_request: PullRequestRow, reason: str, by: Actor) -> None:
    if pull_request.status not in ("blocked", "changes_requested"):
        raise Refusal("wrong_state", "Nothing holds this pull request up.")
    evidence, commit = pull_request.evidence, pull_request.commit
    waivers = [*evidence.waivers, Waiver(commit=commit, by=by.id, reason=reason)]
    pull_request.evidence = evidence.model_copy(update={"waivers": waivers})
    waived = GateWaived(commit=commit, reason=reason, pull_request_id=pull_request.id)
    tx.log(pull_request.session_id, waived, by)
    pull_requests.show(tx, pull_request, "open")


async def merge(tx: Tx, pull_request: PullRequestRow, commit: str, by: Actor) -> ActionRow:
    """Works after the session has closed, which is when most pull requests are read."""
    payload = GitMerge(
        commit=commit,
        into=pull_request.base_branch,
        message=f"Merge: {pull_request.title}",
        pull_request_id=pull_request.id,
    )
    session = await tx.get(SessionRow, pull_request.session_id)
    return await pipeline.propose(tx, Proposal(session, "git_merge", payload, by))


async def propose_again(tx: Tx, session_id: str) -> ActionRow:
    plan = await tx.find(PlanRow, session_id)
    if plan is None or plan.last_task_id is None:
        raise Refusal("wrong_state", "No task has been merged into this session's branch.")
    return await pull_requests.deliver(tx, await tx.get(SessionRow, session_id), plan)
