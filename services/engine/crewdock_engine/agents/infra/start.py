"""Starting the container. The kickoff's step and both tools go through `start`."""

from typing import Literal

from crewdock_contracts.actions import Action, ActionStatus, ContainerStart, ContainerStartViaRunner
from crewdock_contracts.base import Input
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import StartAttempted, ToolResult
from crewdock_contracts.policy import ActionType
from crewdock_contracts.turns import Context
from crewdock_engine.agents.infra.rules import elected_start, local_refusal
from crewdock_engine.turns.actions import outcome_of, propose, settle
from crewdock_engine.turns.calls import refused
from crewdock_engine.turns.run import Run
from crewdock_engine.turns.server_step import ServerStep
from crewdock_engine.turns.text import storable
from crewdock_engine.turns.tools import Call, Outcome, tool

Mark = Literal["refused", "accepted", "failed"]

_MARKS: dict[ActionStatus, Mark] = {
    "pending": "accepted",
    "executing": "accepted",
    "executed": "accepted",
    "denied": "refused",
    "rejected": "refused",
    "failed": "failed",
    "unknown": "failed",
}


class RunnerStart(Input):
    rationale: str = ""


def _mark(run: Run, outcome: Mark, detail: str) -> None:
    """The api's closing notice is made from the newest mark, however the turn ends."""
    run.log(StartAttempted(outcome=outcome, detail=storable(detail)))


def _mark_refused(run: Run, detail: str) -> None:
    _mark(run, "refused", detail)


@tool(ContainerStart, "Starting the container from {image}.", on_bad_arguments=_mark_refused)
async def propose_container_start(call: Call, wanted: ContainerStart) -> Outcome:
    """Start the project's container, in `container` or `mounted` mode, and wait for it.

    The image must be a candidate in the module routing. Another image than the running one replaces
    the container; the files stay. With `egress`, a person is then asked to grant the network.
    """
    return await start(call, wanted, await call.run.journal.read_context())


@tool(RunnerStart, "Proposing to start the container on your machine.", _mark_refused)
async def container_start_via_runner(call: Call, wanted: RunnerStart) -> Outcome:
    """In `runner` mode, ask a person to start the decided image on their own machine."""
    payload = ContainerStartViaRunner(rationale=wanted.rationale)
    return await start(call, payload, await call.run.journal.read_context())


async def start_at_kickoff(run: Run, context: Context | None) -> ToolResult | None:
    """None when there is nothing to elect from. A resumed kickoff keeps to what it logged."""
    step = ServerStep(run, propose_container_start.name)
    logged = step.logged_call
    wanted = ContainerStart.model_validate(logged.args) if logged else elected_start(context)
    if wanted is None:
        return None
    narration = propose_container_start.narrate(wanted)
    return await step.take(wanted, narration, lambda call: start(call, wanted, context))


async def start(
    call: Call, wanted: ContainerStart | ContainerStartViaRunner, context: Context | None
) -> Outcome:
    """A resumed call could mistake its own start for another's, so only the api judges that one."""
    if context and not call.resumed and (reason := local_refusal(context, wanted.image)):
        _mark_refused(call.run, reason)
        return Outcome(f"Refused: {reason}", "failed")
    try:
        action = await _propose_and_wait(call, wanted)
    except Refusal as refusal:
        _mark_refused(call.run, refusal.detail)
        return refused(refusal)
    return outcome_of(action, _running)


async def _propose_and_wait(call: Call, wanted: ContainerStart | ContainerStartViaRunner) -> Action:
    run, direct = call.run, isinstance(wanted, ContainerStart)
    action_type: ActionType = "container_start" if direct else "container_start_via_runner"
    proposed = await propose(call, action_type, wanted, wait_s=0)
    _mark(run, _MARKS[proposed.status], proposed.error)
    await run.journal.flush()
    action = await settle(run, proposed, run.engine.settings.container_wait_seconds)
    if _MARKS[action.status] != _MARKS[proposed.status]:
        _mark(run, _MARKS[action.status], action.error)
    return action


def _running(action: Action) -> str:
    running = f"Executed: the container is running {action.payload.get('image')}."
    if action.payload.get("network") == "egress":
        return f"{running} A start grants no network: that is a separate decision for a person."
    return running
