"""What the layers above may react to."""

from collections.abc import Sequence
from dataclasses import dataclass

from crewdock_api.record.tables import CommentRow, ProjectRow, PullRequestRow, TaskRow
from crewdock_api.record.transaction import Fact
from crewdock_contracts.base import SERVER, Actor


@dataclass(frozen=True)
class TaskFinished(Fact):
    """It is merged or cancelled."""

    project: ProjectRow
    task: TaskRow


@dataclass(frozen=True)
class SentBack(Fact):
    """A pull request needs more work."""

    pull_request: PullRequestRow
    text: str
    by: Actor = SERVER
    path: str | None = None
    """The file that it is about."""
    conflicts_with: str | None = None
    """The commit of its target that it could not be merged into."""
    purpose: str = "Answer the review of"
    """Begins the title of the task that it becomes."""
    comments: Sequence[CommentRow] = ()

    def goes_to(self, work_id: str) -> None:
        for comment in self.comments:
            comment.work_id = work_id
