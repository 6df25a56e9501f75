"""What a broker reads on a forge, in words that fit every forge.

The broker leaves out whatever people without write access did or said, and Crewdock's own comments.
A `key` names one happening in a repository, and is the same each time that it is read.
"""

from datetime import datetime
from typing import Literal

from crewdock_contracts.base import Message
from crewdock_contracts.effects import Forge
from crewdock_contracts.queries import About

LABEL = "crewdock"
MENTION = "@crewdock"


class AskRemote(About):
    remote: str
    """A git remote's address, over HTTP or ssh."""


class FoundForge(Message):
    forge: Forge | None
    """Null unless the remote is on the forge that the broker has credentials for."""


class AskTriggers(About):
    since: datetime


class Trigger(Message):
    """An open issue has been given the label, or a comment on it mentions Crewdock."""

    key: str
    issue: int
    by: str
    at: datetime
    text: str | None = None
    """The comment. Null for the label."""


class Triggers(Message):
    found: list[Trigger]
    """Oldest first. None is older than `since`, and some may have been reported before."""
    cursor: datetime
    """The next `since`, by the forge's clock. It moves only when something has happened."""


class AskIssue(About):
    number: int


class Comment(Message):
    key: str
    """For a comment that is also a trigger, that trigger's."""
    by: str
    text: str


class Issue(Message):
    number: int
    url: str
    title: str
    text: str
    author: str
    author_can_write: bool
    edited_at: datetime | None
    """The latest moment at which its title or text may have been edited. Null if never."""
    comments: list[Comment]


class AskPull(About):
    number: int
    heard: list[str]
    """The keys of the reviews and checks that need not be read again."""
    feedback: bool
    """Without it, only the state and the head are read."""


class LineComment(Message):
    thread: str
    """What `PostComment.thread` takes, to answer it."""
    path: str
    line: int | None
    text: str


class ForgeReview(Message):
    """A submitted review that asks for something, or a comment that mentions Crewdock."""

    key: str
    by: str
    at: datetime
    text: str
    comments: list[LineComment] = []


class FailedCheck(Message):
    key: str
    """Another for each run of the check."""
    name: str
    url: str | None
    log: str
    """Its end, or else what the check said of itself. Empty for a check that was `heard`."""


class Pull(Message):
    state: Literal["open", "merged", "closed"]
    head: str
    reviews: list[ForgeReview] = []
    """Those not `heard`, oldest first."""
    failed: list[FailedCheck] = []
    """Every check whose latest run on `head` failed, apart from Crewdock's own status."""
