"""The link between a runner and the api: contracts as frames, over any stream of text."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

from pydantic_core import to_json

from crewdock_contracts.base import Empty, Message
from crewdock_contracts.errors import Problem, Refusal, Unavailable
from crewdock_contracts.runner import Frame
from crewdock_contracts.subjects import Contract, In, Out
from crewdock_runtime.link import Handler, Link, encode, handle, refusal_of
from crewdock_runtime.tasks import Tasks

Send = Callable[[str], Awaitable[object]]

_DOWN = "The connection between the runner and the api is down."


class FrameLink(Link):
    """Outlives its connections: handlers stay, and so does the work that they have begun."""

    def __init__(self) -> None:
        self._served: dict[str, tuple[Contract[Any, Any], Handler[Any, Any]]] = {}
        self._waiting: dict[int, asyncio.Future[Frame]] = {}
        self._ids = itertools.count(1)
        self._send: Send | None = None
        self._tasks = Tasks()

    async def carry(self, send: Send, incoming: AsyncIterable[str | bytes]) -> None:
        """Uses one connection until `incoming` ends. What is not a frame is a `ValueError`."""
        self._send = send
        try:
            async for text in incoming:
                self._receive(send, Frame.model_validate_json(text))
        finally:
            self._send = None
            for number in list(self._waiting):
                self._receive(send, _reply(number, Unavailable(_DOWN).problem()))

    async def close(self) -> None:
        await self._tasks.close()

    async def serve(self, contract: Contract[In, Out], handler: Handler[In, Out]) -> None:
        self._served[contract.name] = (contract, handler)

    async def ask(self, contract: Contract[In, Out], message: In) -> Out:
        number = next(self._ids)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        request = Frame(kind="request", id=number, contract=contract.name, body=_body(message))
        try:
            async with asyncio.timeout(contract.timeout_s):
                await _transmit(self._send, request)
                reply = await answer
        except TimeoutError:
            raise Unavailable(f"No answer to {contract.name} came in time.") from None
        finally:
            self._waiting.pop(number, None)
        if reply.problem:
            raise refusal_of(reply.problem)
        return contract.reply.model_validate_json(to_json(reply.body))

    async def tell(self, contract: Contract[In, Empty], message: In) -> None:
        notice = Frame(kind="notice", contract=contract.name, body=_body(message))
        with contextlib.suppress(Unavailable):
            await _transmit(self._send, notice)

    def _receive(self, send: Send, frame: Frame) -> None:
        if frame.kind != "reply":
            self._tasks.spawn(self._answer(send, frame))
        elif (answer := self._waiting.pop(frame.id, None)) and not answer.done():
            answer.set_result(frame)

    async def _answer(self, send: Send, frame: Frame) -> None:
        """Replies on the connection that asked: on a later one, the id means something else."""
        if frame.contract in self._served:
            answer = await handle(*self._served[frame.contract], to_json(frame.body))
        else:
            answer = Refusal("forbidden", f"{frame.contract[:80]} is not served here.").problem()
        if frame.kind == "request":
            with contextlib.suppress(Unavailable):
                await _transmit(send, _reply(frame.id, answer))


def _body(message: Message) -> dict[str, Any]:
    return message.model_dump(mode="json")


def _reply(number: int, answer: Message) -> Frame:
    if isinstance(answer, Problem):
        return Frame(kind="reply", id=number, problem=answer)
    return Frame(kind="reply", id=number, body=_body(answer))


async def _transmit(send: Send | None, frame: Frame) -> None:
    if send is None:
        raise Unavailable(_DOWN)
    text = encode(frame).decode()
    try:
        await send(text)
    except Exception as error:  # Each WebSocket library has its own for a closed connection.
        raise Unavailable(_DOWN) from error
