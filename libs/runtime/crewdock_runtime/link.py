"""How a service talks by contract, whether over NATS or over a runner's WebSocket."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import cached_property

import stamina
from prometheus_client import Histogram
from pydantic import ValidationError

from crewdock_contracts.base import Empty, Message
from crewdock_contracts.errors import Problem, Refusal, Unavailable
from crewdock_contracts.subjects import Contract, In, Out
from crewdock_runtime.logs import log
from crewdock_runtime.text import mask, without_credentials

Handler = Callable[[In], Awaitable[Out | None]]
"""Returns the reply (None for `Empty`), or raises a `Refusal` for the sender to get."""

HANDLED = Histogram(
    "crewdock_bus_handled_seconds",
    "Time taken to handle a message.",
    ["contract", "outcome"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10),
)


class Link(ABC):
    @cached_property
    def _name(self) -> str:
        return secrets.token_hex(4)

    @property
    def connection(self) -> str:
        """Changes whenever what was on its way through this link may have been lost."""
        return self._name

    @abstractmethod
    async def serve(self, contract: Contract[In, Out], handler: Handler[In, Out]) -> None:
        """Each message is handled in a task of its own."""

    @abstractmethod
    async def ask(self, contract: Contract[In, Out], message: In) -> Out:
        """One attempt. Raises the receiver's `Refusal`, or `Unavailable`."""

    @abstractmethod
    async def tell(self, contract: Contract[In, Empty], message: In) -> None:
        """A hint. It is dropped while the link is down."""

    async def insist(self, contract: Contract[In, Out], message: In) -> Out:
        """Asks until somebody answers, or until cancelled."""
        retrying = stamina.AsyncRetryingCaller(attempts=None, timeout=None, wait_max=1)
        return await retrying(Unavailable, self.ask, contract, message)


def encode(message: Message) -> bytes:
    return mask(message.model_dump_json()).encode()


def refusal_of(problem: Problem) -> Refusal:
    if problem.code == "unavailable":
        return Unavailable(problem.detail)
    return Refusal(problem.code, problem.detail)


async def handle(contract: Contract[In, Out], handler: Handler[In, Out], body: bytes) -> Message:
    """The one place where a handler's failure becomes a `Problem`."""
    began = time.perf_counter()
    try:
        answer: Message = await handler(_decode(contract, body)) or Empty()
    except Refusal as refusal:
        answer = refusal.problem()
    except Exception as error:
        log.exception("a handler failed", contract=contract.name)
        detail = without_credentials(f"{contract.name} failed: {error!r}")[:2000]
        answer = Refusal("internal", detail).problem()
    outcome = answer.code if isinstance(answer, Problem) else "ok"
    HANDLED.labels(contract.name, outcome).observe(time.perf_counter() - began)
    return answer


def _decode(contract: Contract[In, Out], body: bytes) -> In:
    try:
        return contract.message.model_validate_json(body)
    except ValidationError as error:
        causes = error.errors(include_input=False, include_url=False, include_context=False)
        raise Refusal("invalid", f"Not a valid {contract.name} message: {causes}") from error
