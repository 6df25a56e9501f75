"""Signing in with OpenID Connect. A browser goes to these, so a refusal is a page."""

from collections.abc import Awaitable
from typing import Annotated

import structlog
from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from crewdock_api.context import Api
from crewdock_api.http.access import is_https, keep_signed_in, needs, new_router
from crewdock_api.identity.sign_on import admission
from crewdock_api.identity.sign_on.attempt import Attempt
from crewdock_api.identity.sign_on.setup import START_PATH, is_wanted, setup_of
from crewdock_api.web.pages import refusal_page
from crewdock_contracts.errors import Refusal
from crewdock_contracts.resources import SignOn
from crewdock_runtime.text import cap, without_credentials

router = new_router("identity")
log = structlog.get_logger()

_COOKIE = "crewdock_sign_on"
_COOKIE_PATH = "/v1/sign-on"
_PATIENCE_SECONDS = 600
_REDIRECTS = {"status_code": 303, "response_class": RedirectResponse, **needs("none")}


@router.get("/sign-on", **needs("none"))
async def get_sign_on(request: Request) -> SignOn:
    settings = request.app.state.api.settings
    return SignOn(url=settings.public_url + START_PATH if is_wanted(settings) else None)


@router.get("/sign-on/start", **_REDIRECTS)
async def start_sign_on(
    request: Request, page: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    """Sends the browser to the provider. `next` is the page of the web app to end on."""
    return await _or_a_page(_start(request, Attempt.begin(page)))


@router.get("/sign-on/callback", **_REDIRECTS)
async def finish_sign_on(
    request: Request, state: str = "", code: str = "", error: str = "", error_description: str = ""
) -> Response:
    """The redirect address to register with the provider."""
    declined = f"{error} {error_description}".strip() or "it sent no code"
    return await _or_a_page(_finish(request, state, code, declined))


async def _start(request: Request, attempt: Attempt) -> Response:
    setup = setup_of(request.app.state.api.settings)
    from crewdock_api.identity.sign_on import provider

    response = RedirectResponse(await provider.authorization_url(setup, attempt), 303)
    response.set_cookie(
        _COOKIE,
        attempt.cookie,
        max_age=_PATIENCE_SECONDS,
        path=_COOKIE_PATH,
        httponly=True,
        samesite="lax",  # A strict one would not come back from the provider's site.
        secure=is_https(request),
    )
    return response


async def _finish(request: Request, state: str, code: str, declined: str) -> Response:
    api: Api = request.app.state.api
    setup = setup_of(api.settings)
    if not (code or state):  # Without the state, anybody could have written the reason.
        raise Refusal("forbidden", "The provider did not sign you on.")
    attempt = Attempt.resume(request.cookies.get(_COOKIE, ""), state)
    if not code:
        raise Refusal("forbidden", f"The provider did not sign you on: {declined}")
    from crewdock_api.identity.sign_on import provider

    session = await admission.admit(api, setup, await provider.identify(setup, attempt, code))
    response = RedirectResponse(api.settings.public_url + attempt.page, 303)
    response.delete_cookie(_COOKIE, _COOKIE_PATH)
    keep_signed_in(request, response, session)
    return response


async def _or_a_page(step: Awaitable[Response]) -> Response:
    try:
        return await step
    except Refusal as refusal:
        cause = cap(without_credentials(refusal.detail), 2000)
        log.warning("a sign-on failed", cause=cause)
        return refusal_page(cause, refusal.problem().status)
