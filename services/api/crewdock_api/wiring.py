"""The one place that says what handles what, and what follows from each fact."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from crewdock_api import status
from crewdock_api.actions import dispatch, pipeline
from crewdock_api.actions import views as action_views
from crewdock_api.actions.facts import ActionDecided, ActionPending, ActionSettled, EffectOrdered
from crewdock_api.actions.kind import Kind, Kinds
from crewdock_api.agents.infra import closing as infra_closing
from crewdock_api.agents.infra import pull_request as infra_request
from crewdock_api.artifacts import confirming
from crewdock_api.artifacts.facts import ArchitectureAdopted, ArtifactRecorded
from crewdock_api.context import Api, FollowUp
from crewdock_api.delivery import (
    answers,
    direct,
    landing,
    plans,
    proposing,
    pruning,
    results,
    reviewing,
    reviews,
    rework,
    schedule,
    steering,
    task_sandboxes,
    tasks,
    trial,
    work,
)
from crewdock_api.delivery import kinds as steps
from crewdock_api.delivery.facts import SentBack, TaskFinished
from crewdock_api.forges import kinds as posts
from crewdock_api.forges import polling, telling, watches
from crewdock_api.gateway import tools
from crewdock_api.gateway.announcements import Announcements
from crewdock_api.gateway.steering import take_messages
from crewdock_api.handoffs import offers
from crewdock_api.handoffs.facts import HandoffOffered, KickoffDue
from crewdock_api.http import idempotency
from crewdock_api.identity import tokens
from crewdock_api.live import Live, Streams
from crewdock_api.notices import addresses, courier, watching
from crewdock_api.presence import Presences
from crewdock_api.projects import repository
from crewdock_api.projects import service as projects
from crewdock_api.projects.facts import (
    BudgetChanged,
    ForgeChanged,
    ImportOwed,
    ProjectCreated,
    ProjectDeleted,
)
from crewdock_api.record.database import Database
from crewdock_api.record.transaction import Fact, Reactions
from crewdock_api.runs import continuing, driver
from crewdock_api.sandboxes import (
    builds,
    commands,
    ending,
    grants,
    mcp,
    network,
    observing,
    refusals,
    starting,
    state,
)
from crewdock_api.sessions import closing
from crewdock_api.sessions.facts import AgentReleased, SessionChanged, SessionClosed
from crewdock_api.settings import ApiSettings
from crewdock_api.turns import cut_off, leases, lifecycle, recovery, stopping, waiting, writes
from crewdock_api.turns.facts import LeaseRevoked, TurnEnded, TurnStopping
from crewdock_contracts import subjects
from crewdock_contracts.flow import FLOW
from crewdock_runtime.bus import Bus

_SERVER_STEPS: list[Kind[Any]] = [
    steps.Permit("container_start"),
    steps.Permit("container_start_via_runner"),
    steps.Setup(),
    steps.Commit(),
    steps.Gate(),
    steps.Open(),
    builds.Build(),
    grants.Revoke(),
    posts.Comment(),
    posts.Status(),
]


def proposable(presences: Presences) -> Kinds:
    """The actions that people and agents can propose."""
    kinds: list[Kind[Any]] = [
        commands.RunTerminal(),
        commands.ReadBackground(),
        commands.Write(),
        mcp.AskForTools(),
        mcp.UseTool(),
        starting.Start(presences),
        starting.StartViaRunner(presences),
        ending.Stop(presences),
        ending.Remove(presences),
        network.ChangeNetwork(),
        grants.GrantHosts(),
        grants.GrantSecrets(),
        plans.ExecutePlan(),
        steps.Merge(),
        infra_request.OpenInfra(),
    ]
    return {kind.type: kind for kind in kinds}


def reactions(presences: Presences, streams: Streams) -> Reactions:
    """These run in the transaction that states the fact, in this order."""
    server_steps = {kind.type: kind for kind in _SERVER_STEPS}
    return {
        ProjectCreated: [state.add_container],
        ProjectDeleted: [closing.close_all, pipeline.forget_all, addresses.forget_all],
        ForgeChanged: [watches.start_afresh],
        SessionClosed: [
            offers.abandon_all,
            schedule.cancel_all,
            trial.abandon,
            stopping.abandon_all,
            infra_closing.offer_if_free,
        ],
        AgentReleased: [infra_closing.offer_if_free],
        BudgetChanged: [partial(continuing.after_budget, FLOW)],
        ArtifactRecorded: [confirming.follow_agent, partial(offers.pass_on, FLOW)],
        ArchitectureAdopted: [direct.start, trial.after_adoption],
        KickoffDue: [trial.before_kickoff],
        ActionDecided: [
            waiting.resume,
            results.stop_waiting,
            partial(pipeline.begin_if_approved, proposable(presences), server_steps),
        ],
        ActionSettled: [
            partial(waiting.tell_proposer, FLOW),
            starting.conclude,
            ending.conclude,
            network.conclude,
            network.withdraw,
            grants.conclude,
            refusals.offer,
            schedule.after_prerequisite,
            plans.start_work,
            task_sandboxes.stop_waiting,
            results.follow,
            trial.follow,
            proposing.record,
            reviews.follow_merge,
            infra_request.record,
            infra_request.follow_gate,
            infra_request.follow_build,
            telling.tie,
        ],
        TurnEnded: [
            partial(cut_off.keep_words, streams),
            continuing.note_outcome,
            infra_closing.close_turn,
            work.follow,
            reviewing.follow,
            answers.keep,
        ],
        TaskFinished: [steering.drop_unread],
        SentBack: [rework.add_task, infra_request.correct],
    }


FOLLOW_UPS: Mapping[type[Fact], Sequence[FollowUp]] = {
    ImportOwed: [repository.import_once],
    EffectOrdered: [dispatch.send],
    ActionSettled: [action_views.wake_waiters, driver.look, watching.look],
    LeaseRevoked: [lifecycle.tell_engine],
    TurnStopping: [stopping.finish],
    TaskFinished: [tasks.discard_checkout, task_sandboxes.end, driver.look],
    SessionChanged: [driver.look],
    SessionClosed: [driver.look],
    AgentReleased: [driver.look],
    ArchitectureAdopted: [driver.look],
    HandoffOffered: [driver.look],
    ActionPending: [driver.look],
    TurnEnded: [driver.look, watching.look],
}
"""These start once that transaction has committed."""


def assemble(settings: ApiSettings, database: Database, bus: Bus, installation: str) -> Api:
    presences, live = Presences(), Live()
    inside = reactions(presences, live.streams)
    return Api(
        settings, database, bus, installation, FLOW, presences, inside, FOLLOW_UPS, live=live
    )


async def listen(api: Api) -> None:
    """Hints first, so that a new replica knows its brokers before it is asked anything."""
    announcements = Announcements(api)
    await api.bus.serve(subjects.BROKER_PRESENCE, announcements.from_a_broker)
    await api.bus.serve(subjects.PRESENCE, announcements.from_anyone)
    await api.bus.serve(subjects.LOG_GREW, api.live.log_grew)
    await api.bus.serve(subjects.TEXT_DELTA, api.live.pass_on)
    await api.bus.serve(subjects.PROGRESS, api.live.pass_on)
    await api.presences.roll_call()
    handlers: dict[subjects.Contract[Any, Any], Callable[[Api, Any], Awaitable[Any]]] = {
        subjects.CLAIM_TURN: leases.claim,
        subjects.HEARTBEAT: leases.renew,
        subjects.WRITE: writes.append,
        subjects.READ_HISTORY: tools.read_history,
        subjects.READ_CONTEXT: tools.read_context,
        subjects.SUSPEND: tools.suspend,
        subjects.TAKE_MESSAGES: take_messages,
        subjects.RELEASE: tools.release,
        subjects.END_TURN: tools.end_turn,
        subjects.PROPOSE: partial(tools.propose, proposable(api.presences)),
        subjects.AWAIT_ACTION: tools.await_action,
        subjects.RECORD_ARTIFACT: tools.record_artifact,
        subjects.LOOK_AROUND: tools.look_around,
        subjects.VALIDATE_FILE: tools.validate_file,
        subjects.OFFER_DEV_LEAD: infra_closing.OFFER.check,
        subjects.WAKE_DEV_AGENTS: schedule.WAKE.check,
        subjects.REPORT_OUTCOME: dispatch.record_outcome,
        subjects.REPORT_CONTAINER: observing.record,
        subjects.REPORT_WAITING: task_sandboxes.show_waiting,
        subjects.SANDBOXES_WANTED: task_sandboxes.wanted,
    }
    for contract, handler in handlers.items():
        await api.bus.serve(contract, partial(handler, api))


def start_sweeps(api: Api) -> None:
    """Each finds, from the record alone, work that a crash or a lost message left undone."""
    api.tasks.every(recovery.INTERVAL_SECONDS, recovery.Recovery(api).look)
    api.tasks.every(polling.INTERVAL_SECONDS, polling.Poller(api, proposable(api.presences)).sweep)
    api.tasks.every(courier.INTERVAL_SECONDS, courier.Courier(api).look)
    api.tasks.every(pruning.INTERVAL_SECONDS, pruning.Pruner(api).sweep)
    for interval_s, sweep in (
        (telling.INTERVAL_SECONDS, telling.sweep),
        (dispatch.INTERVAL_SECONDS, dispatch.chase),
        (driver.INTERVAL_SECONDS, driver.sweep),
        (watching.INTERVAL_SECONDS, watching.sweep),
        (watching.OPEN_INTERVAL_SECONDS, watching.sweep_open),
        (5, status.refresh_gauges),
        (10, repository.ensure_owed),
        (10, projects.purge_deleted),
        (30, observing.sweep),
        (landing.INTERVAL_SECONDS, landing.sweep),
        (3600, tokens.prune),
        (3600, idempotency.prune),
    ):
        api.tasks.every(interval_s, partial(sweep, api))
