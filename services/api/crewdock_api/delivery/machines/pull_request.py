"""A pull request's state machine."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import PullRequestStatus
from crewdock_contracts.limits import CORRECTIONS

Step = Literal["gate", "send_back", "push"]


@dataclass(frozen=True)
class PullRequest:
    status: PullRequestStatus = "gating"
    detail: str | None = None
    corrections: int = 0


@dataclass(frozen=True)
class Proposed:
    """It was opened, or has a new commit."""

    gated: bool


@dataclass(frozen=True)
class Checked:
    failing: str = ""
    has_author: bool = True
    """Whether the agent that would mend it is there."""


@dataclass(frozen=True)
class NotChecked:
    why: str


@dataclass(frozen=True)
class Commented:
    pass


@dataclass(frozen=True)
class Continued:
    """Its session has been given a further wish."""

    why: str = "An agent is at work on a follow-up."


@dataclass(frozen=True)
class OnTheForge:
    """A person has merged, closed or reopened it there."""

    state: Literal["open", "merged", "closed"]
    into: str


@dataclass(frozen=True)
class ChecksFailed:
    """The forge's own, on its current commit."""

    names: str


@dataclass(frozen=True)
class ChecksCleared:
    """None of the forge's checks fails any more."""


@dataclass(frozen=True)
class Waived:
    withheld: bool
    """A finding has kept it from the forge."""
    failing: bool = False
    """It is open, and failed its gate as merged."""


@dataclass(frozen=True)
class Merged:
    where: str | None = None


@dataclass(frozen=True)
class FoundMerged:
    """A person has merged it, in their repository or on the forge."""

    into: str
    rewritten: bool = False


@dataclass(frozen=True)
class Conflicted:
    why: str
    obstacle: str | None = None
    """Why no agent can resolve it now."""


@dataclass(frozen=True)
class NotMerged:
    why: str


Happened: TypeAlias = (
    Proposed
    | Checked
    | NotChecked
    | Commented
    | Continued
    | OnTheForge
    | ChecksFailed
    | ChecksCleared
    | Waived
    | Merged
    | FoundMerged
    | Conflicted
    | NotMerged
)
Advanced = tuple[PullRequest, list[Step]]


def advance(request: PullRequest, happened: Happened) -> Advanced:
    """News that comes too late changes nothing. A person's wish that cannot be met is refused."""
    match request.status, happened:
        case "merged" | "closed", Commented():
            raise Refusal("wrong_state", f"The pull request is {request.status}.")
        case "blocked" | "changes_requested", Waived(withheld):
            return _to(request, "open"), ["push"] if withheld else []
        case "open", Waived(withheld=True):
            return _to(request, "open"), ["push"]
        case "open", Waived(failing=True):
            return _to(request, "open"), []
        case _, Waived():
            raise Refusal("wrong_state", "Nothing holds this pull request up.")
        case "merged", _:
            return request, []
        case _, Proposed(gated):
            return (_to(request, "open"), []) if gated else (_to(request, "gating"), ["gate"])
        case _, OnTheForge("merged", into):
            return _to(request, "merged", f"Merged into {into} on the forge."), []
        case _, OnTheForge("closed"):
            return _to(request, "closed", "The pull request was closed on the forge, unmerged."), []
        case "closed", OnTheForge("open"):
            return _to(request, "open"), []
        case "closed", _ if not isinstance(happened, Merged):
            return request, []
        case "open" | "blocked", ChecksFailed(names):
            return _after_checks(request, names)
        case "blocked", ChecksCleared():
            return _to(request, "open"), []
        case "gating", Checked() as checked:
            return _after_gate(request, checked)
        case "gating", NotChecked(why):
            return _to(request, "blocked", f"The gates did not run. {why}"), []
        case _, Commented():
            return _to(request, "changes_requested", "A reviewer commented."), ["send_back"]
        case _, Continued(why):
            return _to(request, "changes_requested", why), []
        case _, Merged(where):
            return _to(request, "merged", where), []
        case "open" | "blocked", FoundMerged(into, rewritten):
            how = " by a squash or a rebase," if rewritten else ""
            return _to(request, "merged", f"Merged into {into}{how} outside Crewdock."), []
        case "open", Conflicted(why, None):
            detail = f"Not merged. {why} An agent is resolving that."
            return _to(request, "changes_requested", detail), ["send_back"]
        case "open", Conflicted(why, obstacle):
            way_out = f"{obstacle} Then merge again, and an agent resolves the conflict."
            return _to(request, "open", f"Not merged. {why} {way_out}"), []
        case "open", NotMerged(why):
            return _to(request, "open", f"Not merged. {why}"), []
    return request, []


def _after_gate(request: PullRequest, checked: Checked) -> Advanced:
    if not checked.failing:
        return _to(request, "open"), []
    if request.corrections >= CORRECTIONS:
        why = f"After {CORRECTIONS} corrections, the gate still fails: {checked.failing}."
        return _to(request, "blocked", why), []
    if not checked.has_author:
        why = f"The gate failed, and its author is not there to mend it: {checked.failing}."
        return _to(request, "blocked", why), []
    corrected = replace(request, corrections=request.corrections + 1)
    why = f"The gate failed: {checked.failing}."
    return _to(corrected, "changes_requested", why), ["send_back"]


def _after_checks(request: PullRequest, names: str) -> Advanced:
    if request.corrections >= CORRECTIONS:
        why = f"After {CORRECTIONS} corrections, the forge's checks still fail: {names}."
        return _to(request, "blocked", why), []
    corrected = replace(request, corrections=request.corrections + 1)
    return _to(corrected, "changes_requested", f"Failed on the forge: {names}."), ["send_back"]


def _to(request: PullRequest, status: PullRequestStatus, detail: str | None = None) -> PullRequest:
    return replace(request, status=status, detail=detail)
