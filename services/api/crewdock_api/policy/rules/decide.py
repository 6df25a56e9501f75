"""The five stages that turn a proposal into a verdict."""

from collections.abc import Mapping

from crewdock_api.policy.rules.ceilings import ceilings_of
from crewdock_api.policy.rules.permissions import consult
from crewdock_contracts.policy import (
    FORGE_POSTS,
    Decision,
    Permissions,
    Reason,
    Role,
    Situation,
    Verdict,
    reaches,
)

_SANDBOX_WORK = ("terminal", "write_file", "git_commit")
_CHECKS = ("run_setup", "run_gate")
_NEEDS = ("container_network", "grant_hosts", "grant_secrets", "image_build")


def minimum_role(situation: Situation) -> Role:
    if situation.action_type == "grant_secrets":
        return "owner"
    everyday = (*_SANDBOX_WORK, *_CHECKS, *FORGE_POSTS, "background")
    is_everyday = situation.direct or situation.triggered or situation.action_type in everyday
    return "developer" if is_everyday else "maintainer"


def decide(
    situation: Situation, autonomy: Mapping[str, Verdict], permissions: Permissions
) -> Decision:
    """`autonomy` maps an action type, or `*`, to the proposing agent's mode.

    A denial is final, so the reasons end at the stage that denied.
    """
    reasons = [_role(situation)]
    if reasons[-1].verdict != "deny":
        reasons.append(_base(situation))
        reasons.append(_autonomy(situation, autonomy, reasons[-1].verdict))
    if reasons[-1].verdict != "deny":
        reasons.append(_permissions(situation, permissions, reasons[-1].verdict))
    if reasons[-1].verdict != "deny":
        reasons.append(_ceilings(situation, reasons[-1].verdict))
    return Decision(verdict=reasons[-1].verdict, reasons=reasons)


def _is_plan_step(situation: Situation) -> bool:
    merges_freely = situation.action_type == "git_merge" and not situation.protected
    return situation.proposer == "server" and (
        merges_freely or situation.action_type in (*_CHECKS, "git_commit")
    )


def _asks_for_a_need(situation: Situation) -> bool:
    """The server asks for what a session's work needs. Deciding on it takes the full role."""
    return situation.proposer == "server" and situation.action_type in _NEEDS


def _role(situation: Situation) -> Reason:
    needed = (
        "developer"
        if _is_plan_step(situation) or _asks_for_a_need(situation)
        else minimum_role(situation)
    )
    who = "the person" if situation.proposer == "user" else "the session opener"
    role = situation.role
    held = f"{who} has no role in this project" if situation.no_role else f"{who}'s role is {role}"
    return Reason(
        stage="role",
        verdict="require_approval" if reaches(role, needed) else "deny",
        text=f"{situation.action_type} needs {needed} or above, and {held}.",
    )


def _base(situation: Situation) -> Reason:
    if _is_plan_step(situation):
        text = "It is a step of a plan that was approved."
    elif situation.direct:
        text = "It is a step of the direct route, which a person asked for."
    elif situation.triggered:
        text = "The project's forge triggers ask for it."
    elif situation.action_type in FORGE_POSTS and situation.proposer == "server":
        text = "It reports on work that came from the forge, or was allowed to go there."
    elif situation.action_type in _SANDBOX_WORK and situation.sandboxed:
        text = "It stays inside the running sandbox."
    elif situation.action_type == "open_pr" and situation.local_repository:
        text = "A pull request on a local repository does not leave Crewdock."
    elif situation.action_type == "container_network" and not situation.grants_network:
        text = "Revoking the network only takes access away."
    elif situation.action_type == "background":
        text = "It only reads or ends a command that was allowed to start."
    elif situation.action_type == "mcp_list":
        text = "A maintainer has added these servers, and no tool is called."
    elif situation.action_type == "revoke_grant":
        text = "Revoking a grant only takes access away."
    elif situation.action_type == "image_build" and _asks_for_a_need(situation):
        text = "The confirmed architecture asks for this image."
    else:
        where = " outside a running sandbox" if situation.action_type in _SANDBOX_WORK else ""
        text = f"By default, {situation.action_type} needs approval{where}."
        return Reason(stage="base", verdict="require_approval", text=text)
    return Reason(stage="base", verdict="auto_approve", text=text)


def _autonomy(situation: Situation, autonomy: Mapping[str, Verdict], verdict: Verdict) -> Reason:
    applies = situation.proposer == "agent" and not autonomy.keys().isdisjoint(
        (situation.action_type, "*")
    )
    if situation.proposer != "agent":
        text = "Autonomy rules apply only to agents."
    elif situation.action_type in autonomy:
        verdict = autonomy[situation.action_type]
        text = f"The agent's rule for {situation.action_type} is {verdict}."
    elif "*" in autonomy:
        verdict = autonomy["*"]
        text = f"The agent's rule for every action (*) is {verdict}."
    else:
        text = f"The agent has no rule for {situation.action_type}."
    return Reason(stage="autonomy", verdict=verdict, text=text, applies=applies)


def _permissions(situation: Situation, permissions: Permissions, verdict: Verdict) -> Reason:
    found, text = consult(situation, permissions)
    return Reason(stage="permissions", verdict=found or verdict, text=text, applies=bool(found))


def _ceilings(situation: Situation, verdict: Verdict) -> Reason:
    if ceiling := next(ceilings_of(situation), None):
        return Reason(stage="ceilings", verdict="require_approval", text=ceiling)
    return Reason(stage="ceilings", verdict=verdict, text="No ceiling applies.", applies=False)
