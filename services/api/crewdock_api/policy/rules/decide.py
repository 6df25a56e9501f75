"""The five stages that turn a proposal into a verdict."""

from collections.abc import Mapping

from crewdock_api.policy.rules.ceilings import ceilings_of
from crewdock_api.policy.rules.facts import Facts
from crewdock_api.policy.rules.permissions import consult
from crewdock_contracts.policy import (
    ActionType,
    Decision,
    Permissions,
    Reason,
    Role,
    Verdict,
    reaches,
)

_SANDBOX_WORK = ("terminal", "write_file", "git_commit")
_CHECKS = ("run_setup", "run_gate")


def minimum_role(action_type: ActionType) -> Role:
    return "developer" if action_type in (*_SANDBOX_WORK, *_CHECKS) else "maintainer"


def decide(facts: Facts, autonomy: Mapping[str, Verdict], permissions: Permissions) -> Decision:
    """`autonomy` maps an action type, or `*`, to the proposing agent's mode.

    A denial is final, so the reasons end at the stage that denied.
    """
    reasons = [_role(facts)]
    if reasons[-1].verdict != "deny":
        reasons.append(_base(facts))
        reasons.append(_autonomy(facts, autonomy, reasons[-1].verdict))
    if reasons[-1].verdict != "deny":
        reasons.append(_permissions(facts, permissions, reasons[-1].verdict))
    if reasons[-1].verdict != "deny":
        reasons.append(_ceilings(facts, reasons[-1].verdict))
    return Decision(verdict=reasons[-1].verdict, reasons=reasons)


def _is_plan_step(facts: Facts) -> bool:
    merges_freely = facts.action_type == "git_merge" and not facts.protected
    return facts.proposer == "server" and (
        merges_freely or facts.action_type in (*_CHECKS, "git_commit")
    )


def _role(facts: Facts) -> Reason:
    needed = "developer" if _is_plan_step(facts) else minimum_role(facts.action_type)
    whose = "the person's" if facts.proposer == "user" else "the session opener's"
    return Reason(
        stage="role",
        verdict="require_approval" if reaches(facts.role, needed) else "deny",
        text=f"{facts.action_type} needs {needed} or above, and {whose} role is {facts.role}.",
    )


def _base(facts: Facts) -> Reason:
    if _is_plan_step(facts):
        text = "It is a step of a plan that was approved."
    elif facts.action_type in _SANDBOX_WORK and facts.sandboxed:
        text = "It stays inside the running sandbox."
    elif facts.action_type == "open_pr" and facts.local_repository:
        text = "A pull request on a local repository does not leave Crewdock."
    elif facts.action_type == "container_network" and not facts.grants_network:
        text = "Revoking the network only takes access away."
    else:
        where = " outside a running sandbox" if facts.action_type in _SANDBOX_WORK else ""
        text = f"By default, {facts.action_type} needs approval{where}."
        return Reason(stage="base", verdict="require_approval", text=text)
    return Reason(stage="base", verdict="auto_approve", text=text)


def _autonomy(facts: Facts, autonomy: Mapping[str, Verdict], verdict: Verdict) -> Reason:
    applies = facts.proposer == "agent" and not autonomy.keys().isdisjoint((facts.action_type, "*"))
    if facts.proposer != "agent":
        text = "Autonomy rules apply only to agents."
    elif facts.action_type in autonomy:
        verdict = autonomy[facts.action_type]
        text = f"The agent's rule for {facts.action_type} is {verdict}."
    elif "*" in autonomy:
        verdict = autonomy["*"]
        text = f"The agent's rule for every action (*) is {verdict}."
    else:
        text = f"The agent has no rule for {facts.action_type}."
    return Reason(stage="autonomy", verdict=verdict, text=text, applies=applies)


def _permissions(facts: Facts, permissions: Permissions, verdict: Verdict) -> Reason:
    found, text = consult(facts, permissions)
    return Reason(stage="permissions", verdict=found or verdict, text=text, applies=bool(found))


def _ceilings(facts: Facts, verdict: Verdict) -> Reason:
    if ceiling := next(ceilings_of(facts), None):
        return Reason(stage="ceilings", verdict="require_approval", text=ceiling)
    return Reason(stage="ceilings", verdict=verdict, text="No ceiling applies.", applies=False)
