"""The one place where a failure becomes an HTTP answer."""

import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.limits import code_for
from crewdock_contracts.wording import cause_of
from crewdock_runtime.text import cap

PROBLEM_JSON = "application/problem+json"

_CODES = {404: "not_found", 405: "method_not_allowed"}


async def problem_response(request: Request, error: Exception) -> Response:
    problem = _refusal(error).problem()
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if problem.status == 401:
        is_git = "/git/" in request.url.path
        headers["WWW-Authenticate"] = 'Basic realm="Crewdock"' if is_git else "Bearer"
    if problem.status in (429, 503):
        headers["Retry-After"] = "1"
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_JSON)


def answering_at_shutdown(app: ASGIApp) -> ASGIApp:
    """A request that a shutdown cuts off gets a 503, which a client knows to try elsewhere."""

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        unanswered = scope["type"] == "http"

        async def send_noting(message: Message) -> None:
            nonlocal unanswered
            unanswered = False
            await send(message)

        try:
            await app(scope, receive, send_noting)
        except asyncio.CancelledError:
            if not unanswered:
                raise
            leaving = Unavailable("The api shut down before it could answer.")
            await (await problem_response(Request(scope), leaving))(scope, receive, send)

    return answering


def _refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return Refusal(error.code, cap(error.detail, 8192))
        case RequestValidationError():
            return _invalid(error.errors())
        case ClientDisconnect():
            return Refusal("bad_request", "The client left before its request had been read.")
        case HTTPException():
            return Refusal(_CODES.get(error.status_code, "bad_request"), error.detail)
    return Refusal("internal", "The api failed. Its log has the cause.")


def _invalid(errors: Sequence[Any]) -> Refusal:
    lines = [
        f"{'.'.join(map(str, error['loc'][1:] or error['loc']))}: {cause_of(error)}"
        for error in errors[:20]
    ]
    return Refusal(code_for(errors), cap("\n".join(lines), 8192))
