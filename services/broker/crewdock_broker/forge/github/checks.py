"""GitHub's check runs, and the logs of those that are jobs of GitHub Actions."""

from contextlib import suppress
from functools import partial

from pydantic import AliasPath, Field

from crewdock_broker.forge.failures import Forbidden, Missing, Moved
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.logs import read_end
from crewdock_broker.forge.paging import Item, Pager
from crewdock_broker.forge.protocol import Failure
from crewdock_broker.forge.rest import Text, segment

_ACTIONS = "github-actions"


class _Run(Item):
    """A check run, or a job, which has the id of its check run."""

    name: Text
    conclusion: str | None
    html_url: str | None
    app: str = Field(_ACTIONS, validation_alias=AliasPath("app", "slug"))
    suite: int = Field(0, validation_alias=AliasPath("check_suite", "id"))
    title: Text = Field("", validation_alias=AliasPath("output", "title"))
    summary: Text = Field("", validation_alias=AliasPath("output", "summary"))
    text: Text = Field("", validation_alias=AliasPath("output", "text"))

    @property
    def failed(self) -> bool:
        return self.conclusion in ("failure", "timed_out")


class _WorkflowRun(Item):
    workflow_id: int
    event: str
    conclusion: str | None
    check_suite_id: int | None = None


def failed_runs(pager: Pager, commit: str) -> list[Failure]:
    try:
        runs = _failed_check_runs(pager, commit)
    except Forbidden:
        # A fine-grained token cannot be given access to checks, but it can to Actions.
        runs = _failed_jobs(pager, commit)
    return [_told(pager.http, run) for run in runs]


def _failed_check_runs(pager: Pager, commit: str) -> list[_Run]:
    path = f"commits/{segment(commit)}/check-runs"
    runs = pager.all(_Run, path, {"filter": "latest"}, inside="check_runs")
    latest = {(run.suite, run.name): run for run in sorted(runs, key=lambda run: run.id)}
    failed = [run for run in latest.values() if run.failed]
    if any(run.app == _ACTIONS for run in failed):
        # A workflow that runs again for the same commit does so in a suite of its own.
        with suppress(Forbidden, Missing):
            every = _workflow_runs(pager, commit)
            outdated = {run.check_suite_id for run in every if run not in _latest(every)}
            return [run for run in failed if run.suite not in outdated]
    return failed


def _failed_jobs(pager: Pager, commit: str) -> list[_Run]:
    runs = [run for run in _latest(_workflow_runs(pager, commit)) if run.conclusion != "success"]
    jobs = (pager.all(_Run, f"actions/runs/{run.id}/jobs", inside="jobs") for run in runs)
    return [job for of_a_run in jobs for job in of_a_run if job.failed]


def _workflow_runs(pager: Pager, commit: str) -> list[_WorkflowRun]:
    return pager.all(_WorkflowRun, "actions/runs", {"head_sha": commit}, inside="workflow_runs")


def _latest(runs: list[_WorkflowRun]) -> list[_WorkflowRun]:
    in_order = sorted(runs, key=lambda run: run.id)
    return list({(run.workflow_id, run.event): run for run in in_order}.values())


def _told(http: Http, run: _Run) -> Failure:
    summary = "\n\n".join(filter(None, (run.title, run.summary, run.text)))
    return Failure(f"check-{run.id}", run.name, run.html_url, summary, partial(_log, http, run))


def _log(http: Http, run: _Run) -> str | None:
    if run.app != _ACTIONS:
        return None
    url = http.url(f"actions/jobs/{run.id}/logs")
    try:
        with http.stream("GET", url) as answer:
            return read_end(answer)
    except Moved as moved:
        with http.anonymously(str(url.join(moved.location))) as answer:
            return read_end(answer)
