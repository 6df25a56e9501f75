"""What the broker needs of a forge. An adapter reports facts, and judges nobody's words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

CONTEXT = "crewdock"
"""The name of Crewdock's own status."""

Outcome = Literal["success", "failure", "undecided"]
Stance = Literal["approves", "asks"]


@dataclass(frozen=True)
class Ticket:
    """An issue."""

    number: int
    url: str
    title: str
    text: str
    author: str
    labels: Sequence[str]
    has_comments: bool


@dataclass(frozen=True)
class Changes:
    issues: Sequence[Ticket]
    """Open, and no pull requests."""
    until: datetime | None
    """The time of the latest change, but no later than the reading began. None without any."""


@dataclass(frozen=True)
class Labelling:
    id: int
    label: str
    added: bool
    by: str
    at: datetime


@dataclass(frozen=True)
class Line:
    thread: str
    path: str
    number: int | None


@dataclass(frozen=True)
class Remark:
    """A comment, in the conversation or on a line."""

    id: int
    by: str
    at: datetime
    text: str
    url: str
    line: Line | None = None


@dataclass(frozen=True)
class Review:
    """Submitted, and not dismissed. A reply in a thread is a review of its own."""

    key: str
    by: str
    at: datetime
    stance: Stance
    text: str
    remarks: Sequence[Remark]


@dataclass(frozen=True)
class Failure:
    """The latest run of a check, which failed."""

    key: str
    name: str
    url: str | None
    summary: str
    read_log: Callable[[], str | None] = lambda: None


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    title: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    head: str
    into: str


class Adapter(Protocol):
    """One repository, for the length of one question or effect. Every call blocks.

    A person is named by their login, which is empty for a deleted account.
    """

    def own_login(self) -> str: ...

    def check_repository(self) -> None:
        """Fails unless the repository can be seen."""

    def can_write(self, login: str) -> bool: ...

    def changes(self, since: datetime) -> Changes: ...

    def issue(self, number: int) -> Ticket: ...

    def edited_at(self, number: int) -> datetime | None: ...

    def labellings(self, number: int) -> Sequence[Labelling]:
        """Oldest first."""

    def remarks(self, number: int) -> Sequence[Remark]:
        """The conversation of an issue or a pull request, oldest first."""

    def line_remarks(self, number: int) -> Sequence[Remark]: ...

    def add_remark(self, number: int, text: str) -> Remark: ...

    def reply(self, number: int, to: Line, text: str) -> Remark | None:
        """None if the thread cannot take a reply now."""

    def rewrite(self, remark: Remark, text: str) -> None: ...

    def pull(self, number: int) -> PullRequest: ...

    def find_pull(self, branch: str, into: str) -> PullRequest | None:
        """The open one, from a branch of this very repository."""

    def open_pull(
        self, branch: str, into: str, title: str, body: str, draft: bool
    ) -> PullRequest: ...

    def update_pull(self, pull: PullRequest, title: str, body: str, draft: bool) -> None: ...

    def mark_ready(self, pull: PullRequest) -> None: ...

    def merge_methods(self) -> Sequence[str]:
        """Those that the repository allows, a merge commit first."""

    def merge(self, number: int, commit: str, method: str, title: str) -> None:
        """The forge refuses unless `commit` is the head. `NotAllowed` is about the method."""

    def reviews(self, number: int) -> Sequence[Review]: ...

    def failures(self, commit: str) -> Sequence[Failure]: ...

    def set_status(self, commit: str, outcome: Outcome, description: str, url: str | None) -> None:
        """Shortens the description to what the forge takes."""
