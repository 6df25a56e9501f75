"""What a broker can be asked that needs no decision, and what it reports unasked."""

from typing import Annotated, Literal

from pydantic import Field

from crewdock_contracts.actions import InfraFile
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.base import Message, added
from crewdock_contracts.effects import Id, ProjectRef
from crewdock_contracts.evidence import Check


class About(Message):
    site: ProjectRef


class AboutCommit(About):
    commit: str | None = added(None)
    """Else the default branch."""


class Repository(Message):
    default_branch: str
    head: str
    location: str
    """A path on the broker's host that plain git can fetch from."""
    left_out: list[str] = []
    """Sentences on what the import did not bring: uncommitted changes, submodules, LFS."""


class ReadFile(Message):
    kind: Literal["read"] = "read"
    path: str
    start_line: int = Field(1, ge=1)
    line_count: int | None = Field(None, ge=1)


class ListFiles(Message):
    kind: Literal["list"] = "list"
    path: str = "."
    glob: str | None = None


class SearchFiles(Message):
    kind: Literal["search"] = "search"
    pattern: str
    """An extended regular expression."""
    path: str = "."
    glob: str | None = None


FileQuery = Annotated[ReadFile | ListFiles | SearchFiles, Field(discriminator="kind")]


class Look(AboutCommit):
    query: FileQuery
    checkout: Id | None = None
    """Without one, the files of `commit`."""


class Text(Message):
    """Ready to show to a model: verbatim, within its limit, and saying so if it was cut."""

    text: str


class DiffPart(Message):
    """How much of a diff is wanted."""

    path: str | None = None
    """Only this file, which then has the room of a whole diff."""
    context_lines: int = 3


WHOLE_DIFF = DiffPart()


class Compare(About):
    base: str
    commit: str
    checkout: Id | None = added(None)
    """Its files as they are now take the commit's place."""
    exact: bool = added(False)
    """With `base` itself, not with the last commit that the two share."""
    part: DiffPart = added(WHOLE_DIFF)


class FileDiff(Message):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None = None
    additions: int
    deletions: int
    patch: str
    """Unified hunks. Empty for a binary file."""
    truncated: bool = False
    notes: list[str] = added([])
    """Sentences on what the hunks do not show: a mode, binary content, line endings."""
    version: str | None = added(None)
    """The same in two diffs if they end with the same content and mode."""


class Diff(Message):
    files: list[FileDiff]


class Draft(Message):
    architecture: Architecture | None
    sources: list[str]
    """The files that it was derived from."""
    notes: list[str] = added([])
    """What it left out, or had to guess."""


class Validate(Message):
    file: InfraFile


class Checks(Message):
    checks: list[Check]


class UploadPack(About):
    """One exchange of git's smart HTTP protocol, for fetching."""

    advertise: bool
    protocol: str | None = None
    body_base64: str = ""
    fetch_id: str | None = added(None)
    """Asks for the answer in pieces, each under this id. Without one it comes whole."""
    piece: int = added(0)
    """0, 1, 2… None can be asked for twice."""
    abandon: bool = added(False)
    """The rest is not wanted."""


class Pack(Message):
    body_base64: str
    more: bool = added(False)


class Discard(About):
    checkout: Id


class Prune(About):
    checkouts: list[Id]
    """Of cancelled tasks, whether they are still there or not."""
    caches: bool
    keep_images: list[str]
    keep_s: float
    """An image that a build has asked for within this time stays too."""


class EndSandbox(About):
    checkout: Id


class TaskSandboxes(Message):
    project_id: str
    sandboxes: list[str]
    """Each is named after its task's checkout."""


class Wanted(Message):
    sandboxes: list[str]


class Waiting(Message):
    action_id: str
    project_id: str
    detail: str | None
    """What it waits for, or null once it goes on."""


class Observed(Message):
    """What Docker says of a project's container, whatever the record says."""

    project_id: str
    state: Literal["running", "exited", "missing"]
    container_id: str | None = None
    image: str | None = None
    network: bool = False
    cause: str | None = None
    """Why it is not running: the exit code, out of memory, removed."""
    paused: bool = added(False)
    """It counts as running, and runs no command."""


class Progress(Message):
    """Live and never stored: a command's new output, or the whole current state of a pull."""

    project_id: str
    session_id: str
    action_id: str
    kind: Literal["output", "pull"]
    text: str
    percent: float | None = None


IMAGE_BUILD, MOUNTED, PROCESS_LIMIT = "image_build", "mounted", "process_limit"
"""What a broker may lack."""


class Presence(Message):
    """Each process says this every second, and once more when it leaves."""

    service: Literal["api", "engine", "broker", "outbox-relay", "runner"]
    instance: str
    version: str
    leaving: bool = False
    problems: list[str] = []
    """What keeps it from doing its job, and how to mend that."""
    warnings: list[str] = added([], description="What everyone should know, though work goes on.")
    lacks: dict[str, str] = added(
        {}, description="Of a broker: what its sandboxes cannot do, each with the way round it."
    )
    details: dict[str, str] = {}
    connection: str = added("", description="Changes when it restarts or connects anew.")
