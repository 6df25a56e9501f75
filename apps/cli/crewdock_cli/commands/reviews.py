"""Commands for whoever judges the work. Each takes a session, a pull request or a task."""

from pathlib import Path
from typing import Annotated

import typer

from crewdock_cli.commands.borrowing import services
from crewdock_cli.commands.sessions import AsJson, SessionId
from crewdock_cli.errors import CannotContinue
from crewdock_cli.evidence import show_evidence, show_missing_work
from crewdock_cli.names import pull_request_named, session_named, work_named
from crewdock_cli.terminal import print_json, say
from crewdock_contracts.actions import Action
from crewdock_contracts.queries import Diff, FileDiff
from crewdock_contracts.requests import AddComment, MergePullRequest, Waive
from crewdock_contracts.resources import Comment, PullRequest, Task

WorkId = Annotated[
    str, typer.Argument(metavar="ID", help="A session's, a pull request's or a task's.")
]
RequestId = Annotated[str, typer.Argument(metavar="ID", help="A session's or a pull request's.")]
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def status(session: SessionId, as_json: AsJson = False) -> None:
    """Say how far a session is. The JSON is that of `run --json`."""
    from crewdock_cli.run import outcome

    with services() as up:
        found = session_named(up.api, session)
        if as_json:
            return print_json(outcome.summary_of(up.api, found))
        say((f"{found.progress.state}: ", "bold"), found.progress.detail)
        outcome.show_delivery(up.api, found)
        return outcome.show_cost(up.api, found)


def fetch(session: SessionId) -> None:
    """Make a session's branch in the current repository. Nothing is checked out."""
    from crewdock_cli.own_repository import land

    with services() as up:
        found = session_named(up.api, session)
        land(up.api, found, Path.cwd())
    say(("Branch: ", "bold"), found.branch, f" at {(found.commit or '')[:12]}")


def diff(
    work: WorkId,
    path: Annotated[str | None, typer.Option(help="Only this file, with more room.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what has changed, also while an agent is at work."""
    with services() as up:
        only = {"path": path} if path else {}
        found = up.api.get(Diff, f"{_path(work_named(up.api, work))}/diff", **only)
    if as_json:
        print_json(found)
    elif not found.files:
        say("Nothing has changed.")
    else:
        for file in found.files:
            _show(file)


def evidence(work: WorkId, as_json: AsJson = False) -> None:
    """Show what the gates found, test by test."""
    with services() as up:
        found = work_named(up.api, work)
    if as_json:
        print_json(found.evidence)
    else:
        show_evidence(found.evidence, in_full=True)
        if isinstance(found, PullRequest):
            show_missing_work(found)


def comment(
    work: RequestId,
    text: str,
    path: Annotated[str | None, typer.Option(help="The file that it is about.")] = None,
    line: Annotated[int | None, typer.Option(min=1, help="The line of that file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Comment on a pull request. An agent answers with commits on the same branch."""
    with services() as up:
        request = pull_request_named(up.api, work)
        said = AddComment(text=text, path=path, line=line)
        made = up.api.post(Comment, f"{_path(request)}/comments", said)
        up.keep_for(request.session_id)
    if as_json:
        print_json(made)
    else:
        say(f"Sent back. See how far it is: crewdock status {request.session_id}")


def waive(
    work: WorkId,
    reason: Annotated[str, typer.Option(help="It stands in the evidence, with your name.")],
    as_json: AsJson = False,
) -> None:
    """Let work go on despite the failures that its evidence shows now."""
    with services() as up:
        found = work_named(up.api, work)
        waived = up.api.post(type(found), f"{_path(found)}/waive", Waive(reason=reason))
        up.keep_for(found.session_id)
    if as_json:
        print_json(waived)
    else:
        show_evidence(waived.evidence)


def merge(
    work: RequestId,
    commit: Annotated[
        str | None, typer.Option(help="The commit that you reviewed. Any other is refused.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Merge a pull request. This command is your approval."""
    from crewdock_cli.own_actions import carry_out

    with services() as up:
        request = pull_request_named(up.api, work)
        seen = request.commit if not commit or request.commit.startswith(commit) else commit
        proposed = up.api.post(Action, f"{_path(request)}/merge", MergePullRequest(commit=seen))
        carry_out(up.api, proposed)
        merged = up.api.get(PullRequest, _path(request))
        up.keep_for(request.session_id)
    if as_json:
        print_json(merged)
    if merged.status != "merged":
        raise CannotContinue(f"It was not merged. {merged.detail or ''}".strip())
    if not as_json:
        say(merged.detail or f"Merged into {merged.base_branch}.")


def _path(work: Task | PullRequest) -> str:
    return f"/{'tasks' if isinstance(work, Task) else 'pull-requests'}/{work.id}"


def _show(file: FileDiff) -> None:
    name = f"{file.old_path} -> {file.path}" if file.old_path else file.path
    say((f"{name} ({file.status}, +{file.additions} -{file.deletions})", "bold"))
    for note in file.notes:
        say((note, "yellow"))
    for line in file.patch.split("\n")[:-1]:
        say((line, _STYLES.get(line[:1], "")))
    if file.truncated:
        say(("The rest of this file's changes is left out. --path shows 4 MiB.", "yellow"))
