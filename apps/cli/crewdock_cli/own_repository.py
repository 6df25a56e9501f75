"""The person's own repository: who they are there, and a session's branch arriving in it."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_contracts.requests import Author
from crewdock_contracts.resources import Session

_ONLY_THE_BRANCH = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


def author_in(folder: Path | None) -> Author | None:
    name, email = (
        _git(folder or Path("/"), "config", f"user.{key}").stdout.strip()
        for key in ("name", "email")
    )
    return Author(name=name, email=email) if name and email else None


def remote_in(folder: Path) -> str | None:
    """That of the branch that is checked out, else `origin`."""
    return _git(folder, "ls-remote", "--get-url").stdout.strip() or None


def git_url(api: Api, project_id: str) -> str:
    return f"{api.url}/v1/projects/{project_id}/git"


def land(api: Api, session: Session, folder: Path) -> None:
    """Makes the session's branch, or moves it forward. No other branch or file is touched."""
    if session.commit is None:
        raise CannotContinue(f"The session has no work to fetch. {session.progress.detail}")
    if (found := _git(folder, "rev-parse", "--git-dir")).returncode:
        raise CannotContinue(f"{folder}: {_complaint(found)}")
    ref, url = f"refs/heads/{session.branch}", git_url(api, session.project_id)
    _fetch(api, folder, url, ref)
    if tip := _git(folder, "rev-parse", "--verify", "--quiet", ref).stdout.strip():
        if _has(folder, tip, session.commit):
            return
        if _has(folder, session.base, tip) or not _has(folder, session.commit, tip):
            raise _left_alone(session, "is not this session's, or has commits of its own")
    checked_out = _git(folder, "worktree", "list", "--porcelain").stdout.splitlines()
    if f"branch {ref}" in checked_out:
        raise _left_alone(session, "is checked out")
    moved = _git(folder, "update-ref", "-m", f"crewdock: {session.id}", ref, session.commit, tip)
    if moved.returncode:
        raise CannotContinue(f"Could not make the branch {session.branch}: {_complaint(moved)}")


def _left_alone(session: Session, why: str) -> CannotContinue:
    return CannotContinue(
        f"Your branch {session.branch} {why}, so it was left as it is. "
        f"The work is in your repository too. To take it: git merge {session.commit}"
    )


def _has(folder: Path, commit: str | None, ancestor: str) -> bool:
    return not _git(folder, "merge-base", "--is-ancestor", ancestor, commit or "").returncode


def _fetch(api: Api, folder: Path, url: str, ref: str) -> None:
    """The token goes in the environment, where other users of the machine cannot read it."""
    settings = {f"http.{url}.extraHeader": f"Authorization: Bearer {api.token}"}
    settings |= {} if api.http.trust_env else {f"http.{url}.proxy": ""}
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_TERMINAL_PROMPT": "0"}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    fetched = _git(folder, "fetch", *_ONLY_THE_BRANCH, url, ref, variables=variables)
    if fetched.returncode:
        raise CannotContinue(f"Could not fetch the work: {_complaint(fetched)}")


def _complaint(ran: subprocess.CompletedProcess[str]) -> str:
    return ran.stderr.strip().removeprefix("fatal: ")


def _git(
    folder: Path, *arguments: str, variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["git", "-C", str(folder), *arguments],
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
