"""Proposed actions: their payloads, and the record of what became of them."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from crewdock_contracts import limits
from crewdock_contracts.architecture import Image, ModuleName, Network, RepositoryPath, Resources
from crewdock_contracts.base import Actor, Input, Message, added
from crewdock_contracts.evidence import Suite
from crewdock_contracts.findings import Verdict
from crewdock_contracts.grants import GrantHosts, GrantSecrets, ImageBuild, RevokeGrant
from crewdock_contracts.limits import Command, FilePath, FileText, Title
from crewdock_contracts.mcp import McpCall, McpList
from crewdock_contracts.policy import ActionType, Reason, Role

ActionStatus = Literal[
    "pending", "denied", "rejected", "executing", "executed", "failed", "unknown"
]
UNSETTLED: tuple[ActionStatus, ...] = ("pending", "executing")


class Terminal(Input):
    command: Command
    timeout_s: int = Field(limits.DEFAULT_COMMAND_SECONDS, ge=1, le=limits.COMMAND_SECONDS)
    background: bool = added(False, description="For a server: keeps it running, an hour at most.")


class Background(Input):
    """Reads what a background command has printed since it was last read."""

    job: str = Field(max_length=80)
    stop: bool = False


class WriteFile(Input):
    """Writes `content`, or replaces the one occurrence of `old` with `new`."""

    path: FilePath
    content: FileText | None = None
    old: FileText | None = None
    new: FileText | None = None

    @model_validator(mode="after")
    def _writes_or_edits(self) -> Self:
        given = (self.content is not None, self.old is not None, self.new is not None)
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("give either content, or both old and new")
        return self


class GitCommit(Input):
    message: str
    branch: str


class GitMerge(Input):
    commit: str
    into: str
    message: str
    pull_request_id: str | None = None


class RunSetup(Input):
    branch: str
    start_from: str
    suites: list[Suite]


class RunGate(Input):
    commit: str
    base: str | None = None
    suites: list[Suite] = []
    infra: bool = False
    must_pass: list[str] = added([])
    afresh: bool = added(False)
    name_tests: bool = added(False)


class OpenPr(Input):
    title: str
    body: str
    branch: str
    commit: str
    draft: bool | None = added(None)
    """On a forge: makes it a draft, or ready for review. Null leaves that as it is."""


class ForgeComment(Input):
    number: int
    key: str
    """A later comment with the same key takes its place."""
    text: str
    thread: str | None = None


class ForgeStatus(Input):
    commit: str
    verdict: Verdict
    description: str
    url: str | None


class InfraFile(Input):
    path: RepositoryPath
    content: FileText


class OpenInfraPr(Input):
    title: Title
    files: list[InfraFile] = Field(min_length=1, max_length=100)


class PlannedTask(Input):
    title: Title = Field(description="Unique within the plan.")
    module: ModuleName
    description: str = Field(
        description="What is wanted of this task, and how to tell that it is done."
    )
    depends_on: list[str] = Field([], description="Titles of tasks to be merged first.")
    must_pass: list[Title] = added(
        [],
        max_length=200,
        description="Tests that have to run and pass, even if they fail now, such as "
        "tests/test_cart.py::test_total. Only for a module with a test_report.",
    )
    retry: bool = added(
        False, description="Sends the blocked task of this title back, with this as advice."
    )
    replaces: Title | None = added(None, description="A blocked task to give up for this one.")


class ExecutionPlan(Input):
    tasks: list[PlannedTask] = Field(min_length=1, max_length=500)
    agents: int | None = Field(None, ge=1, le=500, description="How many may work at once.")


class ContainerStart(Input):
    image: Image
    rationale: str = ""
    network: Network = "none"
    resources: Resources = Resources()


class ContainerStartViaRunner(Input):
    rationale: str = ""
    image: Image | None = None
    """Filled in by the api from the decided image, so that the approval shows it."""
    resources: Resources = Resources()


class ContainerStop(Input):
    pass


class ContainerRemove(Input):
    pass


class ContainerNetwork(Input):
    network: Network = "egress"
    """`egress` grants it and `none` revokes it."""


PAYLOADS: dict[ActionType, type[Input]] = {
    "terminal": Terminal,
    "write_file": WriteFile,
    "git_commit": GitCommit,
    "git_merge": GitMerge,
    "run_setup": RunSetup,
    "run_gate": RunGate,
    "open_pr": OpenPr,
    "open_infra_pr": OpenInfraPr,
    "propose_execution_plan": ExecutionPlan,
    "container_start": ContainerStart,
    "container_start_via_runner": ContainerStartViaRunner,
    "container_stop": ContainerStop,
    "container_remove": ContainerRemove,
    "container_network": ContainerNetwork,
    "grant_hosts": GrantHosts,
    "grant_secrets": GrantSecrets,
    "revoke_grant": RevokeGrant,
    "image_build": ImageBuild,
    "background": Background,
    "mcp_list": McpList,
    "mcp_call": McpCall,
    "forge_comment": ForgeComment,
    "forge_status": ForgeStatus,
}


class Action(Message):
    id: str
    project_id: str
    session_id: str
    task_id: str | None
    type: ActionType
    status: ActionStatus
    proposed_by: Actor
    payload: dict[str, Any]
    reasons: list[Reason]
    minimum_role: Role
    """What it takes to approve or reject it."""
    result: dict[str, Any] | None
    """Null until it ends. Anything but `executed` has an `error` in it that says why."""
    decided_by: str | None
    created_at: datetime
    ended_at: datetime | None

    @property
    def error(self) -> str:
        return str((self.result or {}).get("error", ""))
