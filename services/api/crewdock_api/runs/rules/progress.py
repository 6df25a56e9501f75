"""The one value that every client shows of a session."""

from collections.abc import Sequence

from crewdock_api.runs.rules.decisions import awaits_confirmation, next_move
from crewdock_api.runs.rules.standing import Standing, Work, holder_of
from crewdock_contracts.flow import ARCHITECT, DEV_LEAD, INFRA, Flow
from crewdock_contracts.policy import reaches
from crewdock_contracts.runs import Need, SessionProgress, State

_DOING = {"preparing": "Preparing", "working": "Working on", "gating": "Testing"}
_LACKING = {
    ARCHITECT: "recording an architecture",
    INFRA: "starting a container",
    DEV_LEAD: "an approved plan",
}


def progress_of(flow: Flow, now: Standing, others: Sequence[Standing] = ()) -> SessionProgress:
    """`others` are the project's other open sessions, which may have a lead that it wants."""
    move = next_move(now, others)
    if move and move.kind != "close":
        return _is("working", _under_way(flow, now))
    return (
        _decision(flow, now)
        or _end_of_a_check(now)
        or _ending(now)
        or (_is("working", _under_way(flow, now)) if _is_under_way(now) else None)
        or _turn_for_a_lead(flow, now, others)
        or _stalled_work(now)
        or _before_a_plan(flow, now)
    )


def _is(state: State, detail: str, need: Need | None = None) -> SessionProgress:
    return SessionProgress(state=state, detail=detail, need=need)


def _decision(flow: Flow, now: Standing) -> SessionProgress | None:
    is_over = now.closed or now.result
    for action in now.pending:
        if action.kind == "pull_request" or not is_over:
            detail = f"Approve or reject: {action.summary}"
            return _is("needs_you", detail, Need(kind="action", id=action.id))
    for task in now.tasks:
        if task.waits_for == "answer":
            detail = f"The agent on “{task.title}” asks: {task.detail}"
            return _is("needs_you", detail, Need(kind="answer", id=task.id))
    for offer in () if is_over else now.offers:
        detail = f"Accept the handoff to the {flow.title(offer.agent)}."
        return _is("needs_you", detail, Need(kind="handoff", id=offer.id, agent=offer.agent))
    return None


def _end_of_a_check(now: Standing) -> SessionProgress | None:
    trial = now.trial
    if not (trial and trial.alone and trial.has_ended):
        return None
    if trial.state == "passed":
        return _is("no_change", trial.detail)
    return _is("stuck", trial.detail, Need(kind="retry"))


def _ending(now: Standing) -> SessionProgress | None:
    if now.busy:
        return None
    if now.result == "no_change":
        return _is("no_change", "No file was changed, so there is no pull request.")
    if now.result and now.code:
        if now.code.status in ("merged", "closed"):
            return _is("delivered", now.code.detail or "Its pull request is merged.")
        cancelled = sum(task.status == "cancelled" for task in now.tasks)
        without = (
            f", without {cancelled} cancelled task{'s' * (cancelled > 1)}" if cancelled else ""
        )
        return _is("delivered", f"The work is on {now.branch}{without}, and ready for review.")
    if now.code and now.code.status == "blocked" and now.all_finished:
        return _is("stuck", now.code.detail or "", Need(kind="retry"))
    if now.closed:
        return _is("stuck", "The session was closed before its work was delivered.")
    return None


def _is_under_way(now: Standing) -> bool:
    """Also while a server step is due, which comes at the latest with the next sweep."""
    if now.busy or (
        now.route == "team" and INFRA in now.reached and now.container == "provisioning"
    ):
        return True
    wakes = now.container in ("running", "provisioning")
    return wakes and any(task.waits_for == "container" for task in now.tasks)


def _under_way(flow: Flow, now: Standing) -> str:
    if active := [task for task in now.tasks if task.status in _DOING]:
        task, more = active[0], len(active) - 1
        besides = f" and {more} more" if more else ""
        return f"{_DOING[task.status]} “{task.title}”{besides}. {task.detail or ''}".strip()
    for name, agent in reversed([*now.agents.items()]):
        if agent.working:
            return f"The {flow.title(name)} is working."
    if waiting := next((task for task in now.tasks if task.status == "queued"), None):
        return f"“{waiting.title}” is queued. {waiting.detail or ''}".strip()
    if now.route == "team" and now.container == "provisioning":
        return "The container is starting."
    if now.trial and now.trial.state == "running":
        return "Trying setup and tests on the base."
    if now.trial and now.trial.state == "waiting" and now.trial.detail:
        return now.trial.detail
    return "Taking the next step."


def _turn_for_a_lead(
    flow: Flow, now: Standing, others: Sequence[Standing]
) -> SessionProgress | None:
    if (lead := now.wanted_lead) is None:
        return None
    title = flow.title(lead)
    if (holder := holder_of(lead, others)) is None:
        return _is("working", f"The {title} is about to be offered.")
    rest = [other for other in others if other is not holder]
    theirs = progress_of(flow, holder, rest).state
    where = f"the session “{holder.title}”" if holder.title else "another session"
    goes_on = theirs == "working" or (theirs == "needs_you" and now.unattended)
    if goes_on and (now.unattended or not holder.can_spare(lead)):
        why = ", which needs a person" if theirs == "needs_you" else ""
        return _is("working", f"Waits its turn: the {title} is in {where}{why}.")
    detail = f"The {title} is in {where}. Release it there, or close that session."
    return _is("needs_you", detail, Need(kind="lead", id=holder.id, agent=lead))


def _stalled_work(now: Standing) -> SessionProgress | None:
    if not now.tasks:
        return None
    retry = Need(kind="retry")
    if blocked := [task for task in now.tasks if task.status == "blocked"]:
        if unpaid := next((task for task in blocked if task.waits_for == "budget"), None):
            return _is("stuck", unpaid.detail or "", Need(kind="budget"))
        return _is("stuck", "\n".join(map(_why_blocked, blocked)), retry)
    if any(task.waits_for == "container" for task in now.tasks):
        return _is("stuck", _container_is_down(now), retry)
    if unfinished := [task for task in now.tasks if task.status not in ("merged", "cancelled")]:
        task = unfinished[0]
        return _is("working", f"“{task.title}” is {task.status}. {task.detail or ''}".strip())
    if any(task.status == "merged" for task in now.tasks):
        detail = "Every task is done, but no pull request was opened for the result. Try again."
        return _is("stuck", detail, retry)
    return _is("stuck", "Every task was cancelled. Say what to do.", Need(kind="message"))


def _why_blocked(task: Work) -> str:
    return f'The task "{task.title}" is blocked: {task.detail}'


def _container_is_down(now: Standing) -> str:
    cause = f": {now.container_failure}" if now.container_failure else "."
    return f"The container is {now.container or 'not started'}{cause}"


def _before_a_plan(flow: Flow, now: Standing) -> SessionProgress:
    if awaits_confirmation(now):
        alone = now.route == "team" or now.vouched or reaches(now.role, "maintainer")
        who = "Confirm" if alone else "A maintainer has to confirm"
        return _is("needs_you", f"{who} the architecture.", Need(kind="confirm"))
    if now.trial and now.trial.state == "waiting":
        return _is("working", _under_way(flow, now))
    if now.trial and now.trial.holds in now.agents:
        way_out = "Mend the architecture and try again, or say to plan all the same."
        return _is("stuck", f"{now.trial.detail}\n\n{way_out}", Need(kind="retry"))
    if INFRA in now.reached and now.container not in (None, "running"):
        return _is("stuck", _container_is_down(now), Need(kind="retry"))
    if not now.agents or (DEV_LEAD in now.reached and DEV_LEAD not in now.agents):
        if now.reached:
            return _is("stuck", "Its lead was given up before a plan was made.", Need(kind="retry"))
        detail = f"Tell the {flow.title(ARCHITECT)} what to build."
        return _is("needs_you", detail, Need(kind="message", agent=ARCHITECT))
    name, agent = [*now.agents.items()][-1]
    title, write = flow.title(name), Need(kind="message", agent=name)
    if agent.waits_for == "budget":
        return _is("stuck", agent.failure or "", Need(kind="budget"))
    if agent.stopped:
        return _is("stuck", f"The {title} was stopped. Say how to go on.", write)
    if agent.failure:
        return _is("stuck", f"The {title}'s turn failed: {agent.failure}", write)
    if agent.waits_for == "answer" or name not in _LACKING:
        return _is("needs_you", f"The {title} is waiting for an answer.", write)
    return _is("needs_you", f"The {title} ended its turn without {_LACKING[name]}.", write)
