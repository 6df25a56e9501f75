"""What policy knows about a proposal."""

from typing import Literal

from crewdock_contracts.base import Message
from crewdock_contracts.policy import ActionType, Role


class Facts(Message):
    """Stored with the action, so that another policy can be replayed over it."""

    action_type: ActionType
    proposer: Literal["user", "agent", "server"]
    """`server` is a step of an approved plan."""
    role: Role
    sandboxed: bool = False
    """The project is in `container` mode and its container is running."""
    local_repository: bool = False
    """The project has no forge."""
    command: str | None = None
    """The line that `terminal` would run."""
    path: str | None = None
    """The file that `write_file` would write, from the checkout's root."""
    branch: str | None = None
    """The branch that `git_merge` would merge into."""
    protected: bool = False
    grants_network: bool = False
    """False for a `container_network` that revokes it."""
    dev_agents: int = 0
    dev_agent_cap: int = 0
