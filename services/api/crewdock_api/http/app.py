"""The HTTP application."""

import functools

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crewdock_api.http.openapi import describe_api
from crewdock_api.http.problems import answering_at_shutdown, problem_response
from crewdock_api.http.rate import Rate
from crewdock_api.http.routes import (
    actions,
    artifacts,
    containers,
    delivery,
    forges,
    git,
    grants,
    handoffs,
    identity,
    log,
    notices,
    policy,
    projects,
    runners,
    sessions,
    sign_on,
    status,
)
from crewdock_api.web.pages import serve_page
from crewdock_contracts.errors import Refusal
from crewdock_runtime.service import VERSION

ROUTERS = [
    status.probes,
    status.router,
    identity.router,
    sign_on.router,
    projects.router,
    git.router,
    policy.router,
    artifacts.router,
    containers.router,
    grants.router,
    notices.router,
    sessions.router,
    log.router,
    handoffs.router,
    actions.router,
    delivery.router,
    forges.router,
    runners.router,
]

_POLICY = b"default-src 'self'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY + b"; form-action 'self'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]


def create_app() -> FastAPI:
    app = FastAPI(
        title="Crewdock",
        version=VERSION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(router)
    for failure in (Refusal, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(failure, problem_response)
    app.router.default = serve_page
    app.openapi = functools.cache(lambda: describe_api(app))  # type: ignore[method-assign]
    app.state.rate = Rate()
    app.add_middleware(answering_at_shutdown)
    app.add_middleware(_with_security_headers)
    return app


def _with_security_headers(app: ASGIApp) -> ASGIApp:
    async def secured(scope: Scope, receive: Receive, send: Send) -> None:
        uncached = [(b"cache-control", b"no-store")] if scope["path"].startswith("/v1/") else []

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, *uncached]
            await send(message)

        await app(scope, receive, send_secured)

    return secured
