"""When an issue's text was edited. Gitea's API does not say, and its timeline has no entry."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from pydantic import BaseModel

from crewdock_broker.forge.addresses import page_url
from crewdock_broker.forge.failures import Rejected
from crewdock_broker.forge.http import Http

_TIME = re.compile(r'datetime="(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d))"')
# An event and the issue's `updated_at` are stamped one after the other.
_STAMPING = timedelta(seconds=3)


class _Version(BaseModel):
    name: str


class _History(BaseModel):
    results: list[_Version] | None


def recorded_edits(http: Http, number: int) -> list[datetime] | None:
    """From the history that the issue's page shows. None where that needs signing in."""
    page = page_url(http.forge, f"/issues/{number}/content-history/list?comment_id=0")
    try:
        with http.anonymously(page) as answer:
            answer.read()
        versions = http.parse(_History, answer).results or []
    except Rejected:
        return None
    stamps = [_TIME.findall(version.name) for version in versions]
    if not all(stamps):
        return None
    # The oldest version is the text that the issue was opened with.
    return sorted(datetime.fromisoformat(found[-1]) for found in stamps)[1:]


def is_explained(updated_at: datetime, happenings: Iterable[datetime]) -> bool:
    return any(abs(updated_at - at) <= _STAMPING for at in happenings)
