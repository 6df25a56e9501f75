"""The link between services, over NATS."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, Self

import nats.errors
from faststream.nats import NatsBroker
from nats.aio.client import Client
from nats.aio.msg import Msg

from crewdock_contracts.base import Empty, Message
from crewdock_contracts.errors import Problem, Unavailable
from crewdock_contracts.subjects import API, Contract, In, Out, Service
from crewdock_runtime.link import Handler, Link, encode, handle, refusal_of
from crewdock_runtime.logs import log
from crewdock_runtime.parts import Parts, is_inbox
from crewdock_runtime.tasks import Tasks, heeding_cancellation
from crewdock_runtime.tracing import span, trace_headers

STREAM = "CREWDOCK"
_PROBLEM = "Crewdock-Problem"

Unsubscribe = Callable[[], Awaitable[None]]


def delivery_subject(contract: Contract[Any, Any]) -> str:
    """Where JetStream pushes an at-least-once subject.

    The relay declares the stream and the consumer, so a receiver has only a plain subscription,
    which outlives a NATS server that lost its storage.
    """
    return f"crewdock.deliver.{contract.name}"


class Bus(Link):
    client: Client

    def __init__(self, url: str, service: Service, broker_id: str = "*") -> None:
        self.service = service
        self._broker_id = broker_id
        self._tasks = Tasks()
        self._subscribers: list[Any] = []
        self._nats = NatsBroker(
            url.split(","),
            name=f"crewdock-{service}",
            inbox_prefix=f"_INBOX.{service}",
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=5,
            error_cb=_log_error,
            apply_types=False,
            logger=None,
        )

    async def __aenter__(self) -> Self:
        await self._nats.start()
        self.client = await self._nats.connect()
        self._parts = Parts(self.client, self.service)
        await self._parts.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop_serving()
        await self._tasks.close(grace_s=1)
        with contextlib.suppress(nats.errors.Error, OSError):
            await self.client.close()

    @property
    def connected(self) -> bool:
        return self.client.is_connected

    async def serve(self, contract: Contract[In, Out], handler: Handler[In, Out]) -> None:
        await self.subscribe(contract, handler, broker=self._broker_id)

    async def subscribe(
        self,
        contract: Contract[In, Out],
        handler: Handler[In, Out],
        *,
        group: str = "",
        broker: str = "*",
    ) -> Unsubscribe:
        """One replica of each `group` gets a message; every replica gets a broadcast."""
        durable = contract.delivery == "at_least_once"
        subscriber = self._nats.subscriber(
            delivery_subject(contract) if durable else contract.subject(broker),
            queue="" if contract.delivery == "broadcast" else group or contract.receiver,
            decoder=_as_received,
            no_reply=True,
            persistent=False,
        )

        @subscriber
        async def receive(message: Msg) -> None:
            self._tasks.spawn(self._receive(contract, handler, message))

        async def unsubscribe() -> None:
            if subscriber in self._subscribers:
                self._subscribers.remove(subscriber)
                with contextlib.suppress(nats.errors.Error):
                    await subscriber.stop()

        self._subscribers.append(subscriber)
        await subscriber.start()
        return unsubscribe

    async def stop_serving(self) -> None:
        """Takes no more messages. Those in hand are finished, and asking still works."""
        while self._subscribers:
            with contextlib.suppress(nats.errors.Error):
                await self._subscribers.pop().stop()

    async def ask(self, contract: Contract[In, Out], message: In, broker: str = "*") -> Out:
        if not self.connected:
            raise Unavailable("The connection to NATS is down.")
        body, headers = self._parts.pack(encode(message), trace_headers())
        try:
            with heeding_cancellation():
                reply = await self.client.request(
                    contract.subject(broker), body, contract.timeout_s, headers=headers or None
                )
            # The api answers for a runner.
            answer = await self._parts.unpack(reply, [contract.receiver, API])
        except (nats.errors.Error, OSError) as error:
            raise Unavailable(f"The {contract.receiver} did not answer ({error}).") from error
        if reply.headers and _PROBLEM in reply.headers:
            raise refusal_of(Problem.model_validate_json(answer))
        return contract.reply.model_validate_json(answer)

    async def tell(self, contract: Contract[In, Empty], message: In) -> None:
        if self.connected:
            with contextlib.suppress(nats.errors.Error, OSError), heeding_cancellation():
                await self.client.publish(contract.subject(), encode(message))

    async def _receive(
        self, contract: Contract[In, Out], handler: Handler[In, Out], message: Msg
    ) -> None:
        body = await self._parts.unpack(message, contract.senders)
        if contract.delivery == "broadcast":
            await handle(contract, handler, body)
            return
        with span(contract.name, message.headers):
            answer = await handle(contract, handler, body)
        if contract.delivery == "at_least_once":
            await _acknowledge(message, answer)
        elif is_inbox(message.reply, contract.senders):
            marks = {_PROBLEM: answer.code} if isinstance(answer, Problem) else {}
            body, headers = self._parts.pack(encode(answer), marks)
            await self.client.publish(message.reply, body, headers=headers or None)


async def _acknowledge(message: Msg, answer: Message) -> None:
    retry = isinstance(answer, Problem) and answer.status >= 500
    await message.respond(b'-NAK {"delay": 1000000000}' if retry else b"+ACK")


async def _as_received(message: Any) -> Any:
    return message.raw_message


async def _log_error(error: Exception) -> None:
    if not isinstance(error, asyncio.CancelledError):
        log.warning("trouble with NATS", cause=repr(error))
