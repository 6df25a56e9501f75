"""The Docker engine: short calls through the `docker` package, and streams on the event loop.

The package blocks, so a thread for each running command would put a limit on how many can run.
"""

import asyncio
import contextlib
import json
import os
import re
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import httpcore
import httpx
from docker import APIClient
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.utils import kwargs_from_env, parse_host

from crewdock_broker.sandbox.protocol import Unreachable
from crewdock_broker.shell import EffectFailed
from crewdock_runtime.text import without_credentials
from crewdock_runtime.threads import in_thread

T = TypeVar("T")

CALL_SECONDS = 60
_THREADS = 16
_HEADER_BYTES = 8
_SHUTTING_DOWN = re.compile(r": unavailable$|(transport|connection) is closing|: open : no such")


class NoDocker(Unreachable):
    def __init__(self, cause: object) -> None:
        super().__init__(
            "No Docker engine answers. Start Docker, and check that `docker version` works for "
            f"the user that runs Crewdock, or set DOCKER_HOST. ({without_credentials(str(cause))})"
        )


class DockerRefused(EffectFailed):
    def __init__(self, status: int | None, message: object) -> None:
        super().__init__(f"Docker said: {message}")
        self.status = status


def _refusal(status: int | None, message: object) -> EffectFailed:
    """An engine that is shutting down still answers, but has closed containerd or its stores."""
    is_going = status in (500, 503) and _SHUTTING_DOWN.search(str(message))
    return NoDocker(message) if is_going else DockerRefused(status, message)


class Attached:
    """The standard streams of a process in a container."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    async def write(self, data: bytes) -> None:
        await self._connection.write(data)

    async def output(self) -> AsyncIterator[bytes]:
        """Both output streams as they come, without Docker's framing."""
        buffer = bytearray()
        while received := await self._connection.read(256 * 1024):
            buffer += received
            while len(buffer) >= (end := _HEADER_BYTES + int.from_bytes(buffer[4:_HEADER_BYTES])):
                yield bytes(buffer[_HEADER_BYTES:end])
                del buffer[:end]
            # A read that finds data waiting does not give other tasks a turn.
            await asyncio.sleep(0)


class Docker:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "docker")
        self._clients: tuple[APIClient, httpx.AsyncClient] | None = None
        self._connecting = asyncio.Lock()

    async def call(self, use: Callable[[APIClient], T]) -> T:
        api = await self.api()
        with translated():
            return await in_thread(lambda: use(api), self._threads)

    async def api(self) -> APIClient:
        return (await self._connect())[0]

    async def knock(self) -> None:
        """On a new connection: an engine that is shutting down answers only on those it has."""
        await self.call(_knock)

    async def request(self, method: str, path: str, body: object = None) -> Any:
        async with self.open(method, path, json=body) as response:
            return json.loads(await response.aread())

    @contextlib.asynccontextmanager
    async def attach(self, path: str, body: object = None) -> AsyncIterator[Attached]:
        upgrade = {"Connection": "Upgrade", "Upgrade": "tcp"}
        async with self.open("POST", path, json=body, headers=upgrade) as response:
            yield Attached(response.extensions["network_stream"])

    @contextlib.asynccontextmanager
    async def events(self, filters: dict[str, list[str]]) -> AsyncIterator[AsyncIterator[Any]]:
        params, timeout = {"filters": json.dumps(filters)}, httpx.Timeout(CALL_SECONDS, read=None)
        async with self.open("GET", "/events", params=params, timeout=timeout) as response:
            yield (json.loads(line) async for line in response.aiter_lines() if line)

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._clients:
            self._clients[0].close()
            await self._clients[1].aclose()

    @contextlib.asynccontextmanager
    async def open(self, method: str, path: str, **options: Any) -> AsyncIterator[httpx.Response]:
        _, http = await self._connect()
        with translated():
            async with http.stream(method, path, **options) as response:
                if response.is_error:
                    await response.aread()
                    is_json = "json" in response.headers.get("Content-Type", "")
                    message = response.json()["message"] if is_json else response.text
                    raise _refusal(response.status_code, message)
                yield response

    async def _connect(self) -> tuple[APIClient, httpx.AsyncClient]:
        async with self._connecting:
            if self._clients is None:
                with translated():
                    self._clients = await asyncio.to_thread(_open_clients)
            return self._clients


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise _refusal(error.status_code, error.explanation) from error
    except TimeoutError:
        raise
    except (DockerException, OSError, httpx.TransportError, httpcore.NetworkError) as error:
        raise NoDocker(str(error) or type(error).__name__) from error


def _knock(like: APIClient) -> None:
    with APIClient(**_whereabouts(), version=like.api_version, timeout=CALL_SECONDS) as api:
        api.ping()


def _whereabouts() -> Any:
    contexts: Any = ContextAPI
    return kwargs_from_env() if os.environ.get("DOCKER_HOST") else contexts.kwargs_from_context()


def _open_clients() -> tuple[APIClient, httpx.AsyncClient]:
    found = _whereabouts()
    address = str(parse_host(found.get("base_url"), tls=bool(found.get("tls"))))
    if not address.startswith("http"):
        raise DockerException(f"{address} is neither a socket nor a TCP address")
    api = APIClient(**found, timeout=CALL_SECONDS, max_pool_size=_THREADS)
    socket = address.removeprefix("http+unix://") if address.startswith("http+unix") else None
    transport = httpx.AsyncHTTPTransport(
        uds=socket,
        verify=_tls(found["tls"]) if found.get("tls") else False,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=4),
    )
    base_url = f"{'http://docker' if socket else address}/v{api.api_version}"
    return api, httpx.AsyncClient(transport=transport, base_url=base_url, timeout=CALL_SECONDS)


def _tls(config: Any) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=config.ca_cert)
    if config.cert:
        context.load_cert_chain(*config.cert)
    return context
