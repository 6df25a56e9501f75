"""What a person can do about a pull request: comment, waive, merge, or propose it again."""

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Proposal
from crewdock_api.delivery import pull_requests, rework
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import (
    ActionRow,
    CommentRow,
    PlanRow,
    PullRequestRow,
    SessionRow,
    UserRow,
)
from crewdock_api.record.transaction import Tx, view
from crewdock_contracts.actions import GitMerge, OpenPr
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Commented, GateWaived
from crewdock_contracts.evidence import Waiver
from crewdock_contracts.requests import AddComment


async def comment(
    tx: Tx, pull_request: PullRequestRow, said: AddComment, by: UserRow
) -> CommentRow:
    """It returns to an agent as a correction, and does not count against the gates' three."""
    if pull_request.status == "merged":
        raise Refusal("wrong_state", "The pull request is merged.")
    actor = Actor(kind="user", id=by.id)
    commented = Commented(pull_request_id=pull_request.id, text=said.text)
    tx.log(pull_request.session_id, commented, actor)
    place = f" at {said.path}{f':{said.line}' if said.line else ''}" if said.path else ""
    text = f"A reviewer commented on the pull request{place}:\n\n{said.text}"
    await rework.for_comment(tx, pull_request, said.path, text, actor)
    row = CommentRow(id=new_id("cmt"), author=by.name, created_at=now(), **dict(said))
    row.pull_request_id = pull_request.id
    return tx.add(row)


async def waive(tx: Tx, pull_request: PullRequestRow, reason: str, by: Actor) -> None:
    withheld = pull_requests.is_withheld(tx, pull_request)
    holds = ("blocked", "changes_requested", *(["open"] if withheld else []))
    if pull_request.status not in holds:
        raise Refusal("wrong_state", "Nothing holds this pull request up.")
    evidence, commit = pull_request.evidence, pull_request.commit
    waivers = [*evidence.waivers, Waiver(commit=commit, by=by.id, reason=reason)]
    pull_request.evidence = evidence.model_copy(update={"waivers": waivers})
    waived = GateWaived(commit=commit, reason=reason, pull_request_id=pull_request.id)
    tx.log(pull_request.session_id, waived, by)
    pull_requests.show(tx, pull_request, "open")
    if withheld:
        session = await tx.get(SessionRow, pull_request.session_id)
        await pipeline.propose(tx, Proposal(session, "open_pr", view(OpenPr, pull_request), by))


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
    if plan is None or not await pull_requests.has_work_to_deliver(tx, plan):
        raise Refusal("wrong_state", "This session's branch holds no work that is still to merge.")
    return await pull_requests.deliver(tx, await tx.get(SessionRow, session_id), plan)
