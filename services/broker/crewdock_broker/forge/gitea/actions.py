"""The logs of Gitea Actions. A job shows as a status, whose link names its run and its place."""

import re

from crewdock_broker.forge.addresses import page_url
from crewdock_broker.forge.failures import Forbidden
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.logs import read_end
from crewdock_broker.forge.paging import Item, Pager

_JOB = re.compile(r"/actions/runs/\d+/jobs/\d+$")


class _Linked(Item):
    html_url: str


def log_of(pager: Pager, commit: str, link: str) -> str | None:
    """The link itself is never fetched: whoever sets a status can write any address there."""
    job = _JOB.search(link)
    if not job or not link.lower().endswith(f"/{pager.http.forge.repository.lower()}{job[0]}"):
        return None
    try:
        return _through_the_api(pager, commit, job[0])
    except Forbidden:
        return _as_anybody(pager.http, job[0])


def _through_the_api(pager: Pager, commit: str, page: str) -> str | None:
    """Gitea 1.25 lists the runs only for the repository's owner."""
    runs = pager.all(_Linked, "actions/runs", {"head_sha": commit}, inside="workflow_runs")
    for run in runs:
        if run.html_url.endswith(page.partition("/jobs/")[0]):
            for job in pager.all(_Linked, f"actions/runs/{run.id}/jobs", inside="jobs"):
                if job.html_url.endswith(page):
                    url = pager.http.url(f"actions/jobs/{job.id}/logs")
                    with pager.http.stream("GET", url) as answer:
                        return read_end(answer)
    return None


def _as_anybody(http: Http, page: str) -> str:
    """A public repository's logs can be downloaded without signing in."""
    with http.anonymously(page_url(http.forge, f"{page}/logs")) as log:
        return read_end(log)
