"""Where a session's work starts, and whether it has arrived in the source."""

from typing import Literal

from crewdock_contracts.base import Message, added
from crewdock_contracts.effects import Id, Identity
from crewdock_contracts.queries import About, Repository


class OpenBase(About):
    """Asks the source as it is now. It makes no branch, so it can be asked again."""

    base: str | None = None
    """A branch, tag or commit id, or `HEAD` for what is checked out. Else the default branch."""
    branch: str | None = None
    """A name for the session's branch, refused if it is invalid or taken."""
    with_changes: bool = False
    """Adds a commit with the uncommitted edits of tracked files."""
    only_read: bool = added(False)
    """No pull request will follow, so the forge need not have the branch."""


class Base(Message):
    commit: str
    target: str | None
    """The branch that a pull request goes into. Null for a commit that is on no such branch."""
    identity: Identity | None
    """Who the user is to git in the source, where that is a folder."""
    architecture: str | None
    """The text of crewdock.yaml in that commit."""
    repository: Repository
    """Its `left_out` is about this base."""


class AskLanding(About):
    commit: str
    base: str
    """The commit that the work started from."""
    target: str


class Landing(Message):
    merged: Literal["commit", "content"] | None
    """How the source's `target` has the work: its very commit, or squashed or rebased."""
    target_commit: str
    """What a merge would go onto now."""
    behind: bool
    """`commit` lacks `target_commit`, so a merge would give a tree that no gate has seen."""


class MoveBase(About):
    """Puts a task's work so far, committed or not, on the newest commit of `target`."""

    base: str
    """The session's, until now."""
    target: str
    session_branch: str
    task_branch: str
    checkout: Id
    alone: bool
    """No other task has begun, so the session's branch can move as well."""


class BaseMoved(Message):
    base: str
    head: str | None
    """Of the session's branch, if that is there."""
    conflicts: list[str] = []
    """Files of the checkout that now hold markers."""


class AskAdditions(About):
    branch: str
    known: list[str]
    """Commits whose history needs no taking in."""
    base: str
    target: str


class Additions(Message):
    commit: str | None
    """The branch's head on the forge, if somebody else has moved it."""
    base: str
    """A later one, if they have merged the target into the branch."""
