"""Keeps a task's connections open between its calls. A server's trouble is its own alone."""

import asyncio
import importlib
import json
import time
from collections.abc import Awaitable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from pydantic import SecretStr

from crewdock_broker.forge.addresses import origin_of
from crewdock_broker.shell import EffectFailed, Shell
from crewdock_contracts.limits import KIB
from crewdock_contracts.mcp import McpCall, McpResult, McpServer, McpTool, McpTools
from crewdock_runtime.tasks import Tasks
from crewdock_runtime.text import cap, clean, hold_secret, mask

if TYPE_CHECKING:
    from crewdock_broker.mcp.connection import Connection

T = TypeVar("T")
_LISTING_SECONDS = 60
_IDLE_SECONDS = 1800
_MOST_TOOLS = 100
"""Providers take 128 in a request."""
_SCHEMA_KIB = 16


class Servers:
    def __init__(self, tokens: Mapping[str, SecretStr], tasks: Tasks) -> None:
        self._tokens = {origin_of(url): token.get_secret_value() for url, token in tokens.items()}
        self._tasks = tasks
        self._open: dict[tuple[str, str, str], Connection] = {}
        for token in self._tokens.values():
            hold_secret(token)

    async def tools(
        self, project_id: str, shell: Shell, servers: list[McpServer], stop: asyncio.Event
    ) -> McpTools:
        await _wake(shell, servers)

        async def tools_of(server: McpServer) -> list[McpTool] | str:
            connection = await self._connect(project_id, shell, server)
            within_s = min(server.timeout_s, _LISTING_SECONDS)
            try:
                return await _bounded(connection, connection.tools(), within_s, stop)
            except EffectFailed as failure:
                return f"The MCP server {server.name} gives no tools. {failure}"

        return _usable(await asyncio.gather(*map(tools_of, servers)))

    async def call(
        self, project_id: str, shell: Shell, server: McpServer, call: McpCall, stop: asyncio.Event
    ) -> McpResult:
        await _wake(shell, [server])
        connection = await self._connect(project_id, shell, server)
        try:
            return await _bounded(connection, connection.call(call), server.timeout_s, stop)
        except EffectFailed as failure:
            raise EffectFailed(
                f"The MCP server {server.name} gave no result. {failure}\n"
                "The call may have taken effect. It was not repeated."
            ) from None

    async def prune(self) -> None:
        for key, connection in [*self._open.items()]:
            if not connection.is_open or time.monotonic() - connection.last_used > _IDLE_SECONDS:
                self._open.pop(key).close()

    async def _connect(self, project_id: str, shell: Shell, server: McpServer) -> "Connection":
        # The SDK takes a second to import, which a broker with no such project is spared.
        module = await asyncio.to_thread(importlib.import_module, "crewdock_broker.mcp.connection")
        key = project_id, shell.checkout, server.name
        known = self._open.get(key)
        if known and known.is_open and known.server == server:
            return known
        if known:
            known.close()
        token = self._tokens.get(origin_of(server.url)) if server.url else None
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._open[key] = module.Connection(server, shell, headers, self._tasks)
        return self._open[key]


async def _wake(shell: Shell, servers: list[McpServer]) -> None:
    """Starts the sandbox if it has ended. A wait for a place is none of a server's time."""
    if any(server.command for server in servers):
        await shell.run("true", 60)


async def _bounded(
    connection: "Connection", work: Awaitable[T], within_s: int, stop: asyncio.Event
) -> T:
    """One that has not answered is closed. So is a remote one that fails: it may be stale."""
    doing, stopping = asyncio.ensure_future(work), asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([doing, stopping], timeout=within_s, return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopping.cancel()
        doing.cancel()
    if not doing.done() or (doing.exception() and connection.server.url):
        connection.close()
    if not doing.done():
        raise EffectFailed("It was stopped." if stop.is_set() else f"It took over {within_s} s.")
    return doing.result()


def _usable(answers: Iterable[list[McpTool] | str]) -> McpTools:
    """A provider refuses a whole request for one tool that it cannot read."""
    tools: list[McpTool] = []
    problems = []
    for answer in answers:
        if isinstance(answer, str):
            problems.append(answer)
            continue
        for tool in {tool.name: tool for tool in answer}.values():
            if why := _fault_of(tool):
                problems.append(f"{cap(tool.name, 200)} of {tool.server} is left out: {why}.")
            else:
                tools.append(
                    tool.model_copy(update={"description": cap(tool.description, 2 * KIB)})
                )
    if over := dict.fromkeys(tool.server for tool in tools[_MOST_TOOLS:]):
        problems.append(
            f"Only {_MOST_TOOLS} tools are offered. Left out are some of {', '.join(over)}."
        )
    return McpTools(tools=tools[:_MOST_TOOLS], problems=[mask(clean(p)) for p in problems[:40]])


def _fault_of(tool: McpTool) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError

    if not (tool.name.isprintable() and 0 < len(tool.name) <= 200):
        return "its name is not one line of at most 200 characters"
    if len(json.dumps(tool.parameters)) > _SCHEMA_KIB * KIB:
        return f"its schema is larger than {_SCHEMA_KIB} KiB"
    try:
        Draft202012Validator.check_schema(tool.parameters)
    except (SchemaError, RecursionError):
        return "its schema is not valid JSON Schema"
    return None
