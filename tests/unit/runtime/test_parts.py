"""Cutting and joining a large message. `tests/integration/outbox` sends them over real NATS."""

import asyncio
from types import SimpleNamespace

import pytest

from crewdock_contracts.errors import Unavailable
from crewdock_runtime.parts import Parts

PART_BYTES = 10


class Loopback:
    """As much of a NATS client as `Parts` uses."""

    max_payload = 4096 + PART_BYTES

    def __init__(self):
        self.served, self.sizes = {}, []

    async def subscribe(self, subject, cb):
        self.served[subject] = cb

    async def request(self, subject, data, **_):
        answers = asyncio.Queue()
        await self.served[subject](
            SimpleNamespace(data=data, reply="_INBOX.api.x", respond=answers.put)
        )
        self.sizes.append(len(answer := answers.get_nowait()))
        return SimpleNamespace(data=answer)


async def sent(client, body):
    sender = Parts(client, "engine")
    await sender.start()
    data, headers = sender.pack(body, {"traceparent": "kept"})
    return SimpleNamespace(data=data, headers=headers)


@pytest.mark.parametrize(("size", "parts"), [(0, []), (10, []), (11, [10, 1]), (30, [10] * 3)])
async def test_only_a_body_above_the_limit_is_cut_and_it_is_joined_whole(size, parts):
    client, body = Loopback(), bytes(range(size))
    message = await sent(client, body)

    assert await Parts(client, "api").unpack(message, ["engine"]) == body
    assert (client.sizes, message.headers["traceparent"]) == (parts, "kept")


async def test_a_part_is_handed_out_once_and_then_forgotten():
    client = Loopback()
    message, receiver = await sent(client, b"x" * 20), Parts(client, "api")
    await receiver.unpack(message, ["engine"])

    with pytest.raises(Unavailable, match="no longer has"):
        await receiver.unpack(message, ["engine"])


async def test_parts_are_fetched_only_from_a_service_that_may_have_sent_the_message():
    client = Loopback()
    message = await sent(client, b"x" * 20)

    with pytest.raises(Unavailable, match="pointed"):
        await Parts(client, "api").unpack(message, ["broker"])
    assert client.sizes == []
