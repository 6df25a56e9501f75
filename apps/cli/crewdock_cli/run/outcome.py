"""The last words of a run: the branch, the evidence, how to fetch it, and the cost."""

import shlex

from crewdock_cli.client import Api
from crewdock_cli.terminal import one_line, say
from crewdock_cli.watch.narration import check_line
from crewdock_contracts.evidence import Check, Evidence
from crewdock_contracts.resources import Project, PullRequest, SessionDetail, Spend

_STYLES = {"passed": "green", "failed": "red"}


def show_delivery(pull_request: PullRequest, others: list[PullRequest]) -> None:
    say()
    say(("Branch: ", "bold"), pull_request.branch, f" at {pull_request.commit[:12]}")
    if pull_request.url:
        say(("Pull request: ", "bold"), pull_request.url)
    _show_evidence(pull_request.evidence)
    for other in others:
        detail = f": {one_line(other.detail)}" if other.detail else ""
        say(("Infra files: ", "bold"), f"{other.branch} ({other.status}{detail})")


def show_how_to_fetch(api: Api, project: Project, branch: str, is_remote: bool) -> None:
    if project.mode == "mounted":
        say(f"It is already a branch of {project.path}. Nothing was merged or checked out.")
        return
    is_here = project.imported is not None and not is_remote
    served = f"{api.url}/v1/projects/{project.id}/git"
    source = project.imported.location if project.imported and is_here else served
    say(
        ("Fetch it", "bold"),
        " (nothing was merged)",
        ":" if is_here else ", with a token as password:",
    )
    say(f"  git fetch {shlex.quote(source)} {branch}:{branch}")


def show_cost(api: Api, session: SessionDetail) -> None:
    spend = api.all(Spend, f"/projects/{session.project_id}/spend")
    is_partial = any(each.unpriced_calls for each in spend)
    caveat = " (calls to a model with no known price are not counted)" if is_partial else ""
    say(("Cost: ", "bold"), f"${session.cost_usd:.4f}{caveat}")


def _show_evidence(evidence: Evidence) -> None:
    say(("Evidence, from the server's own run on a clean checkout:", "bold"))
    for check in evidence.head.checks if evidence.head else ():
        _show_check(check, "")
    for check in evidence.base.checks if evidence.base else ():
        if check.name == "tests":
            _show_check(check, "before the change: ")
    for change in evidence.head.changed_tests if evidence.head else ():
        say((f"  existing tests were {change.change}: {change.path}", "yellow"))
    for waiver in evidence.waivers:
        say((f"  gates waived by {waiver.by}: {waiver.reason}", "yellow"))


def _show_check(check: Check, when: str) -> None:
    command = f": {one_line(check.command)}" if check.command else ""
    say(f"  {when}", (check_line(check), _STYLES.get(check.status, "yellow")), command)
