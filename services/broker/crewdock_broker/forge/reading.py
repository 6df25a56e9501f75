"""What counts, on every forge: the words of people who can write, and never Crewdock's own."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import TypeVar

from crewdock_broker.forge import logs
from crewdock_broker.forge.failures import ForgeBusy, Missing, Moved, Rejected
from crewdock_broker.forge.protocol import CONTEXT, Adapter, Failure, Remark, Review, Ticket
from crewdock_broker.forge.words import key_in, mentions
from crewdock_contracts import forges
from crewdock_contracts.errors import Refusal

T = TypeVar("T")

# A forge may show a change some seconds after the time that it gives it.
_OVERLAP = timedelta(seconds=30)


class Reader:
    """For one question. Who can write is remembered no longer than that."""

    def __init__(self, forge: Adapter) -> None:
        self._forge = forge
        self._can_write = cache(lambda login: bool(login) and forge.can_write(login))

    def triggers(self, since: datetime) -> forges.Triggers:
        start = since.replace(microsecond=0)  # A forge's times are whole seconds.
        changes = self._forge.changes(start)
        found = [t for issue in changes.issues for t in self._triggers_of(issue, start)]
        return forges.Triggers(
            found=sorted(found, key=lambda trigger: (trigger.at, trigger.issue)),
            cursor=max(since, changes.until - _OVERLAP) if changes.until else since,
        )

    def issue(self, number: int) -> forges.Issue:
        """The text is read first, so that no edit of it can come after the time of the last."""
        issue = self._existing(self._forge.issue, number, "issue")
        remarks = self._forge.remarks(number) if issue.has_comments else []
        return forges.Issue(
            number=number,
            url=issue.url,
            title=issue.title,
            text=issue.text,
            author=issue.author,
            author_can_write=self._can_write(issue.author),
            edited_at=self._forge.edited_at(number),
            comments=[
                forges.Comment(key=_key_of(remark), by=remark.by, text=remark.text)
                for remark in remarks
                if not key_in(remark.text) and self._can_write(remark.by)
            ],
        )

    def pull(self, number: int, heard: set[str], feedback: bool) -> forges.Pull:
        pull = self._existing(self._forge.pull, number, "pull request")
        if not feedback:
            return forges.Pull(state=pull.state, head=pull.head)
        asking = [*filter(None, map(_asking, self._forge.reviews(number))), *self._calls(number)]
        reviews = [r for r in asking if r.key not in heard and self._can_write(r.by)]
        failures = [each for each in self._forge.failures(pull.head) if each.name != CONTEXT]
        return forges.Pull(
            state=pull.state,
            head=pull.head,
            reviews=sorted(reviews, key=lambda review: review.at),
            failed=[_failed(each, with_log=each.key not in heard) for each in failures],
        )

    def _triggers_of(self, issue: Ticket, start: datetime) -> list[forges.Trigger]:
        try:
            found = [*self._labelled(issue), *self._mentioned(issue)]
        except (Missing, Moved):
            self._forge.check_repository()
            return []  # It has just been deleted, or moved to another repository.
        return [each for each in found if each.at >= start and self._can_write(each.by)]

    def _labelled(self, issue: Ticket) -> Iterator[forges.Trigger]:
        if forges.LABEL in map(str.lower, issue.labels):
            every = self._forge.labellings(issue.number)
            ours = [each for each in every if each.label.lower() == forges.LABEL]
            if ours and (last := ours[-1]).added:
                key = f"label-{last.id}"
                yield forges.Trigger(key=key, issue=issue.number, by=last.by, at=last.at)

    def _mentioned(self, issue: Ticket) -> list[forges.Trigger]:
        remarks = self._mentions(issue.number) if issue.has_comments else []
        return [
            forges.Trigger(key=_key_of(r), issue=issue.number, by=r.by, at=r.at, text=r.text)
            for r in remarks
        ]

    def _calls(self, number: int) -> list[forges.ForgeReview]:
        return [
            forges.ForgeReview(key=_key_of(remark), by=remark.by, at=remark.at, text=remark.text)
            for remark in self._mentions(number)
        ]

    def _mentions(self, number: int) -> list[Remark]:
        return [r for r in self._forge.remarks(number) if not key_in(r.text) and mentions(r.text)]

    def _existing(self, read: Callable[[int], T], number: int, what: str) -> T:
        """A repository that the token cannot see answers the same, and is another matter."""
        try:
            return read(number)
        except (Missing, Moved):
            self._forge.check_repository()
            raise Refusal("not_found", f"The repository has no {what} {number}.") from None


def _key_of(remark: Remark) -> str:
    return f"comment-{remark.id}"


def _asking(review: Review) -> forges.ForgeReview | None:
    """An approval's remarks are not requests, unless it turns to Crewdock."""
    comments = [
        forges.LineComment(thread=line.thread, path=line.path, line=line.number, text=remark.text)
        for remark in review.remarks
        if (line := remark.line) and not key_in(remark.text)
    ]
    said = [review.text.strip(), *(comment.text for comment in comments)]
    if not any(map(mentions, said) if review.stance == "approves" else said):
        return None
    return forges.ForgeReview(
        key=review.key, by=review.by, at=review.at, text=review.text, comments=comments
    )


def _failed(failure: Failure, with_log: bool) -> forges.FailedCheck:
    log = _log_of(failure) if with_log else ""
    return forges.FailedCheck(key=failure.key, name=failure.name, url=failure.url, log=log)


def _log_of(failure: Failure) -> str:
    """A log that has expired or cannot be reached must not hide the failure, or the reviews."""
    with suppress(Rejected, ForgeBusy):
        if log := failure.read_log():
            return log
    return logs.end_of(failure.summary)
