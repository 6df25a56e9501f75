"""The forge protocol on Gitea."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from urllib.parse import urljoin

from pydantic import AwareDatetime, RootModel

from crewdock_broker.forge import rest
from crewdock_broker.forge.failures import Forbidden
from crewdock_broker.forge.gitea import actions, edits
from crewdock_broker.forge.gitea.access import Assignees
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.paging import Item, Pager
from crewdock_broker.forge.protocol import (
    Changes,
    Failure,
    Labelling,
    Line,
    PullRequest,
    Remark,
    Review,
    Stance,
)

_STANCES: dict[str, Stance] = {"APPROVED": "approves", "REQUEST_CHANGES": "asks", "COMMENT": "asks"}
_DRAFT = "WIP: "
_DRAFT_PREFIXES = re.compile(r"(?:(?:WIP:|\[WIP\])\s*)+", re.IGNORECASE)


class _Entry(Item):
    """Of an issue's timeline."""

    type: str
    user: rest.Login
    body: rest.Text
    created_at: AwareDatetime
    updated_at: AwareDatetime
    label: rest.Label | None = None


class _LineComment(rest.Comment):
    path: rest.Text
    position: int
    original_position: int

    def on_its_line(self) -> Remark:
        """A thread is all that is said on one line, of the new side or of the old."""
        thread = f"{self.position}:{self.original_position}:{self.path}"
        return self.told(Line(thread, self.path, self.position or self.original_position or None))


class _Review(Item):
    user: rest.Login
    state: str
    body: rest.Text
    dismissed: bool
    comments_count: int
    updated_at: AwareDatetime
    html_url: str

    def came_with(self, comment: _LineComment) -> bool:
        """A later reply joins the review that it answers. Its id is above the submission's."""
        submission = self.html_url.rpartition("#issuecomment-")[2]
        is_later = submission.isdecimal() and comment.id > int(submission)
        return comment.user == self.user and not is_later


class Gitea(rest.Rest):
    def __init__(self, http: Http) -> None:
        super().__init__(http, Pager(http, "limit", 50))
        self._assignees = Assignees(http)

    def can_write(self, login: str) -> bool:
        """Only an admin may ask for a permission, and the answer leaves out what a team gives."""
        try:
            return self._has_write_permission(login) or bool(self._assignees.can_write(login))
        except Forbidden:
            verdict = self._assignees.can_write(login)
        if verdict is None:
            raise Forbidden(
                f"Gitea does not tell this token whether {login} can write to "
                f"{self._http.forge.repository}, which the team "
                f"{self._assignees.reading_teams[0]} can only read. Make the user of "
                "CREWDOCK_FORGE_TOKEN an administrator of the repository, and a member of the "
                "teams that write to it, with the scope read:organization."
            )
        return verdict

    def changes(self, since: datetime) -> Changes:
        return self._changes(since, {"type": "issues"})

    def edited_at(self, number: int) -> datetime | None:
        recorded = edits.recorded_edits(self._http, number)
        issue = self._http.get(rest.Issue, f"issues/{number}")
        timeline = self._timeline(number)
        renames = [entry.created_at for entry in timeline if entry.type == "change_title"]
        found = self._possible_edits(issue, timeline) if recorded is None else recorded
        return max(renames + found, default=None)

    def labellings(self, number: int) -> Sequence[Labelling]:
        return [
            Labelling(each.id, each.label.name, each.body == "1", each.user, each.created_at)
            for each in self._timeline(number)
            if each.type == "label" and each.label
        ]

    def line_remarks(self, number: int) -> Sequence[Remark]:
        reviews = [review for review in self._reviews(number) if review.state in _STANCES]
        return [c.on_its_line() for review in reviews for c in self._comments_of(number, review)]

    def reply(self, number: int, to: Line, text: str) -> Remark | None:
        """A reply is a review, and would submit one that the token's owner is still writing."""
        unfinished = {each.user for each in self._reviews(number) if each.state == "PENDING"}
        if unfinished and self.own_login() in unfinished:
            return None
        new, old, path = to.thread.split(":", 2)
        comment = {"path": path, "new_position": int(new), "old_position": int(old), "body": text}
        wanted = {"event": "COMMENT", "comments": [comment]}
        review = self._http.write(_Review, "POST", f"pulls/{number}/reviews", wanted)
        return self._comments_of(number, review)[0].on_its_line()

    def rewrite(self, remark: Remark, text: str) -> None:
        self._send("PATCH", f"issues/comments/{remark.id}", {"body": text})

    def find_pull(self, branch: str, into: str) -> PullRequest | None:
        return self._find_pull(branch, into, {})

    def open_pull(self, branch: str, into: str, title: str, body: str, draft: bool) -> PullRequest:
        title = _titled(title, _DRAFT if draft else "")
        return self._open_pull({"head": branch, "base": into, "title": title, "body": body})

    def update_pull(self, pull: PullRequest, title: str, body: str, draft: bool) -> None:
        title = _titled(title, (_prefix_of(pull) or _DRAFT) if draft else "")
        self._send("PATCH", f"pulls/{pull.number}", {"title": title, "body": body})

    def mark_ready(self, pull: PullRequest) -> None:
        title = pull.title.removeprefix(_prefix_of(pull)) or "Untitled"
        self._send("PATCH", f"pulls/{pull.number}", {"title": title})

    def merge(self, number: int, commit: str, method: str, title: str) -> None:
        wanted = {"head_commit_id": commit, "Do": method, "MergeTitleField": title}
        self._send("POST", f"pulls/{number}/merge", wanted)

    def reviews(self, number: int) -> Sequence[Review]:
        submitted = [review for review in self._reviews(number) if review.state in _STANCES]
        return [told for review in submitted for told in self._with_replies(number, review)]

    def failures(self, commit: str) -> Sequence[Failure]:
        """Gitea numbers the statuses of each commit from one."""
        return [
            Failure(
                key=f"status-{commit[:12]}-{status.id}",
                name=status.context,
                url=urljoin(self._http.forge.url, link) if link.startswith("/") else link or None,
                summary=status.description,
                read_log=partial(actions.log_of, self._pager, commit, link),
            )
            for status in self._failed_statuses(commit)
            for link in [status.target_url]
        ]

    def _possible_edits(self, issue: rest.Issue, timeline: list[_Entry]) -> list[datetime]:
        """An outsider's comment explains nothing: they could write one to cover an edit."""
        actors = {
            entry.user
            for entry in timeline
            if edits.is_explained(issue.updated_at, [entry.created_at, entry.updated_at])
        }
        is_new = not timeline and issue.updated_at == issue.created_at
        is_explained = is_new or any(self.can_write(login) for login in actors if login)
        return [] if is_explained else [issue.updated_at]

    def _timeline(self, number: int) -> list[_Entry]:
        return self._pager.all(_Entry, f"issues/{number}/timeline", until_empty=True)

    def _reviews(self, number: int) -> list[_Review]:
        return self._pager.all(_Review, f"pulls/{number}/reviews")

    def _comments_of(self, number: int, review: _Review) -> list[_LineComment]:
        if not review.comments_count:
            return []
        path = f"pulls/{number}/reviews/{review.id}/comments"
        found = self._http.get(RootModel[list[_LineComment]], path).root
        return sorted(found, key=lambda comment: comment.id)

    def _with_replies(self, number: int, review: _Review) -> Iterator[Review]:
        comments = self._comments_of(number, review)
        if not review.dismissed:
            own = [comment.on_its_line() for comment in comments if review.came_with(comment)]
            stance = _STANCES[review.state]
            key = f"review-{review.id}"
            yield Review(key, review.user, review.updated_at, stance, review.body, own)
        for reply in (c.on_its_line() for c in comments if not review.came_with(c)):
            yield Review(f"reply-{reply.id}", reply.by, reply.at, "asks", "", [reply])


def _prefix_of(pull: PullRequest) -> str:
    """What makes it a draft. An installation can have prefixes of its own."""
    found = _DRAFT_PREFIXES.match(pull.title) or re.match(r"\S*\s*", pull.title)
    return found[0] if found and pull.draft else ""


def _titled(title: str, prefix: str) -> str:
    """A title's own words must not make a draft of it."""
    own = _DRAFT_PREFIXES.match(title)
    return prefix + ((title[own.end() :] or "Untitled") if own else title)
