"""`/healthz`, `/readyz` and `/metrics` on a port of their own, apart from the public API."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from crewdock_runtime.tasks import Tasks


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service decides what a signal means."""
        yield


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, host: str, port: int) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        log_config=None,
        access_log=False,
        lifespan="off",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=1,
        ws_max_size=2**30,
    )
    server, tasks = _Server(config), Tasks()
    tasks.spawn(server.serve([config.bind_socket()]))
    try:
        yield
    finally:
        server.should_exit = True
        await tasks.close(grace_s=3)


def health_app(is_ready: Callable[[], bool]) -> Starlette:
    async def alive(_: object) -> Response:
        return PlainTextResponse("ok")

    async def ready(_: object) -> Response:
        return PlainTextResponse("ok") if is_ready() else PlainTextResponse("not ready", 503)

    async def metrics(_: object) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    routes = [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)]
    return Starlette(routes=routes)
