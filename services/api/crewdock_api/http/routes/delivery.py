"""Tasks and pull requests."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Query

from crewdock_api.actions.views import action_view
from crewdock_api.delivery import (
    answers,
    controls,
    landing,
    proposing,
    rebasing,
    reviews,
    steering,
    tasks,
)
from crewdock_api.http.access import Calling, needs, new_router
from crewdock_api.http.paging import Paged, Part
from crewdock_api.projects import repository, spend
from crewdock_api.record.tables import CommentRow, PullRequestRow, TaskRow
from crewdock_api.record.transaction import Reader, view
from crewdock_contracts.actions import Action
from crewdock_contracts.limits import CommitId
from crewdock_contracts.queries import Diff
from crewdock_contracts.requests import (
    AddComment,
    AddReview,
    MergePullRequest,
    Retry,
    TellTask,
    Waive,
)
from crewdock_contracts.resources import Accepted, Comment, Page, PullRequest, PullRequestTask, Task

router = new_router("delivery")


async def _task(reader: Reader, task: TaskRow) -> Task:
    cost_usd = await spend.cost_usd(reader, task.session_id, task.thread)
    evidence = task.evidence.model_copy(update={"cost_usd": cost_usd})
    return view(
        Task,
        task,
        evidence=evidence,
        waivable=task.step_if_waived is not None,
        question=task.detail if task.waits_for == "answer" else None,
        assumptions=task.assumptions or [],
        must_pass=task.must_pass or [],
    )


async def _pull_request(reader: Reader, row: PullRequestRow) -> PullRequest:
    query = sa.select(CommentRow).filter_by(pull_request_id=row.id).order_by(CommentRow.created_at)
    comments = [await _comment(reader, row, each) for each in await reader.all(query)]
    own = [view(PullRequestTask, task) for task in await tasks.of_pull_request(reader, row)]
    return view(PullRequest, row, comments=comments, tasks=own)


async def _comment(reader: Reader, row: PullRequestRow, comment: CommentRow) -> Comment:
    return view(Comment, comment, answer=await answers.answer_to(reader, row, comment))


@router.get("/sessions/{session_id}/tasks", **needs("viewer"))
async def list_tasks(caller: Calling, session_id: str, window: Paged) -> Page[Task]:
    query = sa.select(TaskRow).filter_by(session_id=session_id).order_by(TaskRow.position)
    async with caller.api.read() as reader:
        rows, more = await window.rows(reader, query)
        return Page(items=[await _task(reader, row) for row in rows], more=more)


@router.get("/tasks/{task_id}", **needs("viewer"))
async def get_task(caller: Calling, task_id: str) -> Task:
    async with caller.api.read() as reader:
        return await _task(reader, await reader.get(TaskRow, task_id))


@router.get("/tasks/{task_id}/diff", **needs("viewer"))
async def get_task_diff(caller: Calling, task_id: str, part: Part) -> Diff:
    """Until its agent has handed the work in, this includes what is not committed."""
    async with caller.api.read() as reader:
        task = await reader.get(TaskRow, task_id)
    if task.base is None:
        return Diff(files=[])
    commit, checkout = (
        task.commit or task.base,
        task.id if task.step in ("work", "commit") else None,
    )
    return await repository.diff(
        caller.api, caller.project_id, task.base, commit, part, checkout=checkout
    )


@router.post("/tasks/{task_id}/messages", status_code=202, **needs("developer"))
async def tell_task(caller: Calling, task_id: str, body: TellTask) -> Accepted:
    """Steers the task's agent at its next step, answers it, or sends a blocked task back."""
    async with caller.transaction() as tx:
        return await steering.tell(tx, await tx.get(TaskRow, task_id), body.text, caller.actor)


@router.post("/tasks/{task_id}/retry", **needs("developer"))
async def retry_task(caller: Calling, task_id: str, body: Retry | None = None) -> Task:
    if body and body.newest_base:
        await rebasing.retry(caller.api, task_id, caller.actor)
    else:
        async with caller.transaction() as tx:
            await controls.retry(tx, await tx.get(TaskRow, task_id), caller.actor)
    return await get_task(caller, task_id)


@router.post("/tasks/{task_id}/cancel", **needs("developer"))
async def cancel_task(caller: Calling, task_id: str) -> Task:
    async with caller.transaction() as tx:
        await controls.cancel(tx, await tx.get(TaskRow, task_id))
    return await get_task(caller, task_id)


@router.post("/tasks/{task_id}/waive", **needs("maintainer"))
async def waive_task_gate(caller: Calling, task_id: str, body: Waive) -> Task:
    async with caller.transaction() as tx:
        await controls.waive(tx, await tx.get(TaskRow, task_id), body.reason, caller.actor)
    return await get_task(caller, task_id)


@router.post("/sessions/{session_id}/pull-request", status_code=201, **needs("maintainer"))
async def propose_pull_request(caller: Calling, session_id: str) -> Action:
    """Proposes what is merged so far, or again after an `open_pr` was rejected or failed."""
    async with caller.transaction() as tx:
        action = await proposing.deliver_again(tx, session_id)
    return action_view(action)


@router.get("/projects/{project_id}/pull-requests", **needs("viewer"))
async def list_pull_requests(
    caller: Calling, project_id: str, window: Paged, session_id: str | None = None
) -> Page[PullRequest]:
    """Newest first."""
    query = sa.select(PullRequestRow).filter_by(project_id=project_id)
    query = query.filter_by(session_id=session_id) if session_id else query
    async with caller.api.read() as reader:
        rows, more = await window.rows(reader, query.order_by(PullRequestRow.created_at.desc()))
        landing.look_soon(caller.api, rows)
        return Page(items=[await _pull_request(reader, row) for row in rows], more=more)


@router.get("/pull-requests/{pull_request_id}", **needs("viewer"))
async def get_pull_request(caller: Calling, pull_request_id: str) -> PullRequest:
    async with caller.api.read() as reader:
        row = await reader.get(PullRequestRow, pull_request_id)
        landing.look_soon(caller.api, [row])
        return await _pull_request(reader, row)


@router.get("/pull-requests/{pull_request_id}/diff", **needs("viewer"))
async def get_pull_request_diff(
    caller: Calling,
    pull_request_id: str,
    part: Part,
    commit: Annotated[CommitId | None, Query(description="Else its newest.")] = None,
    since: Annotated[
        CommitId | None, Query(description="An earlier commit. Else its base.")
    ] = None,
) -> Diff:
    async with caller.api.read() as reader:
        row = await reader.get(PullRequestRow, pull_request_id)
    between = (since or row.base, commit or row.commit)
    return await repository.diff(caller.api, caller.project_id, *between, part, exact=bool(since))


@router.post("/pull-requests/{pull_request_id}/comments", status_code=201, **needs("developer"))
async def add_comment(caller: Calling, pull_request_id: str, body: AddComment) -> Comment:
    async with caller.transaction() as tx:
        row = await tx.get(PullRequestRow, pull_request_id)
        return await _comment(tx, row, await reviews.comment(tx, row, body, caller.user))


@router.post("/pull-requests/{pull_request_id}/reviews", status_code=201, **needs("developer"))
async def add_review(caller: Calling, pull_request_id: str, body: AddReview) -> Page[Comment]:
    """Several comments, which return to an agent as one correction."""
    async with caller.transaction() as tx:
        row = await tx.get(PullRequestRow, pull_request_id)
        kept = await reviews.send_back(tx, row, body.comments, caller.user.name, caller.actor)
        return Page(items=[await _comment(tx, row, each) for each in kept])


@router.post("/pull-requests/{pull_request_id}/waive", **needs("maintainer"))
async def waive_pull_request_gate(
    caller: Calling, pull_request_id: str, body: Waive
) -> PullRequest:
    """For infra files that were kept from the forge, this also proposes their `open_pr`."""
    async with caller.transaction() as tx:
        row = await tx.get(PullRequestRow, pull_request_id)
        await reviews.waive(tx, row, body.reason, caller.actor)
    return await get_pull_request(caller, pull_request_id)


@router.post("/pull-requests/{pull_request_id}/merge", status_code=201, **needs("maintainer"))
async def merge_pull_request(
    caller: Calling, pull_request_id: str, body: MergePullRequest
) -> Action:
    """Proposes a `git_merge` of exactly that commit. Into a protected branch it needs approval."""
    async with caller.transaction() as tx:
        row = await tx.get(PullRequestRow, pull_request_id)
        action = await reviews.merge(tx, row, body.commit, caller.actor)
    return action_view(action)
