"""Who is believed about brokers. `tests/contract` shows that NATS holds each to its subjects."""

import pytest

from crewdock_api.gateway.announcements import Announcements
from crewdock_contracts import subjects
from crewdock_contracts.queries import Checks, Presence


@pytest.fixture
async def api(private_crew):
    crew = await private_crew(engine=0, relay=0)
    api = crew.stack.api.inside
    api.stack, api.hears = crew.stack, Announcements(api).from_anyone
    return api


def word(name, service="broker", **more):
    return Presence(service=service, instance=name, version="0.1.0", **more)


async def test_a_name_that_no_broker_answers_to_is_not_believed(api):
    before = api.presences.remembered_brokers()
    [real] = before
    claims = [word(name) for name in ("broker-made-up", "*", f"{real}.x", "a b", "")]
    claims += [word("runner-prj_1", "runner"), word("runner-prj_1", "engine")]

    for claim in claims:
        await api.hears(claim)

    assert not [claim for claim in claims if api.presences.is_present(claim.instance)]
    assert api.presences.remembered_brokers() == before


async def test_nobody_else_speaks_for_a_broker_that_speaks_for_itself(api):
    [real] = api.presences.present("broker")
    announcements = Announcements(api)
    await announcements.from_a_broker(real)

    for claim in (
        word(real.instance, problems=["Made up."]),
        word(real.instance, leaving=True),
        word(real.instance, "engine"),
        word(real.instance, "engine", leaving=True),
    ):
        await announcements.from_anyone(claim)
        assert api.presences.present("broker") == [real]


async def test_a_broker_of_the_first_release_is_believed_while_it_answers(api):
    async def validate(_):
        return Checks(checks=[])

    async with api.stack.bus("broker", "broker-old") as bus:
        await bus.serve(subjects.VALIDATE, validate)
        await api.hears(word("broker-old"))
        await api.hears(word("broker-old", leaving=True))
        assert api.presences.is_present("broker-old")

    await api.hears(word("broker-old", leaving=True))
    assert not api.presences.is_present("broker-old")
