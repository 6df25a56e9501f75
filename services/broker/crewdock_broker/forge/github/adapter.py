"""The forge protocol on GitHub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from pydantic import AwareDatetime

from crewdock_broker.forge import rest
from crewdock_broker.forge.failures import Rejected, Unprocessable
from crewdock_broker.forge.github import checks, graphql
from crewdock_broker.forge.github.app import Installation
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

_STANCES: dict[str, Stance] = {
    "APPROVED": "approves",
    "CHANGES_REQUESTED": "asks",
    "COMMENTED": "asks",
}


class _Event(Item):
    event: str
    actor: rest.Login
    created_at: AwareDatetime
    label: rest.Label | None = None


class _Review(Item):
    user: rest.Login
    state: str
    body: rest.Text
    submitted_at: AwareDatetime | None = None


class _LineComment(rest.Comment):
    pull_request_review_id: int | None
    in_reply_to_id: int | None = None
    path: rest.Text
    line: int | None = None
    original_line: int | None = None

    def on_its_line(self) -> Remark:
        """Only a thread's first comment takes replies."""
        thread = str(self.in_reply_to_id or self.id)
        return self.told(Line(thread, self.path, self.line or self.original_line))


class GitHub(rest.Rest):
    def __init__(self, http: Http, installation: Installation | None) -> None:
        super().__init__(http, Pager(http, "per_page", 100))
        self._installation = installation

    def own_login(self) -> str:
        return self._installation.login() if self._installation else super().own_login()

    def can_write(self, login: str) -> bool:
        return self._has_write_permission(login)

    def changes(self, since: datetime) -> Changes:
        return self._changes(since, {"sort": "created", "direction": "desc"})

    def edited_at(self, number: int) -> datetime | None:
        return graphql.edited_at(self._http, number)

    def labellings(self, number: int) -> Sequence[Labelling]:
        events = self._pager.all(_Event, f"issues/{number}/events")
        return [
            Labelling(
                each.id, each.label.name, each.event == "labeled", each.actor, each.created_at
            )
            for each in sorted(events, key=lambda each: (each.created_at, each.id))
            if each.label and each.event in ("labeled", "unlabeled")
        ]

    def line_remarks(self, number: int) -> Sequence[Remark]:
        return [comment.on_its_line() for comment in self._line_comments(number)]

    def reply(self, number: int, to: Line, text: str) -> Remark | None:
        path = f"pulls/{number}/comments/{to.thread}/replies"
        try:
            return self._http.write(_LineComment, "POST", path, {"body": text}).on_its_line()
        except Unprocessable:
            return None  # As when the token's owner has a review that they have not submitted.

    def rewrite(self, remark: Remark, text: str) -> None:
        kind = "pulls" if remark.line else "issues"
        self._send("PATCH", f"{kind}/comments/{remark.id}", {"body": text})

    def find_pull(self, branch: str, into: str) -> PullRequest | None:
        owner = self._http.forge.repository.partition("/")[0]
        return self._find_pull(branch, into, {"head": f"{owner}:{branch}"})

    def open_pull(self, branch: str, into: str, title: str, body: str, draft: bool) -> PullRequest:
        wanted: dict[str, str | bool] = {"head": branch, "base": into, "title": title, "body": body}
        if draft:
            with _where_the_plan_has_drafts():
                return self._open_pull({**wanted, "draft": True})
        return self._open_pull(wanted)

    def update_pull(self, pull: PullRequest, title: str, body: str, draft: bool) -> None:
        words = {"title": title, "body": body}
        updated = self._http.write(rest.Pull, "PATCH", f"pulls/{pull.number}", words)
        if draft != pull.draft and draft != updated.draft:
            with _where_the_plan_has_drafts():
                graphql.set_draft(self._http, updated.node_id, draft)

    def mark_ready(self, pull: PullRequest) -> None:
        node_id = self._http.get(rest.Pull, f"pulls/{pull.number}").node_id
        graphql.set_draft(self._http, node_id, False)

    def merge(self, number: int, commit: str, method: str, title: str) -> None:
        wanted = {"sha": commit, "merge_method": method, "commit_title": title}
        self._send("PUT", f"pulls/{number}/merge", wanted)

    def reviews(self, number: int) -> Sequence[Review]:
        """The comments are read second, so that no review is seen without its own."""
        reviews = self._pager.all(_Review, f"pulls/{number}/reviews")
        comments = self._line_comments(number) if reviews else []
        return [
            Review(
                key=f"review-{review.id}",
                by=review.user,
                at=review.submitted_at,
                stance=_STANCES[review.state],
                text=review.body,
                remarks=[
                    c.on_its_line() for c in comments if c.pull_request_review_id == review.id
                ],
            )
            for review in reviews
            if review.submitted_at and review.state in _STANCES
        ]

    def failures(self, commit: str) -> Sequence[Failure]:
        statuses = [
            Failure(f"status-{each.id}", each.context, each.target_url or None, each.description)
            for each in self._failed_statuses(commit)
        ]
        return statuses + checks.failed_runs(self._pager, commit)

    def _line_comments(self, number: int) -> list[_LineComment]:
        return self._pager.all(_LineComment, f"pulls/{number}/comments")


@contextmanager
def _where_the_plan_has_drafts() -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        if "draft pull requests are not supported" not in str(error).lower():
            raise
