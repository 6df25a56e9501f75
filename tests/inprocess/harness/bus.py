"""Stands in for NATS. Messages are encoded, decoded and handled by the product's own code."""

import asyncio
import contextlib
import functools
import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass

from crewdock_contracts.errors import NobodyListens, Problem, Unavailable
from crewdock_contracts.subjects import Contract
from crewdock_runtime.link import Handler, Link, encode, handle, refusal_of
from crewdock_runtime.tasks import Tasks


@dataclass(eq=False)
class Subscription:
    bus: "MemoryBus"
    contract: Contract
    handler: Handler
    group: str
    broker: str


class Exchange:
    """Who listens to what. `handled[contract.name]` counts the messages that were dealt with."""

    def __init__(self):
        self.subscriptions = []
        self.handled = Counter()
        self._turns = defaultdict(itertools.count)
        self._intercepts = {}

    @contextlib.contextmanager
    def intercepting(self, contract, intercept):
        """`await intercept(message, handler)` is called in place of the receiver's handler."""
        self._intercepts[contract.name] = intercept
        try:
            yield
        finally:
            del self._intercepts[contract.name]

    def send(self, contract, body, broker="*"):
        """To every listener of a broadcast, else to one of each group. Gives a task for each."""
        groups = defaultdict(list)
        for each in self.subscriptions:
            if each.contract is contract and each.bus.connected and each.broker in ("*", broker):
                groups[each if contract.delivery == "broadcast" else each.group].append(each)
        turn = next(self._turns[contract.name])
        chosen = [members[turn % len(members)] for members in groups.values()]
        return [each.bus.tasks.spawn(self._handle(each, body)) for each in chosen]

    async def _handle(self, subscription, body):
        handler = subscription.handler
        if intercept := self._intercepts.get(subscription.contract.name):
            handler = functools.partial(intercept, handler=handler)
        answer = await handle(subscription.contract, handler, body)
        self.handled[subscription.contract.name] += 1
        return answer if subscription.bus.connected else None


class MemoryBus(Link):
    """One service's connection, with the methods of `Bus`. Set `connected` to cut it."""

    def __init__(self, exchange, service, broker_id="*"):
        self.service, self.connected, self.tasks = service, True, Tasks()
        self._exchange, self._broker_id = exchange, broker_id

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.stop_serving()
        await self.tasks.close()
        self.connected = False

    async def serve(self, contract, handler):
        await self.subscribe(contract, handler, broker=self._broker_id)

    async def subscribe(self, contract, handler, *, group="", broker="*"):
        subscription = Subscription(self, contract, handler, group, broker)
        self._exchange.subscriptions.append(subscription)

        async def unsubscribe():
            self._leave(lambda each: each is subscription)

        return unsubscribe

    async def stop_serving(self):
        self._leave(lambda each: each.bus is self)

    async def ask(self, contract, message, broker="*"):
        if not self.connected:
            raise Unavailable("The connection to NATS is down.")
        if not (handling := self._send(contract, message, broker)):
            raise NobodyListens(f"The {contract.receiver} did not answer.")
        answer = await answer_of(handling, contract.timeout_s)
        if answer is None or not self.connected:
            raise Unavailable(f"The {contract.receiver} did not answer.")
        if isinstance(answer, Problem):
            raise refusal_of(Problem.model_validate_json(encode(answer)))
        return contract.reply.model_validate_json(encode(answer))

    async def tell(self, contract, message):
        if self.connected:
            self._send(contract, message)

    def _send(self, contract, message, broker="*"):
        assert self.service in contract.senders, f"The {self.service} may not send {contract.name}."
        return self._exchange.send(contract, encode(message), broker)

    def _leave(self, leaves):
        subscriptions = self._exchange.subscriptions
        subscriptions[:] = [each for each in subscriptions if not leaves(each)]


async def answer_of(handling, timeout_s):
    """None if there is none in time. As on NATS, a handler goes on when its sender gives up."""
    if handling:
        done, _ = await asyncio.wait(handling, timeout=timeout_s, return_when="FIRST_COMPLETED")
        return next((task.result() for task in done if not task.cancelled()), None)
    return None
