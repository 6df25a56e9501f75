"""The reviewer's briefing, and its one way to answer."""

from pydantic import Field

from crewdock_contracts.base import Input
from crewdock_contracts.events import TaskReviewed
from crewdock_contracts.evidence import ReviewComment
from crewdock_contracts.limits import KIB, FilePath
from crewdock_contracts.queries import FileDiff
from crewdock_contracts.turns import Context
from crewdock_engine.agents.briefing import joined, requests, section
from crewdock_engine.agents.conventions import conventions
from crewdock_engine.agents.prompts import prompt
from crewdock_engine.agents.repository import READING
from crewdock_engine.turns.agent import Agent
from crewdock_engine.turns.endings import TurnFailed
from crewdock_engine.turns.live import LiveTurn
from crewdock_engine.turns.text import storable
from crewdock_engine.turns.tools import OpenCall, Outcome, tool
from crewdock_runtime.text import cap

_DIFF_BYTES = 120 * KIB
_COMMENT_LETTERS = 2000


class Comment(Input):
    text: str = Field(min_length=1, max_length=_COMMENT_LETTERS)
    path: FilePath | None = None
    line: int | None = Field(None, ge=1, description="In the file as it is now.")


class Opinion(Input):
    summary: str = Field(max_length=1000, description="A sentence or two, for the person.")
    comments: list[Comment] = Field([], max_length=20, description="The gravest first.")


@tool(Opinion, "Handing in the review.")
async def submit_review(call: OpenCall, opinion: Opinion) -> Outcome:
    """Hand in your review. This ends your turn."""
    call.turn.log(TaskReviewed.model_validate(storable(opinion.model_dump())))
    return Outcome("Handed in.", ends_turn=True)


async def brief(turn: LiveTurn, context: Context | None) -> str:
    if context is None or context.task is None or context.change is None:
        raise TurnFailed("task_unreadable", "The change could not be read from the api.", "infra")
    task, change = context.task, context.change
    return joined(
        await conventions(turn),
        section("What the person asked for", requests(context.requests, task.description)),
        section(f"The task: {task.title}", task.description.strip() or task.title),
        section("The agent's summary, and what the gates found", change.evidence),
        section("The diff", _patches(change.diff.files)),
    )


def _patches(files: list[FileDiff]) -> str:
    """The smallest get their room first, so that one lock file cannot crowd out the code."""
    room, fitting = _DIFF_BYTES, set()
    for file in sorted(files, key=lambda file: len(file.patch)):
        if not file.truncated and (room := room - len(file.patch)) >= 0:
            fitting.add(file.path)
    return "\n".join(
        " ".join([f"--- {file.path} ({file.status})", *file.notes])
        + "\n"
        + (file.patch if file.path in fitting else "[Too long to show. Read the file.]")
        for file in files
    )


async def take_plain_words(turn: LiveTurn) -> None:
    """A model that answers without the tool has still given its opinion."""
    if not turn.history.facts(TaskReviewed) and (text := turn.history.replies[-1].response.text):
        comment = ReviewComment(text=storable(cap(text, 4 * _COMMENT_LETTERS)))
        turn.log(TaskReviewed(summary="", comments=[comment]))


REVIEWER = Agent(
    "reviewer", prompt(__package__), [*READING, submit_review], brief, close=take_plain_words
)
