"""A user's role in a project: the project's own, else that of the installation."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from crewdock_api.record import tables
from crewdock_api.record.tables import MemberRow, ProjectRow, UserRow
from crewdock_api.record.transaction import Reader
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role, reaches

_ID, _USER, _PROJECT = (sa.bindparam(name, type_=UserRow.id.type) for name in ("id", "u", "p"))


def _standing_in(project_id: Any) -> sa.Select[str, Role]:
    membership = sa.and_(MemberRow.project_id == ProjectRow.id, MemberRow.user_id == _USER)
    return (
        sa.select(ProjectRow.id, MemberRow.role)
        .outerjoin(MemberRow, membership)
        .where(ProjectRow.id == project_id, sa.not_(ProjectRow.deleted))
    )


def _standing_through(table: Any) -> sa.Select[str, Role]:
    return _standing_in(sa.select(table.project_id).where(table.id == _ID).scalar_subquery())


_BY_PATH_PARAMETER = {
    "project_id": _standing_in(_ID),
    "session_id": _standing_through(tables.SessionRow),
    "handoff_id": _standing_through(tables.HandoffRow),
    "action_id": _standing_through(tables.ActionRow),
    "task_id": _standing_through(tables.TaskRow),
    "pull_request_id": _standing_through(tables.PullRequestRow),
}
_ROLE = (
    sa.select(sa.func.coalesce(MemberRow.role, UserRow.role))
    .select_from(UserRow)
    .outerjoin(
        MemberRow, sa.and_(MemberRow.user_id == UserRow.id, MemberRow.project_id == _PROJECT)
    )
    .where(UserRow.id == _USER)
)


async def standing(
    reader: Reader, user: UserRow, path: Mapping[str, str]
) -> tuple[str | None, Role]:
    """The project that a path leads to, and the user's role there.

    The project is empty for a path that is about none, and None for an unknown id.
    """
    for name in path.keys() & _BY_PATH_PARAMETER.keys():
        found = await reader.sql.execute(_BY_PATH_PARAMETER[name], {"id": path[name], "u": user.id})
        project_id, role = found.first() or (None, None)
        return project_id, role or user.role
    return "", user.role


async def role_in(reader: Reader, project_id: str, user_id: str) -> Role:
    """The sessions of a user who has been removed can do no more than a viewer."""
    role: Role | None = await reader.sql.scalar(_ROLE, {"p": project_id, "u": user_id})
    return role or "viewer"


def require(role: Role, minimum: Role) -> None:
    if not reaches(role, minimum):
        raise Refusal("forbidden", f"This needs the role {minimum}, and yours is {role}.")
