"""A user's role in a project: the project's own, else that of the installation."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from crewdock_api.identity import tokens
from crewdock_api.record import tables
from crewdock_api.record.tables import MemberRow, ProjectRow, TokenRow, UserRow
from crewdock_api.record.transaction import Reader
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role, reaches

_ID = sa.bindparam("id", type_=UserRow.id.type)


def _standing_in(project_id: Any) -> sa.Select[TokenRow, UserRow, str, Role]:
    membership = sa.and_(MemberRow.project_id == ProjectRow.id, MemberRow.user_id == UserRow.id)
    return (
        tokens.HOLDER.add_columns(ProjectRow.id, sa.func.coalesce(MemberRow.role, UserRow.role))
        .outerjoin_from(
            UserRow, ProjectRow, sa.and_(ProjectRow.id == project_id, sa.not_(ProjectRow.deleted))
        )
        .outerjoin_from(UserRow, MemberRow, membership)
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
ROLE = (
    sa.select(sa.func.coalesce(MemberRow.role, UserRow.role))
    .select_from(UserRow)
    .outerjoin(
        MemberRow,
        sa.and_(MemberRow.user_id == UserRow.id, MemberRow.project_id == sa.bindparam("project")),
    )
    .where(UserRow.id == sa.bindparam("user"))
)
"""Null for a user who has been removed."""


async def standing(
    reader: Reader, secret: str, path: Mapping[str, str]
) -> tuple[TokenRow, UserRow, str | None, Role]:
    """A token, its holder, the project that a path leads to, and the holder's role there.

    The project is empty for a path that is about none, and None for an unknown id.
    """
    for name in path.keys() & _BY_PATH_PARAMETER.keys():
        query = _BY_PATH_PARAMETER[name]
        token, user, project_id, role = await tokens.look_up(
            reader, query, secret, _KINDS, id=path[name]
        )
        return token, user, project_id, role
    token, user = await tokens.holder(reader, secret, _KINDS)
    return token, user, "", user.role


async def role_in(reader: Reader, project_id: str, user_id: str) -> Role:
    role: Role | None = await reader.sql.scalar(ROLE, {"project": project_id, "user": user_id})
    return role or "viewer"


def require(role: Role, minimum: Role) -> None:
    if not reaches(role, minimum):
        raise Refusal("forbidden", f"This needs the role {minimum}, and yours is {role}.")
