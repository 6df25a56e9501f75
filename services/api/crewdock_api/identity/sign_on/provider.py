"""The authorization code flow, through Authlib. Imported only when somebody signs on."""

import contextlib
from collections.abc import Iterator
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import MismatchingIssuerError
from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App

from crewdock_api.identity.sign_on.admission import Person
from crewdock_api.identity.sign_on.attempt import Attempt
from crewdock_api.identity.sign_on.setup import Setup
from crewdock_contracts.errors import Unavailable

_TIMEOUT_SECONDS = 10
_LONGEST_NAME = 200
_CLIENT_ERRORS = ("invalid_client", "unauthorized_client")


async def authorization_url(setup: Setup, attempt: Attempt) -> str:
    with _explaining(setup):
        client = await _discover(setup)
        # Some providers send groups only for this scope, and others refuse one they do not know.
        has_groups = "groups" in client.server_metadata.get("scopes_supported", ())
        made = await client.create_authorization_url(
            setup.redirect_uri,
            scope="openid profile email" + " groups" * has_groups,
            state=attempt.state,
            nonce=attempt.nonce,
            code_verifier=attempt.code_verifier,
        )
        return str(made["url"])


async def identify(setup: Setup, attempt: Attempt, code: str) -> Person:
    with _explaining(setup):
        client = await _discover(setup)
        token = await client.fetch_access_token(
            setup.redirect_uri, code=code, code_verifier=attempt.code_verifier
        )
        claims = await client.parse_id_token(token, attempt.nonce)
        if claims is None:
            raise Unavailable(f"The provider at {setup.issuer} sent no ID token.")
        more: dict[str, Any] = {}
        if setup.groups_claim not in claims and "userinfo_endpoint" in client.server_metadata:
            # Given the ID token's claims, Authlib checks that both are about the same subject.
            more = await client.userinfo(token={**token, "userinfo": claims})
        return _person({**more, **claims}, setup.groups_claim)


async def _discover(setup: Setup) -> StarletteOAuth2App:
    """Afresh each time: a provider that is down is then named before a browser is sent there."""
    client: StarletteOAuth2App = OAuth().register(
        "provider",
        client_id=setup.client_id,
        client_secret=setup.client_secret,
        server_metadata_url=_metadata_url(setup),
        client_kwargs={"code_challenge_method": "S256", "timeout": _TIMEOUT_SECONDS},
    )
    methods = (await client.load_server_metadata()).get("token_endpoint_auth_methods_supported")
    if setup.client_secret and methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def _metadata_url(setup: Setup) -> str:
    return f"{setup.issuer.removesuffix('/')}/.well-known/openid-configuration"


def _person(claims: dict[str, Any], groups_claim: str) -> Person:
    named = (claims.get(key) for key in ("name", "preferred_username", "email", "sub"))
    groups = claims.get(groups_claim) or []
    listed = groups if isinstance(groups, list) else [groups]
    name = str(next(filter(None, named)))[:_LONGEST_NAME]
    return Person(claims["iss"], str(claims["sub"]), name, [*map(str, listed)])


@contextlib.contextmanager
def _explaining(setup: Setup) -> Iterator[None]:
    """Authlib has no one error for an answer of the wrong shape, hence the built-in ones."""
    try:
        yield
    except (
        *(httpx2.HTTPError, httpx2.InvalidURL, AuthlibBaseError),
        *(ValueError, TypeError, LookupError, AttributeError, RuntimeError),
    ) as error:
        raise Unavailable(f"The provider at {setup.issuer} {_cause(setup, error)}") from error


def _cause(setup: Setup, error: Exception) -> str:
    match error:
        case httpx2.HTTPStatusError():
            return f"answered {error.response.status_code} for {error.request.url}."
        case httpx2.HTTPError():
            return f"cannot be reached: {str(error) or type(error).__name__}."
        case MismatchingIssuerError():
            return (
                f"has another name. Set CREWDOCK_OIDC_ISSUER to `issuer` in {_metadata_url(setup)}."
            )
        case AuthlibBaseError() if error.error in _CLIENT_ERRORS:
            return "does not accept CREWDOCK_OIDC_CLIENT_ID with CREWDOCK_OIDC_CLIENT_SECRET."
        case AuthlibBaseError():
            return f"did not vouch for this sign-on: {error}"
    return f"does not answer as OpenID Connect requires: {error}"
