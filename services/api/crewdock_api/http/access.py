"""Who is calling, and whether they may. Settled for every route before its input is looked at."""

import base64
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from crewdock_api import metrics
from crewdock_api.actions.kind import Kinds
from crewdock_api.context import Api
from crewdock_api.http import idempotency
from crewdock_api.http.bodies import LimitedRequest
from crewdock_api.http.problems import problem_response
from crewdock_api.identity import roles
from crewdock_api.record.columns import new_id, now
from crewdock_api.record.tables import TokenRow, UserRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.base import Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import Role
from crewdock_contracts.resources import LoginLink, NewToken, NewUser, Reissued
from crewdock_runtime.tracing import span

COOKIE = "crewdock"
ROLE_KEY = "x-role"
TRUSTED_SECONDS = 1
"""For how long a check of the caller's access holds for live text, and for an answer that waits."""
_REPEATABLE_KEY = "x-repeatable"
_CREDENTIALS = (LoginLink, NewToken, NewUser, Reissued)


@dataclass(frozen=True)
class Caller:
    api: Api
    kinds: Kinds
    """The actions that a person can propose."""
    user: UserRow
    token: TokenRow
    role: Role
    """In the project that the path leads to, if it leads to one."""
    project_id: str
    check_again: Callable[[], Awaitable[object]]
    once: str | None
    """Stands for the request's `Idempotency-Key`."""

    @property
    def actor(self) -> Actor:
        return Actor(kind="user", id=self.user.id)

    def new_id(self, prefix: str) -> str:
        """The same for a repeat of the request."""
        return f"{prefix}_{self.once[:20]}" if self.once else new_id(prefix)

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[Tx]:
        api = self.api
        async with api.project(self.project_id) if self.project_id else api.transaction() as tx:
            await idempotency.note_effect(tx, self.once)
            yield tx


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]


def needs(
    role: Role | Literal["none"], *, repeatable: bool = False, **openapi: Any
) -> dict[str, Any]:
    """Every route states its minimum role this way, which also puts it in the OpenAPI document."""
    security = [] if role == "none" else [{"token": list[str]()}]
    openapi |= {_REPEATABLE_KEY: True} if repeatable else {}
    return {"openapi_extra": {ROLE_KEY: role, "security": security, **openapi}}


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        minimum = (self.openapi_extra or {})[ROLE_KEY]

        async def served(request: Request) -> Response:
            try:
                if await request.body() and self.body_field:
                    await request.json()
                return await handler(request)
            except (Refusal, RequestValidationError, HTTPException) as error:
                return await problem_response(request, error)

        async def guarded(received: Request) -> Response:
            request, began = LimitedRequest(received.scope, received.receive), time.perf_counter()
            with span(f"{request.method} {self.path}", request.headers):
                try:
                    once = None
                    if minimum != "none":
                        request.state.caller = await _admit(request, minimum)
                        once = await self._once(request, request.state.caller)
                    response = await (
                        once.answer(partial(served, request)) if once else served(request)
                    )
                except Refusal as error:
                    response = await problem_response(request, error)
            taken_s = time.perf_counter() - began
            metrics.REQUESTS.labels(request.method, self.path, response.status_code).observe(
                taken_s
            )
            return response

        return guarded

    async def _once(self, request: Request, caller: Caller) -> idempotency.Once | None:
        if caller.once is None or self.response_class is Response:  # Git's answers change nothing.
            return None
        is_secret = self.response_model in _CREDENTIALS
        return idempotency.Once(
            caller.api,
            caller.once,
            await idempotency.digest_of(request),
            repeatable=_REPEATABLE_KEY in (self.openapi_extra or {}),
            seal=idempotency.seal_for(caller.once, _presented(request)) if is_secret else None,
        )


def new_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=GuardedRoute)


async def _admit(request: Request, minimum: Role) -> Caller:
    api: Api = request.app.state.api
    secret = _presented(request)
    request.app.state.rate.count(secret, api.settings.rate_per_second)

    async def check() -> tuple[TokenRow, UserRow, str, Role]:
        async with api.read() as reader:
            *_, role = found = await roles.standing(reader, secret, request.path_params)
        roles.require(role, minimum)
        return found

    token, user, project_id, role = await check()
    kinds: Kinds = request.app.state.kinds
    once = idempotency.id_of(request, user.id)
    return Caller(api, kinds, user, token, role, project_id, check, once)


def keep_signed_in(request: Request, response: Response, session: NewToken) -> None:
    assert session.expires_at is not None
    response.set_cookie(
        COOKIE,
        session.token,
        max_age=round((session.expires_at - now()).total_seconds()),
        httponly=True,
        samesite="strict",
        secure=is_https(request),
    )


def is_https(request: Request) -> bool:
    return request.headers.get("X-Forwarded-Proto", request.url.scheme) == "https"


def _presented(request: Request) -> str:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    if scheme.lower() == "basic" and "/git/" in request.url.path:
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    if not (cookie := request.cookies.get(COOKIE)):
        raise Refusal("unauthenticated", "Send a token as `Authorization: Bearer TOKEN`.")
    # Another port of this host counts as the same site, but cannot add a header without CORS.
    if request.method != "GET" and "X-Crewdock-Client" not in request.headers:
        raise Refusal("forbidden", "A change made with the cookie needs `X-Crewdock-Client`.")
    return cookie
