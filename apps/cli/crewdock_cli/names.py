"""What an id or a name on the command line stands for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel

from crewdock_cli.errors import CannotContinue
from crewdock_contracts.actions import Action
from crewdock_contracts.resources import Project, PullRequest, SessionDetail, Task, User

if TYPE_CHECKING:
    from crewdock_cli.client import Api

M = TypeVar("M", bound=BaseModel)
Called = TypeVar("Called", Project, User)


def project_named(api: "Api", name: str) -> Project:
    return _called(api, Project, "project", name)


def user_named(api: "Api", name: str) -> User:
    return _called(api, User, "user", name)


def _called(api: "Api", kind: type[Called], what: str, name: str) -> Called:
    """An id comes first, since a person who signs on chooses their own name."""
    listed = api.all(kind, f"/{what}s")
    found = [e for e in listed if e.id == name] or [e for e in listed if e.name == name]
    if len(found) == 1:
        return found[0]
    how_many = f"Several {what}s are" if found else f"No {what} is"
    lister = "projects" if what == "project" else "users list"
    raise CannotContinue(f"{how_many} called {name!r}. `crewdock {lister}` lists their ids.")


def session_named(api: "Api", id: str) -> SessionDetail:
    return _named(api, SessionDetail, "session", id, "`crewdock sessions` lists them.")


def pull_request_named(api: "Api", id: str) -> PullRequest:
    if id.startswith("ses_"):
        session = session_named(api, id)
        if session.pull_request_id is None:
            raise CannotContinue(f"The session has no pull request. {session.progress.detail}")
        id = session.pull_request_id
    return _named(api, PullRequest, "pull-request", id, "Give its id, or its session's.")


def tasks_named(
    api: "Api", id: str, which: str, fits: Callable[[Task], bool], only_one: bool = False
) -> list[Task]:
    """A session stands for those of its tasks that fit."""
    if not id.startswith("ses_"):
        return [_named(api, Task, "task", id, "`crewdock tasks SESSION` lists them.")]
    found = [*filter(fits, api.all(Task, f"/sessions/{session_named(api, id).id}/tasks"))]
    if not found or (only_one and found[1:]):
        how_many = f"several {which} tasks" if found else f"no {which} task"
        raise CannotContinue(f"The session has {how_many}. See: crewdock tasks {id}")
    return found


def task_of(api: "Api", action: Action) -> Task | None:
    return api.find(Task, f"/tasks/{action.task_id}") if action.task_id else None


def work_named(api: "Api", id: str) -> Task | PullRequest:
    """A session stands for its blocked task, else its pull request, else its last task."""
    if id.startswith("pr_"):
        return pull_request_named(api, id)
    tasks = tasks_named(api, id, "planned", lambda _: True)
    if blocked := [task for task in tasks if task.status == "blocked"]:
        return blocked[0]
    has_request = id.startswith("ses_") and session_named(api, id).pull_request_id
    return pull_request_named(api, id) if has_request else tasks[-1]


def _named(api: "Api", kind: type[M], what: str, id: str, hint: str) -> M:
    from crewdock_cli.client import segment

    if found := api.find(kind, f"/{what}s/{segment(id)}"):
        return found
    raise CannotContinue(f"There is no {what.replace('-', ' ')} {id!r}. {hint}")
