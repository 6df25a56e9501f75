"""The permissions and autonomy rules in force for a project."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sa

from crewdock_api.identity.audit import audit
from crewdock_api.identity.roles import ROLE
from crewdock_api.policy.rules.decide import decide
from crewdock_api.policy.rules.permissions import (
    BadPermissions,
    NotAllowable,
    check_permissions,
    narrowest_rule,
)
from crewdock_api.record.tables import AutonomyRow, PermissionsRow
from crewdock_api.record.transaction import Reader, Tx, view
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.flow import Flow, family
from crewdock_contracts.policy import (
    AllowRule,
    AutonomyRule,
    Decision,
    Permissions,
    Role,
    Situation,
    Verdict,
)
from crewdock_contracts.resources import AutonomyChanged, PermissionsVersion

_LONG_COMMAND = 2000
"""Judging a longer one can take long enough to hold up other requests."""
_NEWEST = (
    sa.select(PermissionsRow)
    .where(PermissionsRow.project_id == sa.bindparam("project"))
    .order_by(PermissionsRow.version.desc())
    .limit(1)
)
_RULES = (
    sa.select(AutonomyRow)
    .filter_by(project_id=sa.bindparam("project"))
    .where(AutonomyRow.agent.in_(sa.bindparam("agents")))
    .order_by(AutonomyRow.action_type)
)
_GROUNDS = sa.select(
    ROLE.scalar_subquery(), _NEWEST.with_only_columns(PermissionsRow.content).scalar_subquery()
)


async def grounds(tx: Tx, user_id: str) -> tuple[Role | None, Permissions]:
    """What every decision rests on."""
    found = await tx.together(_GROUNDS, project=tx.project.id, user=user_id)
    assert found is not None
    role, permissions = found
    return role, permissions or Permissions()


async def permissions_of(reader: Reader, project_id: str) -> PermissionsVersion:
    row = await reader.sql.scalar(_NEWEST, {"project": project_id})
    if row is None:
        return PermissionsVersion(version=0)
    return view(PermissionsVersion, row.content, version=row.version)


def checked(permissions: Permissions) -> Permissions:
    try:
        check_permissions(permissions)
    except BadPermissions as error:
        raise Refusal("bad_permissions", str(error)) from error
    return permissions


async def install(tx: Tx, permissions: Permissions, by: Actor) -> PermissionsVersion:
    version = (await permissions_of(tx, tx.project.id)).version + 1
    tx.add(PermissionsRow(project_id=tx.project.id, version=version, content=checked(permissions)))
    audit(tx, "permissions.changed", by, tx.project.id, version=version, permissions=permissions)
    return view(PermissionsVersion, permissions, version=version)


async def rule_to_allow(reader: Reader, project_id: str, situation: Situation) -> AllowRule:
    """What "Always allow" would write. It is refused where no rule would spare the approval."""
    try:
        rule = narrowest_rule(situation)
    except NotAllowable as error:
        raise Refusal("not_allowable", str(error)) from error
    decision = decide(situation, {}, await _widened(reader, project_id, rule))
    if decision.verdict != "auto_approve":
        cause = next(r.text for r in reversed(decision.reasons) if r.stage != "ceilings")
        raise Refusal("not_allowable", f"An allow rule would not be enough. {cause}")
    return rule


async def always_allow(tx: Tx, situation: Situation, by: Actor) -> None:
    rule = await rule_to_allow(tx, tx.project.id, situation)
    await install(tx, await _widened(tx, tx.project.id, rule), by)


async def _widened(reader: Reader, project_id: str, rule: AllowRule) -> Permissions:
    current = await permissions_of(reader, project_id)
    return view(Permissions, current, allow=list(dict.fromkeys([*current.allow, rule.pattern])))


async def rules_of(reader: Reader, project_id: str, agents: Sequence[str]) -> list[AutonomyRule]:
    rows = await reader.all(_RULES, project=project_id, agents=agents)
    return [view(AutonomyRule, row) for row in rows]


async def autonomy_of(reader: Reader, project_id: str, agent: str | None) -> dict[str, Verdict]:
    """A dev agent's own rule comes before the one written for `dev-<module>`."""
    if agent is None:
        return {}
    rules = await rules_of(reader, project_id, [*{agent, family(agent)}])
    return {rule.action_type: rule.mode for rule in sorted(rules, key=lambda r: r.agent == agent)}


async def judge(
    reader: Reader,
    project_id: str,
    situation: Situation,
    agent: str | None,
    permissions: Permissions,
) -> Decision:
    autonomy = await autonomy_of(reader, project_id, agent)
    if len(situation.command or "") > _LONG_COMMAND:
        return await asyncio.to_thread(decide, situation, autonomy, permissions)
    return decide(situation, autonomy, permissions)


async def set_rule(tx: Tx, flow: Flow, rule: AutonomyRule, by: Actor) -> AutonomyChanged:
    if flow.find(rule.agent) is None or len(rule.agent) > 64:
        raise Refusal("invalid", f"agent: must be one of {', '.join(flow.names)}.")
    await tx.sql.merge(AutonomyRow(project_id=tx.project.id, **rule.model_dump()))
    audit(tx, "autonomy.changed", by, tx.project.id, **rule.model_dump())
    others = await rules_of(tx, tx.project.id, [rule.agent]) if rule.action_type == "*" else []
    return view(AutonomyChanged, rule, still_apply=[r for r in others if r.action_type != "*"])


async def remove_rule(tx: Tx, agent: str, action_type: str, by: Actor) -> None:
    if row := await tx.find(AutonomyRow, (tx.project.id, agent, action_type)):
        audit(tx, "autonomy.removed", by, tx.project.id, agent=agent, action_type=action_type)
        await tx.delete(row)
