"""What GitHub offers only through GraphQL: drafts, and when an issue was edited."""

from datetime import datetime
from typing import Any

import httpx
from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from crewdock_broker.forge.addresses import graphql_url
from crewdock_broker.forge.failures import Forbidden, Missing, Rejected, Unprocessable
from crewdock_broker.forge.http import Http
from crewdock_runtime.text import cap

_EDITS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      lastEditedAt
      timelineItems(itemTypes: [RENAMED_TITLE_EVENT], last: 1) {
        nodes { ... on RenamedTitleEvent { createdAt } }
      }
    }
  }
}
"""
_TO_DRAFT = """
mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }
"""
_TO_READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId }
}
"""
_FAILURES = {"NOT_FOUND": Missing, "FORBIDDEN": Forbidden, "UNPROCESSABLE": Unprocessable}


class _Error(BaseModel):
    type: str = ""
    message: str


class _Answer(BaseModel):
    errors: list[_Error] = []


class _Rename(BaseModel):
    at: AwareDatetime = Field(validation_alias="createdAt")


def _of_issue(*path: str) -> Any:
    return Field(validation_alias=AliasPath("data", "repository", "issue", *path))


class _Edits(BaseModel):
    text_at: AwareDatetime | None = _of_issue("lastEditedAt")
    renames: list[_Rename] = _of_issue("timelineItems", "nodes")


def edited_at(http: Http, number: int) -> datetime | None:
    owner, _, name = http.forge.repository.partition("/")
    edits = http.parse(_Edits, _ask(http, _EDITS, owner=owner, name=name, number=number))
    return max(filter(None, [edits.text_at, *(each.at for each in edits.renames)]), default=None)


def set_draft(http: Http, node_id: str, draft: bool) -> None:
    _ask(http, _TO_DRAFT if draft else _TO_READY, id=node_id)


def _ask(http: Http, query: str, **variables: str | int) -> httpx.Response:
    """A failure comes with status 200, a rate limit too."""
    url = httpx.URL(graphql_url(http.forge))
    answer = http.send("POST", url, {"query": query, "variables": variables})
    for error in http.parse(_Answer, answer).errors:
        if error.type.startswith("RATE_LIMIT") or "rate limit" in error.message.lower():
            raise http.limit.refused(answer)
        failure = _FAILURES.get(error.type, Rejected)
        raise failure(f"{http.forge.url} refused a GraphQL request: {cap(error.message, 600)}")
    return answer
