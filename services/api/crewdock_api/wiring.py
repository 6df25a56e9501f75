"""The one place that says what handles what."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from crewdock_api.actions import outcomes, sandbox
from crewdock_api.actions.kind import Kind
from crewdock_api.containers import ending, network, observing, starting
from crewdock_api.context import Api, TurnCloser
from crewdock_api.delivery import infra as infra_delivery
from crewdock_api.delivery import kinds, plans, pull_requests, schedule, work
from crewdock_api.handoffs import infra
from crewdock_api.identity import tokens
from crewdock_api.projects import repository
from crewdock_api.projects import service as projects
from crewdock_api.status import service as status
from crewdock_api.turns import handlers, leases, recovery, writes
from crewdock_contracts import subjects
from crewdock_contracts.policy import ActionType

KINDS: dict[ActionType, Kind[Any]] = {
    "terminal": sandbox.RunTerminal(),
    "write_file": sandbox.Write(),
    "container_start": starting.Start(),
    "container_start_via_runner": starting.StartViaRunner(),
    "container_stop": ending.Stop(),
    "container_remove": ending.Remove(),
    "container_network": network.ChangeNetwork(once_decided=schedule.advance_project),
    "propose_execution_plan": plans.ExecutePlan(),
    "run_setup": kinds.Setup(),
    "run_gate": kinds.Gate(),
    "git_commit": kinds.Commit(),
    "git_merge": kinds.Merge(),
    "open_pr": pull_requests.Open(),
    "open_infra_pr": infra_delivery.OpenInfra(),
}

TURN_CLOSERS: list[TurnCloser] = [infra.close_turn, work.close_turn]

HANDLERS: dict[subjects.Contract[Any, Any], Callable[[Api, Any], Awaitable[Any]]] = {
    subjects.CLAIM_TURN: leases.claim,
    subjects.HEARTBEAT: leases.renew,
    subjects.WRITE: writes.append,
    subjects.READ_HISTORY: handlers.read_history,
    subjects.READ_CONTEXT: handlers.read_context,
    subjects.SUSPEND: handlers.suspend,
    subjects.RELEASE: handlers.release,
    subjects.END_TURN: handlers.end_turn,
    subjects.PROPOSE: handlers.propose,
    subjects.AWAIT_ACTION: handlers.await_action,
    subjects.RECORD_ARTIFACT: handlers.record_artifact,
    subjects.LOOK_AROUND: handlers.look_around,
    subjects.VALIDATE_FILE: handlers.validate_file,
    subjects.OFFER_DEV_LEAD: infra.OFFER.check,
    subjects.WAKE_DEV_AGENTS: schedule.WAKE.check,
    subjects.REPORT_OUTCOME: outcomes.record,
    subjects.REPORT_CONTAINER: observing.record,
}


async def listen(api: Api) -> None:
    """Hints first, so that a new replica knows its brokers before it is asked anything."""
    await api.bus.serve(subjects.PRESENCE, api.roster.heard)
    await api.bus.serve(subjects.LOG_GREW, api.live.log_grew)
    await api.bus.serve(subjects.TEXT_DELTA, api.live.pass_on)
    await api.bus.serve(subjects.PROGRESS, api.live.pass_on)
    await api.roster.roll_call()
    for contract, handler in HANDLERS.items():
        await api.bus.serve(contract, partial(handler, api))


def start_sweeps(api: Api) -> None:
    """Each finds, from the record alone, work that a crash or a lost message left undone."""
    api.tasks.every(recovery.INTERVAL_SECONDS, recovery.Recovery(api).look)
    for interval_s, sweep in (
        (outcomes.INTERVAL_SECONDS, outcomes.chase),
        (5, status.refresh_gauges),
        (10, repository.ensure_owed),
        (10, projects.purge_deleted),
        (30, observing.sweep),
        (3600, tokens.prune),
    ):
        api.tasks.every(interval_s, partial(sweep, api))
