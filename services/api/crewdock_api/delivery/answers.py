"""What has come of a pull request's comments."""

from typing import Literal

import sqlalchemy as sa

from crewdock_api.record.log import entries_of
from crewdock_api.record.tables import CommentRow, InputRow, PullRequestRow, TaskRow, TurnRow
from crewdock_api.record.transaction import Reader, Tx
from crewdock_api.turns.facts import TurnEnded
from crewdock_contracts.events import AgentResponse, CorrectionStarted
from crewdock_contracts.resources import Answer


async def answer_to(reader: Reader, row: PullRequestRow, comment: CommentRow) -> Answer | None:
    if comment.answer or comment.work_id is None:
        return comment.answer
    if row.author is None:
        return _of_task(await reader.get(TaskRow, comment.work_id))
    turn = sa.select(TurnRow.id).filter_by(session_id=row.session_id, agent=row.author)
    queued = sa.select(InputRow.id).filter_by(id=comment.work_id)
    is_under_way = await reader.first(turn) or await reader.first(queued)
    state: Literal["working", "dropped"] = "working" if is_under_way else "dropped"
    return Answer(id=comment.work_id, agent=row.author, state=state, text="")


def _of_task(task: TaskRow) -> Answer:
    if task.status == "merged":
        text = "\n\n".join(filter(None, [task.summary, task.detail]))
        return Answer(id=task.id, agent=task.agent, state="answered", text=text)
    if task.status == "blocked" or task.waits_for == "answer":
        return Answer(id=task.id, agent=task.agent, state="stalled", text=task.detail or "")
    state: Literal["working", "dropped"] = "dropped" if task.status == "cancelled" else "working"
    return Answer(id=task.id, agent=task.agent, state=state, text=task.detail or "")


async def keep(tx: Tx, ended: TurnEnded) -> None:
    """Keeps a lead's answer with the comments that it was given, since it has no task."""
    turn, error = ended.turn, ended.error
    if turn.kind != "correction" or turn.task_id:
        return
    entries = await entries_of(tx, turn, [CorrectionStarted.TYPE, AgentResponse.TYPE])
    said = [AgentResponse(**e.payload) for e in entries if e.type == AgentResponse.TYPE]
    words = [response.text for response in said if response.origin == "model"]
    for given in (e.payload["queued_id"] for e in entries if e.type == CorrectionStarted.TYPE):
        answer = Answer(id=given, agent=turn.agent, state="answered", text="\n\n".join(words))
        if error:
            answer = answer.model_copy(update={"state": "stalled", "text": error.message})
        for comment in await tx.all(sa.select(CommentRow).filter_by(work_id=given)):
            comment.answer = answer
