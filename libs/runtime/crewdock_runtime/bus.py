"""The link between services, over NATS."""

import asyncio
import contextlib
import functools
from typing import Any, Self

import nats.errors
from faststream.nats import NatsBroker
from nats.aio.client import Client
from nats.aio.msg import Msg

from crewdock_contracts.base import Empty, Message
from crewdock_contracts.errors import NobodyListens, Problem, Unavailable
from crewdock_contracts.subjects import API, WRITE, Contract, In, Out, Service
from crewdock_runtime import carriers
from crewdock_runtime.link import Handler, Link, encode, handle, refusal_of
from crewdock_runtime.logs import log
from crewdock_runtime.parts import Parts, is_inbox
from crewdock_runtime.tasks import Tasks, heeding_cancellation
from crewdock_runtime.tracing import span, trace_headers

STREAM = "CREWDOCK"
_PROBLEM = "Crewdock-Problem"

_BARE = {WRITE.name}
"""Every step waits for one, and FastStream doubles what its trip costs: see the `bus` benchmark."""

Unsubscribe = carriers.Unsubscribe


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
        self._subscriptions: list[Unsubscribe] = []
        self._carriers: dict[str, carriers.Carrier] = {}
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

    @property
    def connection(self) -> str:
        return f"{super().connection}-{self.client.stats['reconnects']}"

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
        subject = delivery_subject(contract) if durable else contract.subject(broker)
        queue = "" if contract.delivery == "broadcast" else group or contract.receiver

        async def receive(message: Msg) -> None:
            self._tasks.spawn(self._receive(contract, handler, message))

        stop = await self._carrier(contract).listen(subject, queue, receive)
        self._subscriptions.append(stop)
        return functools.partial(self._unsubscribe, stop)

    async def stop_serving(self) -> None:
        """Takes no more messages. Those in hand are finished, and asking still works."""
        while self._subscriptions:
            await self._unsubscribe(self._subscriptions[-1])

    async def ask(self, contract: Contract[In, Out], message: In, broker: str = "*") -> Out:
        if not self.connected:
            raise Unavailable("The connection to NATS is down.")
        body, headers = self._parts.pack(encode(message), trace_headers())
        try:
            with heeding_cancellation():
                reply = await self._carrier(contract).request(
                    contract.subject(broker), body, headers
                )
            # The api answers for a runner.
            answer = await self._parts.unpack(reply, [contract.receiver, API])
        except (nats.errors.Error, OSError) as error:
            is_gone = isinstance(error, nats.errors.NoRespondersError)
            failure = NobodyListens if is_gone else Unavailable
            raise failure(f"The {contract.receiver} did not answer ({error}).") from error
        if reply.headers and _PROBLEM in reply.headers:
            raise refusal_of(Problem.model_validate_json(answer))
        return contract.reply.model_validate_json(answer)

    async def tell(self, contract: Contract[In, Empty], message: In) -> None:
        body = encode(message)
        if self.connected and self._parts.fits(body):
            with contextlib.suppress(nats.errors.Error, OSError), heeding_cancellation():
                await self._carrier(contract).publish(contract.subject(), body, {})

    def publisher(self, contract: Contract[Any, Any]) -> Any:
        """FastStream's, for the relay, whose bodies are encoded and which must see a failure."""
        return carriers.declare_publisher(self._nats, contract)

    def _carrier(self, contract: Contract[Any, Any]) -> carriers.Carrier:
        if contract.name not in self._carriers:
            self._carriers[contract.name] = (
                carriers.BareCarrier(self.client, contract)
                if contract.name in _BARE
                else carriers.FastStreamCarrier(self._nats, contract)
            )
        return self._carriers[contract.name]

    async def _unsubscribe(self, stop: Unsubscribe) -> None:
        if stop in self._subscriptions:
            self._subscriptions.remove(stop)
            with contextlib.suppress(nats.errors.Error):
                await stop()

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
            await self._carrier(contract).publish(message.reply, body, headers)


async def _acknowledge(message: Msg, answer: Message) -> None:
    retry = isinstance(answer, Problem) and answer.status >= 500
    if message.reply:  # One that JetStream could not store has come without it.
        await message.respond(b'-NAK {"delay": 1000000000}' if retry else b"+ACK")


async def _log_error(error: Exception) -> None:
    if not isinstance(error, asyncio.CancelledError):
        log.warning("trouble with NATS", cause=repr(error))
