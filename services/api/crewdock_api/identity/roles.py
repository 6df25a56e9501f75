"""Who can see a project, and their role there. Nothing else decides either."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from crewdock_api.identity import tokens
from crewdock_api.record import tables
from crewdock_api.record.tables import MemberRow, ProjectRow, TokenRow, UserRow
from crewdock_api.record.transaction import Reader
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role, reaches
from crewdock_contracts.triggers import ON_THE_FORGE

_ID = sa.bindparam("id", type_=UserRow.id.type)
_MEMBERSHIP = sa.and_(MemberRow.project_id == ProjectRow.id, MemberRow.user_id == UserRow.id)
_SEES = sa.or_(sa.not_(ProjectRow.private), MemberRow.role.is_not(None), UserRow.role == "owner")
_ROLE = sa.case((_SEES, sa.func.coalesce(MemberRow.role, UserRow.role)))
"""The project's own, else that of the installation. Null for one who cannot see the project."""


def _roles_of(user_id: Any) -> sa.Select[Role]:
    return (
        sa.select(_ROLE)
        .select_from(ProjectRow)
        .join(UserRow, UserRow.id == user_id)
        .outerjoin(MemberRow, _MEMBERSHIP)
    )


def visible_to(user_id: str) -> sa.Select[str]:
    """The ids of the projects that exist for this user. Every list across projects keeps to it."""
    seen = _roles_of(user_id).where(_SEES, sa.not_(ProjectRow.deleted))
    return seen.with_only_columns(ProjectRow.id).correlate(None)


def _standing_in(project_id: Any) -> sa.Select[TokenRow, UserRow, str, Role]:
    return (
        tokens.HOLDER.add_columns(ProjectRow.id, _ROLE)
        .outerjoin_from(
            UserRow, ProjectRow, sa.and_(ProjectRow.id == project_id, sa.not_(ProjectRow.deleted))
        )
        .outerjoin_from(UserRow, MemberRow, _MEMBERSHIP)
    )


def _standing_through(table: Any) -> sa.Select[TokenRow, UserRow, str, Role]:
    return _standing_in(sa.select(table.project_id).where(table.id == _ID).scalar_subquery())


_BY_PATH_PARAMETER = {
    "project_id": _standing_in(_ID),
    "session_id": _standing_through(tables.SessionRow),
    "handoff_id": _standing_through(tables.HandoffRow),
    "action_id": _standing_through(tables.ActionRow),
    "task_id": _standing_through(tables.TaskRow),
    "pull_request_id": _standing_through(tables.PullRequestRow),
}
_KINDS = ("api", "browser")
_OF_A_USER = _roles_of(sa.bindparam("user")).where(ProjectRow.id == sa.bindparam("project"))
_OF_THE_TRIGGERS = sa.select(
    sa.type_coerce(ProjectRow.triggers, sa.JSON)["role"].as_string()
).where(
    ProjectRow.id == sa.bindparam("project"),
    sa.bindparam("user", type_=UserRow.id.type).startswith(ON_THE_FORGE),
)
ROLE = sa.select(sa.func.coalesce(_OF_A_USER.scalar_subquery(), _OF_THE_TRIGGERS.scalar_subquery()))
"""Null for a user who is removed or cannot see the project, and on a forge without triggers."""


async def standing(
    reader: Reader, secret: str, path: Mapping[str, str]
) -> tuple[TokenRow, UserRow, str, Role]:
    """A token, its holder, the project that a path leads to, and the holder's role there.

    The project is empty for a path that is about none. An id in a project that the holder cannot
    see is refused just as an unknown one is, and so both are refused whatever the role.
    """
    for name in path.keys() & _BY_PATH_PARAMETER.keys():
        query = _BY_PATH_PARAMETER[name]
        token, user, project_id, role = await tokens.look_up(
            reader, query, secret, _KINDS, id=path[name]
        )
        if project_id is None or role is None:
            raise Refusal("not_found", "Nothing has that id.")
        return token, user, project_id, role
    token, user = await tokens.holder(reader, secret, _KINDS)
    return token, user, "", user.role


async def role_in(reader: Reader, project_id: str, user_id: str) -> Role:
    """For one who has none, it is the lowest, which can set nothing going."""
    role: Role | None = await reader.sql.scalar(ROLE, {"project": project_id, "user": user_id})
    return role or "viewer"


def require(role: Role, minimum: Role) -> None:
    if not reaches(role, minimum):
        raise Refusal("forbidden", f"This needs the role {minimum}, and yours is {role}.")
