"""What an engine's credentials and a valid lease cannot do, in an installation with no engine."""

import contextlib
import itertools

import nats
import pytest

from crewdock_contracts import events, subjects, turns
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import Entry
from crewdock_contracts.policy import ACTION_TYPES
from crewdock_contracts.queries import Checks, Presence
from crewdock_contracts.subjects import CONTRACTS, ENGINE
from crewdock_runtime.bus import Bus
from crewdock_runtime.link import encode
from tests.support.images import BUSYBOX
from tests.support.stack import Stack
from tests.support.waiting import eventually

INFRA, PERSON = Actor(kind="agent", id="infra"), Actor(kind="user", id="infra")
NO_LEASES = encode(turns.Heartbeat(leases=[]))


@pytest.fixture(scope="module")
async def stack(docker_client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("permissions")
    async with Stack(folder, engine=0, relay=0, CREWDOCK_LEASE_SECONDS=3600) as stack:
        yield stack


@contextlib.asynccontextmanager
async def connected(stack, service):
    """A bare client, whose `violations` are what the server has refused it."""

    async def note(error):
        client.violations.append(str(error))

    url, inbox = stack.nats_url(service), f"_INBOX.{service}"
    client = await nats.connect(url, inbox_prefix=inbox, error_cb=note)
    client.violations = []
    try:
        yield client
    finally:
        await client.close()


async def until_refused(client, verb, subject):
    wanted = f'{verb} to "{subject}"'.lower()
    await eventually(lambda: any(wanted in v.lower() for v in client.violations), wanted, 30)


class Holder:
    """Holds the Infra Lead's kickoff, as an engine would."""

    def __init__(self, bus, session, lease):
        self.bus, self.session, self.lease, self._numbers = bus, session, lease, itertools.count(1)

    async def ask(self, contract, **fields):
        message = contract.message(lease=self.lease, number=next(self._numbers), **fields)
        return await self.bus.ask(contract, message)

    async def refusal(self, contract, **fields):
        with pytest.raises(Refusal) as refused:
            await self.ask(contract, **fields)
        return refused.value.code


@pytest.fixture
async def holder(crew):
    session = await crew.session(routing={"app": BUSYBOX})
    await session.accept("infra")
    await session.until("repository.ready")
    turn_id = (await session.until("turn.started"))["turn_id"]
    async with Bus(crew.stack.nats_url(ENGINE), ENGINE) as bus:
        claim = turns.ClaimTurn(turn_id=turn_id, engine="test", claim_id="test")
        yield Holder(bus, session, (await bus.ask(subjects.CLAIM_TURN, claim)).turn.lease)


async def test_nobody_connects_without_credentials(stack):
    async def quietly(_):
        pass

    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(stack.nats.url, allow_reconnect=False, error_cb=quietly)


@pytest.mark.parametrize("service", subjects.SERVICES)
async def test_a_service_publishes_no_subject_of_which_it_is_not_a_sender(stack, service):
    """For the engine, those include every subject of a broker, and `action.outcome`."""
    others = [c.subject("a-broker") for c in CONTRACTS.values() if service not in c.senders]
    others += ["_INBOX.api.x", "_INBOX.broker.x"]
    others += [] if service in subjects.TURN_READY.senders else ["crewdock.deliver.turn.ready"]
    async with connected(stack, service) as client:
        for subject in [*others, "$JS.API.STREAM.PURGE.CREWDOCK"]:
            await client.publish(subject, b"{}")
            await until_refused(client, "publish", subject)


async def test_an_engine_that_says_it_is_a_broker_is_not_believed(stack):
    claim = Presence(service="broker", instance="broker-made-up", version="1")
    async with connected(stack, ENGINE) as engine:
        for contract in (subjects.BROKER_PRESENCE, subjects.PRESENCE):
            await engine.publish(contract.subject(), encode(claim))
        await until_refused(engine, "publish", subjects.BROKER_PRESENCE.subject())

    await eventually(lambda: claim.instance in stack.api.log(), "the api to refuse it")
    assert claim.instance not in (await stack.http.get("/status")).text


async def test_a_broker_that_speaks_as_the_first_release_did_is_believed(stack):
    said = Presence(service="broker", instance="broker-released", version="0.1.0")

    async def validate(_):
        return Checks(checks=[])

    async def is_listed(leaving):
        await bus.tell(subjects.PRESENCE, said.model_copy(update={"leaving": leaving}))
        return (said.instance in (await stack.http.get("/status")).text) != leaving

    async with Bus(stack.nats_url("broker"), "broker", said.instance) as bus:
        await bus.serve(subjects.VALIDATE, validate)
        await eventually(lambda: is_listed(leaving=False), "the broker to be listed")
        await bus.stop_serving()
        await eventually(lambda: is_listed(leaving=True), "the broker to be gone")


async def test_the_engine_hears_nothing_that_is_meant_for_another_service(stack):
    others = [c.subject() for c in CONTRACTS.values() if c.receiver != ENGINE]
    others += [">", "crewdock.>", "_INBOX.>", "_INBOX.*.>", "_INBOX.api.>", "_INBOX.broker.>"]
    async with connected(stack, ENGINE) as engine:
        for subject in [*others, "crewdock.parts.api.*"]:
            await engine.subscribe(subject)
            await until_refused(engine, "subscription", subject)


@pytest.mark.parametrize("target", [subjects.PURGE.subject("a-broker"), "_INBOX.broker.x"])
async def test_the_engine_cannot_reach_a_broker_through_the_apis_reply(stack, target):
    async with connected(stack, ENGINE) as engine, connected(stack, "broker") as broker:
        overheard = await broker.subscribe(target)
        await broker.flush()

        await engine.publish(subjects.HEARTBEAT.subject(), NO_LEASES, reply=target)

        await engine.request(subjects.HEARTBEAT.subject(), NO_LEASES, timeout=60)
        await broker.flush()
        assert overheard.pending_msgs == 0


async def test_the_engine_cannot_make_the_api_fetch_a_large_message_from_a_broker(stack):
    target = "crewdock.parts.broker.x"
    async with connected(stack, ENGINE) as engine, connected(stack, "broker") as broker:
        overheard = await broker.subscribe(target)
        await broker.flush()

        headers = {"Crewdock-Parts": f"{target} ticket 1"}
        await engine.publish(subjects.HEARTBEAT.subject(), headers=headers)

        await engine.request(subjects.HEARTBEAT.subject(), NO_LEASES, timeout=60)
        await broker.flush()
        assert overheard.pending_msgs == 0


async def test_an_engine_cannot_approve_what_it_proposed(stack, holder):
    session, start = holder.session, {"type": "container_start", "payload": {"image": BUSYBOX}}
    await session.project.put("/permissions", ask=["ContainerStart()"])
    action = await holder.ask(subjects.PROPOSE, call_id="1", **start)
    approval = events.ActionApproved(action_id=action.id, action_type="container_start")

    entries = [Entry.of(approval, SERVER, "infra")]
    assert await holder.refusal(subjects.WRITE, entries=entries) == "forbidden"
    async with stack.client(stack.passwords[ENGINE]) as http:
        assert (await http.post(f"/actions/{action.id}/approve", json={})).status_code == 401

    assert (await holder.ask(subjects.PROPOSE, call_id="2", **start)).status == "pending"
    assert not await session.events("action.approved")


async def test_a_lease_writes_no_event_that_only_a_person_or_the_api_can_cause(holder):
    words = events.AgentResponse(text="Hello.")
    notice = events.AgentResponse(text="It failed.", origin="server", notice="start_failed")
    accepted = events.HandoffAccepted(handoff_id="h", from_agent=None, to_agent="dev-lead")
    running = events.ContainerChanged(status="running", image=BUSYBOX, network="none")
    forgeries = [
        Entry.of(events.UserMessage(agent="infra", text="Go on."), INFRA, "infra"),
        Entry.of(events.AgentDone(outcome="completed"), INFRA, "infra"),
        Entry.of(accepted, SERVER, "infra"),
        Entry.of(running, SERVER, "infra"),
        Entry(type="artifact.module_map", actor=INFRA, payload={}, thread="infra"),
        Entry.of(notice, INFRA, "infra"),
        Entry.of(words, PERSON, "infra"),
        Entry.of(words, Actor(kind="agent", id="architect"), "infra"),
        Entry.of(words, INFRA, "architect"),
    ]
    honest, before = Entry.of(words, INFRA, "infra"), await holder.session.events()
    start = {"call_id": "1", "type": "container_start", "payload": {"image": BUSYBOX}}
    carriers = {subjects.WRITE: {}, subjects.END_TURN: {}, subjects.PROPOSE: start}

    for forgery, (contract, fields) in itertools.product(forgeries, carriers.items()):
        assert await holder.refusal(contract, entries=[honest, forgery], **fields) == "forbidden"
    malformed = honest.model_copy(update={"payload": {}})
    assert await holder.refusal(subjects.WRITE, entries=[malformed]) == "invalid"

    assert await holder.session.events() == before
    await holder.ask(subjects.WRITE, entries=[honest])
    assert len(await holder.session.events()) == len(before) + 1


async def test_a_lease_proposes_and_records_only_what_its_agent_is_declared_to(holder):
    own = {"container_start", "container_start_via_runner", "open_infra_pr"}

    for type in set(ACTION_TYPES) - own:
        code = await holder.refusal(subjects.PROPOSE, call_id=type, type=type, payload={})
        assert code == "forbidden", type
    artifact = {"call_id": "1", "kind": "module_routing", "content": {"routes": []}}

    assert await holder.refusal(subjects.RECORD_ARTIFACT, **artifact) == "forbidden"
    assert await holder.session.items("/actions") == []


async def test_a_lease_that_was_released_is_worth_nothing(holder):
    await holder.ask(subjects.RELEASE)

    assert await holder.refusal(subjects.WRITE) == "lease_lost"
    holder.lease = holder.lease.model_copy(update={"fence": holder.lease.fence + 1})
    assert await holder.refusal(subjects.WRITE) == "lease_lost"
