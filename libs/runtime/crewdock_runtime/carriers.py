"""What takes a contract's bytes to NATS and back: FastStream, or the bare client beneath it."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from faststream.nats import NatsBroker
from nats.aio.client import Client
from nats.aio.msg import Msg

from crewdock_contracts.subjects import Contract

Headers = dict[str, str]
Receive = Callable[[Msg], Awaitable[None]]
Unsubscribe = Callable[[], Awaitable[None]]


class Carrier(Protocol):
    async def listen(self, subject: str, queue: str, receive: Receive) -> Unsubscribe: ...

    async def publish(self, subject: str, body: bytes, headers: Headers) -> None: ...

    async def request(self, subject: str, body: bytes, headers: Headers) -> Msg: ...


def declare_publisher(broker: NatsBroker, contract: Contract[Any, Any]) -> Any:
    """Services send through it, and the AsyncAPI document is generated from it."""
    return broker.publisher(
        contract.subject(f"{{{contract.receiver}}}"),
        title=contract.name,
        description=contract.summary,
        schema=contract.message,
        headers={"content-type": "application/json"},
    )


class FastStreamCarrier:
    def __init__(self, broker: NatsBroker, contract: Contract[Any, Any]) -> None:
        self._broker, self._timeout_s = broker, contract.timeout_s
        self._publisher = declare_publisher(broker, contract)

    async def listen(self, subject: str, queue: str, receive: Receive) -> Unsubscribe:
        # A reply goes only to a sender's inbox, which FastStream's own would not check.
        subscriber = self._broker.subscriber(
            subject, queue=queue, decoder=_as_received, no_reply=True, persistent=False
        )
        subscriber(receive)
        await subscriber.start()
        return subscriber.stop

    async def publish(self, subject: str, body: bytes, headers: Headers) -> None:
        await self._publisher.publish(body, subject, headers)

    async def request(self, subject: str, body: bytes, headers: Headers) -> Msg:
        answer = await self._publisher.request(body, subject, headers, timeout=self._timeout_s)
        reply: Msg = answer.raw_message
        return reply


class BareCarrier:
    def __init__(self, client: Client, contract: Contract[Any, Any]) -> None:
        self._client, self._timeout_s = client, contract.timeout_s

    async def listen(self, subject: str, queue: str, receive: Receive) -> Unsubscribe:
        return (await self._client.subscribe(subject, queue, receive)).unsubscribe

    async def publish(self, subject: str, body: bytes, headers: Headers) -> None:
        await self._client.publish(subject, body, headers=headers or None)

    async def request(self, subject: str, body: bytes, headers: Headers) -> Msg:
        return await self._client.request(subject, body, self._timeout_s, headers=headers or None)


async def _as_received(message: Any) -> Any:
    return message.raw_message
