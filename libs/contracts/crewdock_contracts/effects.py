"""What the api asks a broker to do once policy has allowed it, and what comes back.

A sandbox sees a checkout at `/workspace/<checkout>`. A task's checkout is named after the task, and
so is its sandbox. Work that belongs to no task uses `PROJECT_CHECKOUT`, a copy of the default
branch. A command that comes with no `Environment` runs in the project's container.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crewdock_contracts.actions import Background, InfraFile, Terminal, WriteFile
from crewdock_contracts.architecture import Host, Image, Package, RepositoryPath, Resources
from crewdock_contracts.base import Input, Message, Mode, added
from crewdock_contracts.environment import Environment
from crewdock_contracts.evidence import Check, Explanation, GateReport, Suite, Waiver
from crewdock_contracts.findings import Verdict
from crewdock_contracts.left_out import LeftOut, left_out_note
from crewdock_contracts.mcp import McpCall, McpServer
from crewdock_contracts.screen import as_shown
from crewdock_contracts.wording import reads_as

PROJECT_CHECKOUT = "project"

Id = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,80}$")]


class Forge(Input):
    """Where pull requests go. The token is the broker's, set for this host."""

    kind: Literal["github", "gitea"]
    url: Annotated[
        str,
        Field(pattern=r"^https?://[^\s@?#]+$", description="Such as https://github.com."),
        reads_as("an address such as https://github.com, with no credentials or query"),
    ]
    repository: Annotated[
        str, Field(pattern=r"^[\w.-]+/[\w.-]+$", description="owner/name"), reads_as("owner/name")
    ]


class ProjectRef(Message):
    """All that a broker is told about a project."""

    installation: Id
    project_id: Id
    mode: Mode
    repository: str | None = None
    """A path or git URL to import, in `container` mode."""
    path: str | None = None
    """The user's folder, in `mounted` mode. A runner knows its own."""
    forge: Forge | None = None
    submodule_origins: list[str] = added([])
    """Origins besides its own that a maintainer lets submodules come from."""


Site = ProjectRef
"""Its released name. Messages carry it in the field `site`."""


class StartContainer(Message):
    """Starts, adopts or (for another image or other resources) replaces the container."""

    kind: Literal["start_container"] = "start_container"
    image: Image
    resources: Resources


class ContainerStarted(Message):
    container_id: str
    image_id: str
    network: bool
    """True only when a container that had been granted it was started again."""


class StopContainer(Message):
    kind: Literal["stop_container"] = "stop_container"


class RemoveContainer(Message):
    kind: Literal["remove_container"] = "remove_container"


class SetNetwork(Message):
    """Holds for the project's sandboxes that exist, and is the most that a later one gets."""

    kind: Literal["set_network"] = "set_network"
    connected: bool
    allowed_hosts: list[Host] = added([])
    """All that stay allowed while it is not `connected`."""
    serial: int = added(0)
    """Grows with each decision. A grant that arrives after a later decision fails."""


class BuildImage(Message):
    """Adds `packages` to `image`, or to what `dockerfile` builds from the files of `commit`."""

    kind: Literal["build_image"] = "build_image"
    image: Image | None = None
    dockerfile: RepositoryPath | None = None
    commit: str | None = None
    packages: list[Package] = []
    network: bool = False
    cached_only: bool = False
    """Runs no step. The answer is `Empty` if this very image has not been built before."""

    @model_validator(mode="after")
    def _has_something_to_build(self) -> Self:
        if not (self.commit if self.dockerfile else self.image and self.packages):
            raise ValueError("give a dockerfile and a commit, or an image and packages")
        return self


class ImageReady(Message):
    """The answer to `BuildImage`."""

    image: str
    """What to put in `Environment.image`."""
    image_id: str


class RunCommand(Message):
    kind: Literal["run_command"] = "run_command"
    checkout: Id
    terminal: Terminal
    environment: Environment | None = added(None)
    """With one, it runs in the checkout's own sandbox, which is made if it is not there."""


class ReadJob(Message):
    """Answers with a `CommandResult`."""

    kind: Literal["read_job"] = "read_job"
    checkout: Id
    background: Background


class ListTools(Message):
    kind: Literal["list_tools"] = "list_tools"
    checkout: Id
    environment: Environment | None
    servers: list[McpServer]


class CallTool(Message):
    kind: Literal["call_tool"] = "call_tool"
    checkout: Id
    environment: Environment | None
    server: McpServer
    call: McpCall


class CommandResult(Message):
    exit_code: int
    output: str
    timed_out: bool = False
    interrupted: bool = False
    dropped_bytes: int = 0
    refused_hosts: list[str] = added([])
    """Those that it asked the proxy for in vain."""
    left_out: list[LeftOut] = added([])
    """New since the agent was last told."""
    job: str | None = added(None)
    """It goes on in the background under this id, so `exit_code` says nothing yet."""

    def as_told(self) -> tuple[Literal["ok", "failed", "interrupted"], str]:
        """The status and the text of the tool result that a model gets."""
        notes = refusal_note(self.refused_hosts) + left_out_note(self.left_out)
        output = as_shown(self.output) + notes
        if self.job:
            return "ok", f"Running in the background as job {self.job}. New output:\n{output}"
        if self.interrupted:
            return "interrupted", f"Interrupted while it ran. Its output so far:\n{output}"
        if self.timed_out:
            return "failed", f"Timed out, and was killed.\n{output}"
        return "failed" if self.exit_code else "ok", f"Exit code {self.exit_code}.\n{output}"


def refusal_note(hosts: list[str]) -> str:
    if not hosts:
        return ""
    return (
        f"\n[The sandbox may not reach {', '.join(hosts)}. "
        "Only a person can allow a host, with `allowed_hosts`.]"
    )


class ChangeFile(Message):
    kind: Literal["change_file"] = "change_file"
    checkout: Id
    change: WriteFile


class FileChanged(Message):
    path: str
    bytes: int
    note: str = added("")
    """How the file differs from what was asked for, such as in its line endings."""
    left_out: list[LeftOut] = added([])


class Identity(Message):
    """Who a person is to git."""

    name: str
    email: str


class PrepareCheckout(Message):
    """Makes the checkout unless it exists, then runs each suite's setup command in it.

    `branch` is made from `start_from`, and that from `base`, where they are missing.
    """

    kind: Literal["prepare_checkout"] = "prepare_checkout"
    checkout: Id
    branch: str
    start_from: str
    suites: list[Suite]
    base: str | None = added(None)
    """The session's commit, else the default branch."""


class CheckoutPrepared(Message):
    base: str
    """The commit of `start_from` that `branch` has in its history."""
    checks: list[Check]
    """One per setup command. A failure in a module that has no files yet is `not_run`."""
    template: str | None = added(None)
    """The repository's template for pull requests, as `base` has it."""


class Commit(Message):
    """Commits all of a checkout that git does not ignore, concluding a conflicted merge."""

    kind: Literal["commit"] = "commit"
    checkout: Id
    branch: str
    message: str
    author: str
    identity: Identity | None = added(None)
    """The author instead, with Crewdock as co-author."""
    base: str | None = added(None)
    """What `unchanged` compares with."""


class Committed(Message):
    commit: str
    """The branch's head afterwards, new or not."""
    conflicts: list[str] = []
    """Files that still hold the markers of a merge. Nothing is committed while there are any."""
    left_out: list[LeftOut] = added([])
    unchanged: bool = added(False)
    """`commit` has the very files of the effect's `base`."""


class Gate(Message):
    """Answers with a `GateReport`. Failed checks are findings: the effect is still `executed`.

    Each suite is set up and tested in the sandbox, on a clean checkout of `commit`. With a `base`,
    the change since their merge base is scanned for secrets, and their tests are compared. With
    `infra`, the Dockerfiles, compose files and workflows in that change are checked.
    """

    kind: Literal["gate"] = "gate"
    commit: str
    base: str | None
    suites: list[Suite]
    infra: bool
    must_pass: list[str] = added([])
    """Tests that have to be in the report and pass, whatever they did on the base."""
    afresh: bool = added(False)
    """Runs again what has been run before on the same files in the same environment."""
    name_tests: bool = added(False)
    """Fills the report's `passing`."""


class MergeGate(Message):
    """What to run on a merge that gives new files, and which failures are already accounted for."""

    suites: list[Suite]
    waivers: list[Waiver] = []
    explanations: list[Explanation] = []


class Merge(Message):
    """Merges exactly `commit` into the branch `into`, by fast-forward where that is possible.

    With a `checkout`, which is that of `into`, its files follow the branch, and a conflict is left
    in them as markers for the next `Commit` to conclude. Without one, a conflict changes nothing.
    """

    kind: Literal["merge"] = "merge"
    commit: str
    into: str
    message: str
    checkout: Id | None = None
    forge_number: int | None = None
    """Merge this pull request on the forge, then fetch the result."""
    identity: Identity | None = added(None)
    base: str | None = added(None)
    """What `unchanged` compares with."""
    gate: MergeGate | None = added(None)


class Merged(Message):
    commit: str
    """The head of `into` afterwards."""
    conflicts: list[str] = []
    unchanged: bool = added(False)
    """`commit` has the very files of the effect's `base`."""
    landed_in: Literal["crewdock", "repository", "forge"] | None = added(None)
    """Whose `into` has moved: only Crewdock's copy, the user's repository, or the forge's."""
    where: str | None = added(None)
    """The same in a sentence."""
    report: GateReport | None = added(None)
    """Of the effect's `gate`, if `into` had moved."""
    refused: bool = added(False)
    """That gate failed, so nothing was merged."""


class OpenPullRequest(Message):
    """With a forge, pushes `branch` and opens its pull request, or updates the one that is open.

    With `files`, first makes `branch` one commit on `base` that holds them. With
    `commit`, refuses unless that is the branch's head.
    """

    kind: Literal["open_pull_request"] = "open_pull_request"
    branch: str
    title: str
    body: str
    commit: str | None = None
    files: list[InfraFile] = []
    base: str | None = added(None)
    """The session's commit. Without one, the default branch is both base and target."""
    target: str | None = added(None)
    """The branch to go into. A `base` with no `target` gives only a branch."""
    identity: Identity | None = added(None)
    draft: bool | None = added(None)
    """Makes it a draft, or ready for review. Null leaves that as it is."""


class PullRequestOpened(Message):
    commit: str
    base_branch: str
    """Empty when there is none to go into."""
    base: str
    """The commit that the change is measured from."""
    number: int | None = None
    url: str | None = None
    where: str | None = added(None)
    """Why the branch is not in the user's folder under its name, and where it is instead."""


class PostComment(Message):
    """Writes the comment that `key` names on an issue or a pull request, or rewrites it."""

    kind: Literal["post_comment"] = "post_comment"
    number: int
    key: Id
    text: str
    thread: str | None = None
    """Of the comment on a line that it answers."""


class CommentPosted(Message):
    url: str


class PostStatus(Message):
    """Sets Crewdock's status of a commit on the forge. Only `passed` is a success."""

    kind: Literal["post_status"] = "post_status"
    commit: str
    verdict: Verdict
    description: str
    url: str | None = None


Effect = Annotated[
    StartContainer
    | StopContainer
    | RemoveContainer
    | SetNetwork
    | BuildImage
    | RunCommand
    | ReadJob
    | ListTools
    | CallTool
    | ChangeFile
    | PrepareCheckout
    | Commit
    | Gate
    | Merge
    | OpenPullRequest
    | PostComment
    | PostStatus,
    Field(discriminator="kind"),
]


class Execute(Message):
    """May arrive any number of times. The effect runs at most once for an action."""

    action_id: Id
    session_id: str
    site: ProjectRef
    effect: Effect


class Cancel(Message):
    """Ends the action's process tree. An action that has not arrived yet will never start."""

    action_id: Id
    site: ProjectRef


class Outcome(Message):
    action_id: str
    project_id: str
    status: Literal["executed", "failed", "unknown"]
    result: dict[str, Any]
    """The effect's own result type when `executed`, else `{"error": "why"}`.

    A command that ran is `executed` whatever its exit code, also when it timed out or was stopped.
    """
