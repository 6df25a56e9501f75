"""What the HTTP API takes, apart from the documents that have a module of their own."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from crewdock_contracts.architecture import Architecture, ModuleName
from crewdock_contracts.base import Input, Mode, added
from crewdock_contracts.effects import Forge
from crewdock_contracts.limits import Command, CommitId, FilePath, MessageText, Title
from crewdock_contracts.mcp import McpServers
from crewdock_contracts.notices import MOST_ADDRESSES, AddressOrUrl
from crewdock_contracts.policy import ActionType, Permissions, Role
from crewdock_contracts.runs import SessionRoute
from crewdock_contracts.triggers import ForgeTriggers
from crewdock_contracts.wording import reads_as

ModelName = Annotated[
    str,
    Field(pattern=r"^[a-z0-9-]+:\S+$", max_length=200),
    reads_as("provider:name, such as ollama:qwen3"),
]
Budget = Annotated[float, Field(ge=0)]
AgentCap = Annotated[int, Field(ge=1, le=100)]


class Expiring(Input):
    expires_at: AwareDatetime | None = added(None)
    """When the new token stops working, such as 2030-01-31T00:00:00Z."""


class CreateUser(Expiring):
    name: Title
    role: Role


class SetRole(Input):
    role: Role


class CreateToken(Expiring):
    label: Title


class LogIn(Input):
    token: str
    """An API token, or the code of a login link."""


Origin = Annotated[
    str,
    Field(pattern=r"^(https?|ssh|git)://[\w.:\[\]-]+/?$", max_length=300),
    reads_as("an origin such as https://github.com or ssh://git.example.com:2222, with no path"),
]


class ProjectSettings(Input):
    """A field that is left out keeps its value."""

    forge: Forge | None = None
    triggers: ForgeTriggers | None = added(None)
    """Null turns them off."""
    max_dev_agents: AgentCap = 3
    budget_usd: Budget | None = None
    protected_branches: list[Title] = []
    models: dict[Title, ModelName] = {}
    private: bool = added(False)
    """Only its members and the installation's owners can see it."""
    review: bool = added(False)
    default_route: SessionRoute = added("team")
    mcp_servers: McpServers = added([])
    submodule_origins: list[Origin] = added([], max_length=50)
    """Origins besides the project's own that the broker may fetch submodules from."""
    notify: list[AddressOrUrl] = added([], max_length=MOST_ADDRESSES)
    """Every address that notices go to. Only an owner sets it, and no answer holds it."""


class CreateProject(ProjectSettings):
    name: Title
    mode: Mode = "container"
    repository: FilePath | None = None
    path: FilePath | None = None


class Explain(Input):
    type: ActionType
    agent: str | None = None
    """Without one, the caller is taken to propose it."""
    command: Command | None = None
    """The command line, for `write_file` the path, or for `mcp_call` the server and tool."""
    permissions: Permissions | None = None
    """A draft to use in place of the version in force."""


GitName = Annotated[
    str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=240), reads_as("one line of text")
]


class Author(Input):
    name: GitName
    email: GitName


class OpenSession(Input):
    title: Title | None = None
    brief: MessageText | None = None
    """What the session is for. Every agent's kickoff holds it.

    The address of an issue on the project's forge, at its start, stands for that issue.
    """
    route: SessionRoute | None = added(None)
    """Without one, the project's `default_route`."""
    unattended: bool = added(False)
    """The api confirms, accepts handoffs and approves plans, as the opener."""
    base: GitName | None = added(None)
    """A branch, tag or commit, or `HEAD` for what is checked out. Else the default branch."""
    branch: GitName | None = added(None)
    """A name for its branch. One that is taken is refused."""
    with_changes: bool = added(False)
    """Takes the uncommitted edits of tracked files along."""
    budget_usd: Budget | None = added(None)
    module: ModuleName | None = added(None)
    """The one that a direct change is in."""
    architecture: Architecture | None = added(None)
    """Confirmed by giving it, and stored as the project's."""
    ask_architect: bool = added(False)
    """Sends the brief to the Architect, unless the base has a `crewdock.yaml`."""
    check: bool = added(False)
    """Only runs setup, checks and tests on the base, with no model. See the session's `trial`."""
    name_tests: bool = added(False)
    """The report of a `check` lists the tests that pass."""
    author: Author | None = added(None)
    """Of its commits. Without one, whoever git knows in the project's folder."""


class SessionSettings(Input):
    """A field that is left out keeps its value."""

    unattended: bool = False
    budget_usd: Budget | None = None


class Continue(Input):
    text: MessageText = ""
    """A further wish, or an answer. Without one, what has stalled is tried again."""


class Retry(Input):
    newest_base: bool = False
    """First moves the task's work onto the newest commit of the session's base."""


class SendMessage(Input):
    agent: str | None = None
    text: MessageText = ""
    if_busy: Literal["reject", "queue", "interrupt"] = "reject"


class TellTask(Input):
    text: MessageText = ""


class ConfirmArchitecture(Input):
    version: int | None = None
    """The architecture's, as the person saw it. If it has changed since, nothing is confirmed."""
    digest: str | None = added(None)
    """The same, for the session's own proposal."""


class OfferHandoff(Input):
    to_agent: str
    if_absent: bool = False


class ProposeAction(Input):
    type: ActionType
    payload: dict[str, Any] = {}


class Decide(Input):
    reason: MessageText | None = None


class Approve(Decide):
    always: bool = False
    """Also write the narrowest allow rule that covers this action."""


class Waive(Input):
    reason: MessageText = Field(min_length=1)


class AddComment(Input):
    text: MessageText = Field(min_length=1)
    path: FilePath | None = None
    line: int | None = Field(None, ge=1, le=2**31 - 1)
    side: Literal["old", "new"] = added("new")
    """With `old`, the line is one that the change removes, by its number in the base."""
    commit: CommitId | None = added(None)
    """The one that was read. Else the pull request's newest."""
    quote: str | None = added(None, max_length=1000)
    """The line's text."""


class AddReview(Input):
    comments: list[AddComment] = Field(min_length=1, max_length=200)


class MergePullRequest(Input):
    commit: str
    """The commit that the person reviewed."""
