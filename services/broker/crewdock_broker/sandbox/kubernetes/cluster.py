"""One namespace of the cluster's API. Objects go in and come out as plain JSON."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import Any, Literal

import aiohttp
import stamina
from kubernetes_asyncio import config
from kubernetes_asyncio.client import ApiClient, Configuration
from kubernetes_asyncio.stream import WsApiClient

from crewdock_broker.sandbox.kubernetes.names import Json
from crewdock_broker.sandbox.protocol import Unreachable
from crewdock_broker.shell import EffectFailed
from crewdock_runtime.text import without_credentials

Kind = Literal["pods", "networkpolicies"]

_GROUPS = {"pods": "/api/v1", "networkpolicies": "/apis/networking.k8s.io/v1"}
_CALL_SECONDS = 30
_WATCH_SECONDS = 240
# Load balancers in front of an API server drop a connection that has been silent for a minute.
_HEARTBEAT_SECONDS = 40


class NoCluster(Unreachable):
    def __init__(self, cause: object) -> None:
        super().__init__(
            "The Kubernetes API does not answer. The broker needs its service account's token, or "
            f"else KUBECONFIG, and a way to the API server. ({without_credentials(str(cause))})"
        )


class ClusterRefused(EffectFailed):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"Kubernetes said: {message}")
        self.status, self.message = status, message


class Cluster:
    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self._clients: tuple[ApiClient, ApiClient] | None = None
        self._connecting = asyncio.Lock()

    async def find(self, kind: Kind, name: str) -> Json | None:
        with _unless_missing():
            return dict(json.loads(await self._call("GET", self._path(kind, name))))
        return None

    async def listed(self, kind: Kind, selector: str) -> list[Json]:
        answer = await self._call("GET", self._path(kind), labelSelector=selector)
        return list(json.loads(answer)["items"])

    async def create(self, kind: Kind, wanted: Json) -> None:
        """A conflict is no failure: the first try of this very call may have made it."""
        try:
            await self._call("POST", self._path(kind), wanted)
        except ClusterRefused as refusal:
            if refusal.status != 409:
                raise

    async def put(self, kind: Kind, wanted: Json) -> None:
        with _unless_missing():
            await self._call("PUT", self._path(kind, wanted["metadata"]["name"]), wanted)
            return
        await self.create(kind, wanted)

    async def patch(self, kind: Kind, name: str, changes: Json) -> None:
        with _unless_missing():
            await self._call("PATCH", self._path(kind, name), changes)

    async def delete(self, kind: Kind, name: str) -> None:
        with _unless_missing():
            await self._call("DELETE", self._path(kind, name))

    async def log(self, pod: str, container: str, lines: int) -> bytes:
        with contextlib.suppress(ClusterRefused):
            path = self._path("pods", pod, "log")
            return await self._call("GET", path, container=container, tailLines=lines)
        return b""

    @contextlib.asynccontextmanager
    async def watching(self, selector: str) -> AsyncIterator[AsyncIterator[tuple[str, Json]]]:
        """What happens to pods, and each pod as it then is. It ends after a few minutes."""
        query = {"watch": "true", "labelSelector": selector, "timeoutSeconds": _WATCH_SECONDS}
        # From what the server has cached. The very latest would wait on etcd, and can time out.
        query["resourceVersion"] = "0"
        with _translated():
            limit_s = _WATCH_SECONDS + _CALL_SECONDS
            async with await self._open("GET", self._path("pods"), None, query, limit_s) as answer:
                yield (_change_in(json.loads(line)) async for line in answer.content)

    async def connect(
        self, pod: str, way: Literal["exec", "attach"], **query: object
    ) -> aiohttp.ClientWebSocketResponse:
        with _translated():
            _, sockets = await self._connected()
            opening: Awaitable[aiohttp.ClientWebSocketResponse] = await _ask(
                sockets, "GET", self._path("pods", pod, way), query
            )
            try:
                return await asyncio.wait_for(opening, _CALL_SECONDS)
            except aiohttp.WSServerHandshakeError as error:
                raise ClusterRefused(error.status, f"{error.status} to pods/{way}") from None

    async def close(self) -> None:
        for client in self._clients or ():
            await client.close()

    def _path(self, kind: Kind, *more: str) -> str:
        return "/".join([_GROUPS[kind], "namespaces", self.namespace, kind, *more])

    @stamina.retry(on=NoCluster, attempts=6, timeout=_CALL_SECONDS, wait_initial=0.2)
    async def _call(self, method: str, path: str, body: object = None, **query: object) -> bytes:
        with _translated():
            async with await self._open(method, path, body, query, _CALL_SECONDS) as answer:
                return await answer.read()

    async def _open(
        self, method: str, path: str, body: object, query: dict[str, object], limit_s: int
    ) -> aiohttp.ClientResponse:
        client, _ = await self._connected()
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        options = {"body": body, "header_params": {"Content-Type": kind}}
        answer: aiohttp.ClientResponse = await _ask(
            client, method, path, query, _request_timeout=limit_s, **options
        )
        if answer.ok:
            return answer
        message = _message_in(await answer.text())
        if answer.status == 429 or answer.status >= 500:
            raise NoCluster(message)
        raise ClusterRefused(answer.status, message)

    async def _connected(self) -> tuple[ApiClient, ApiClient]:
        async with self._connecting:
            if self._clients is None:
                found = await _configuration()
                self._clients = ApiClient(found), WsApiClient(found, heartbeat=_HEARTBEAT_SECONDS)
            return self._clients


async def _configuration() -> Configuration:
    found = Configuration()
    if "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ:
        config.load_incluster_config(found)
    else:
        file = os.environ.get("KUBECONFIG")
        await config.load_kube_config(file, client_configuration=found, persist_config=False)
    # Each running command holds a connection, so the default of 100 would be a limit on them.
    found.connection_pool_maxsize = 0
    return found


def _ask(client: Any, method: str, path: str, query: dict[str, object], **options: object) -> Any:
    return client.call_api(
        path,
        method,
        query_params=list(query.items()),
        auth_settings=["BearerToken"],
        _preload_content=False,
        **options,
    )


def _change_in(event: Json) -> tuple[str, Json]:
    if event["type"] == "ERROR":
        raise NoCluster(event["object"].get("message"))
    return event["type"], event["object"]


def _message_in(body: str) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return str(json.loads(body)["message"])
    return body[:500]


@contextlib.contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except ClusterRefused as refusal:
        if refusal.status != 404:
            raise


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, config.ConfigException, OSError) as error:
        raise NoCluster(str(error) or type(error).__name__) from error
