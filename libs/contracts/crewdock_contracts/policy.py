"""The words of policy."""

from typing import Literal, get_args

from pydantic import Field

from crewdock_contracts.base import Input, Message, added

Role = Literal["viewer", "developer", "maintainer", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)

Verdict = Literal["auto_approve", "require_approval", "deny"]
Stage = Literal["role", "base", "autonomy", "permissions", "ceilings"]

ActionType = Literal[
    "terminal",
    "write_file",
    "git_commit",
    "git_merge",
    "run_setup",
    "run_gate",
    "open_pr",
    "open_infra_pr",
    "propose_execution_plan",
    "container_start",
    "container_start_via_runner",
    "container_stop",
    "container_remove",
    "container_network",
    "grant_hosts",
    "grant_secrets",
    "revoke_grant",
    "image_build",
    "background",
    "mcp_list",
    "mcp_call",
    "forge_comment",
    "forge_status",
]
FORGE_POSTS: tuple[ActionType, ...] = ("forge_comment", "forge_status")
"""They report on the work, and are no part of it."""
ACTION_TYPES: tuple[ActionType, ...] = get_args(ActionType)


def reaches(role: Role, minimum: Role) -> bool:
    return ROLES.index(role) >= ROLES.index(minimum)


class Reason(Message):
    """What one stage found, and the verdict as it stood after that stage."""

    stage: Stage
    verdict: Verdict
    text: str
    applies: bool = Field(True, description="False when the stage had no rule for the action.")


def meets_ceiling(reasons: list[Reason]) -> bool:
    return any(reason.stage == "ceilings" and reason.applies for reason in reasons)


def meets_ask_rule(reasons: list[Reason]) -> bool:
    asking = ("permissions", True, "require_approval")
    return any((reason.stage, reason.applies, reason.verdict) == asking for reason in reasons)


class Decision(Message):
    verdict: Verdict
    reasons: list[Reason]


class Permissions(Input):
    """Patterns such as `ContainerStart()` or `Terminal(npm test:*)`."""

    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class AllowRule(Message):
    """What "Always allow" adds to a project's permissions."""

    pattern: str
    covers: str
    """What then needs no approval, such as "every merge into this branch"."""


class AutonomyRule(Input):
    agent: str
    action_type: ActionType | Literal["*"]
    mode: Verdict


class Situation(Message):
    """What policy knows about a proposal. It is stored, so that another policy can be replayed."""

    action_type: ActionType
    proposer: Literal["user", "agent", "server"]
    """`server` is a step of an approved plan."""
    role: Role
    no_role: bool = added(False)
    """The person has been removed, or cannot see the project. `role` is then the lowest."""
    sandboxed: bool = False
    """The project is in `container` mode, and the action's sandbox is there for it."""
    local_repository: bool = False
    """The project has no forge."""
    command: str | None = None
    """The line that `terminal` would run."""
    path: str | None = None
    """The file that `write_file` would write, from the checkout's root."""
    branch: str | None = None
    """The branch that `git_merge` would merge into."""
    protected: bool = False
    tool: str | None = added(None)
    """The server of an `mcp_call`, a space, and its tool."""
    grants_network: bool = False
    """False for a `container_network` that revokes it, and for an `image_build` with none."""
    direct: bool = added(False)
    """A server step of the direct route, on an architecture that a maintainer confirmed."""
    triggered: bool = added(False)
    """An `open_pr` that the project's forge triggers have asked for."""
    dev_agents: int = 0
    dev_agent_cap: int = 0
