"""The part of the REST API that GitHub and Gitea have in common."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import AliasChoices, AwareDatetime, BaseModel, BeforeValidator, Field

from crewdock_broker.forge.failures import ForgeBusy, Missing
from crewdock_broker.forge.http import Http, Query
from crewdock_broker.forge.paging import Item, Pager
from crewdock_broker.forge.protocol import (
    CONTEXT,
    Changes,
    Line,
    Outcome,
    PullRequest,
    Remark,
    Ticket,
)
from crewdock_runtime.text import clean

_DESCRIPTION_CHARACTERS = 140
# Gitea has a state `warning`, but adds it up to a success, which passes a required check.
_STATES = {"success": "success", "failure": "failure", "undecided": "pending"}


def _text(value: Any) -> Any:
    return clean(value) if isinstance(value, str) else value or ""


def _login(user: Any) -> Any:
    return user.get("login", "") if isinstance(user, dict) else user or ""


Text = Annotated[str, BeforeValidator(_text)]
Login = Annotated[str, BeforeValidator(_login)]


class User(BaseModel):
    login: str


class Label(BaseModel):
    name: str


class Issue(Item):
    number: int
    html_url: str
    title: Text
    body: Text = ""
    user: Login
    labels: list[Label] | None
    comments: int
    created_at: AwareDatetime
    updated_at: AwareDatetime
    pull_request: object = None

    def told(self) -> Ticket:
        labels = [label.name for label in self.labels or []]
        return Ticket(
            self.number, self.html_url, self.title, self.body, self.user, labels, self.comments > 0
        )


class Comment(Item):
    html_url: str
    user: Login
    body: Text = ""
    created_at: AwareDatetime

    def told(self, line: Line | None = None) -> Remark:
        return Remark(self.id, self.user, self.created_at, self.body, self.html_url, line)


class Side(BaseModel):
    ref: str
    sha: str
    repo: Item | None


class Pull(Item):
    number: int
    node_id: str = ""
    html_url: str
    title: str
    state: Literal["open", "closed"]
    draft: bool = False
    merged: bool = False
    head: Side
    base: Side

    def told(self) -> PullRequest:
        state = "merged" if self.merged else self.state
        return PullRequest(
            self.number, self.html_url, self.title, state, self.draft, self.head.sha, self.base.ref
        )


class Status(Item):
    context: Text
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    description: Text = ""
    target_url: Text = ""

    def told(self) -> dict[str, str]:
        """As it was sent."""
        sent = self.model_dump(include={"context", "state", "description", "target_url"})
        return {name: value for name, value in sent.items() if value or name == "description"}


class _Repository(BaseModel):
    merge: bool = Field(
        True, validation_alias=AliasChoices("allow_merge_commit", "allow_merge_commits")
    )
    squash: bool = Field(False, validation_alias="allow_squash_merge")
    rebase: bool = Field(False, validation_alias=AliasChoices("allow_rebase_merge", "allow_rebase"))


class _Permission(BaseModel):
    permission: str


class Rest:
    def __init__(self, http: Http, pager: Pager) -> None:
        self._http, self._pager = http, pager

    def own_login(self) -> str:
        return self._http.get(User, "/user").login

    def check_repository(self) -> None:
        self._http.get(_Repository, "")

    def issue(self, number: int) -> Ticket:
        issue = self._http.get(Issue, f"issues/{number}")
        if issue.pull_request:
            raise Missing(f"{issue.html_url} is a pull request.")
        return issue.told()

    def remarks(self, number: int) -> Sequence[Remark]:
        return [each.told() for each in self._pager.all(Comment, f"issues/{number}/comments")]

    def add_remark(self, number: int, text: str) -> Remark:
        return self._http.write(Comment, "POST", f"issues/{number}/comments", {"body": text}).told()

    def pull(self, number: int) -> PullRequest:
        return self._http.get(Pull, f"pulls/{number}").told()

    def merge_methods(self) -> Sequence[str]:
        allowed = self._http.get(_Repository, "").model_dump()
        return [method for method in allowed if allowed[method]] or ["rebase"]

    def set_status(self, commit: str, outcome: Outcome, description: str, url: str | None) -> None:
        status = {"context": CONTEXT, "state": _STATES[outcome], "description": _short(description)}
        status |= {"target_url": url} if url else {}
        if status not in (each.told() for each in self._statuses(commit)):
            self._send("POST", f"statuses/{segment(commit)}", status)

    def _send(self, method: str, path: str, body: object) -> None:
        self._http.send(method, self._http.url(path), body)

    def _has_write_permission(self, login: str) -> bool:
        try:
            found = self._http.get(_Permission, f"collaborators/{segment(login)}/permission")
        except Missing:
            return False
        return found.permission in ("write", "admin", "owner")

    def _changes(self, since: datetime, query: Query) -> Changes:
        query = {**query, "state": "open", "since": f"{since.astimezone(UTC):%Y-%m-%dT%TZ}"}
        found = self._pager.all(Issue, "issues", query)
        latest = max((issue.updated_at for issue in found), default=None)
        until = min(latest, self._http.began or latest) if latest else None
        return Changes([issue.told() for issue in found if not issue.pull_request], until)

    def _find_pull(self, branch: str, into: str, query: Query) -> PullRequest | None:
        try:
            found = self._pager.all(Pull, "pulls", {**query, "state": "open"})
        except Missing as error:
            # For a moment after a push, the forge may not know of the first commit.
            raise ForgeBusy(str(error)) from None
        ours = (pull for pull in found if pull.head.repo == pull.base.repo)
        return next((p.told() for p in ours if (p.head.ref, p.base.ref) == (branch, into)), None)

    def _open_pull(self, wanted: dict[str, str | bool]) -> PullRequest:
        try:
            return self._http.write(Pull, "POST", "pulls", wanted).told()
        except Missing as error:
            # Nor of the branch.
            raise ForgeBusy(str(error)) from None

    def _statuses(self, commit: str) -> list[Status]:
        """The combined status has only the latest of each context."""
        return self._pager.all(Status, f"commits/{segment(commit)}/status", inside="statuses")

    def _failed_statuses(self, commit: str) -> list[Status]:
        return [status for status in self._statuses(commit) if status.state in ("failure", "error")]


def segment(name: str) -> str:
    return quote(name, safe="")


def _short(description: str) -> str:
    """GitHub refuses a longer one, and one with a character that takes four bytes."""
    line = " ".join("".join(c for c in description if c <= "\uffff").split())
    is_long = len(line) > _DESCRIPTION_CHARACTERS
    return f"{line[: _DESCRIPTION_CHARACTERS - 1]}…" if is_long else line
