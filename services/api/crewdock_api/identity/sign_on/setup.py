"""The settings of sign-on, checked, and the role that they give to a person's groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from crewdock_api.settings import ApiSettings
from crewdock_contracts.errors import Refusal, Unavailable
from crewdock_contracts.policy import ROLES, Role

START_PATH = "/v1/sign-on/start"
_ISSUER = re.compile(
    r"(https://[\w.\[\]:-]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/\S*)?"
)
_EXAMPLE = '{"platform": "owner", "engineering": "developer"}'


@dataclass(frozen=True)
class Setup:
    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    roles: dict[str, Role]
    groups_claim: str
    redirect_uri: str

    def role_of(self, groups: Iterable[str]) -> Role | None:
        """The highest that a group has. `*` counts only for somebody in none of the others."""
        mapped = (self.roles[group] for group in groups if group in self.roles)
        return max(mapped, key=ROLES.index, default=self.roles.get("*"))


def is_wanted(settings: ApiSettings) -> bool:
    return bool(settings.oidc_issuer or settings.oidc_client_id or settings.oidc_roles)


def setup_of(settings: ApiSettings) -> Setup:
    if not is_wanted(settings):
        raise Refusal("not_found", "This installation has no single sign-on. Use a token.")
    if not settings.oidc_issuer or not _ISSUER.fullmatch(settings.oidc_issuer):
        raise _mistake("CREWDOCK_OIDC_ISSUER must be the provider's https address")
    if not settings.oidc_client_id:
        raise _mistake("CREWDOCK_OIDC_CLIENT_ID is not set")
    secret = settings.oidc_client_secret
    return Setup(
        issuer=settings.oidc_issuer,
        client_id=settings.oidc_client_id,
        client_secret=secret.get_secret_value() if secret else None,
        roles=_roles(settings.oidc_roles or ""),
        groups_claim=settings.oidc_groups_claim,
        redirect_uri=f"{settings.public_url}/v1/sign-on/callback",
    )


def problems(settings: ApiSettings) -> list[str]:
    """For the status page, so that an operator hears of a mistake before a colleague meets it."""
    try:
        setup_of(settings)
    except Refusal as refusal:
        return [refusal.detail] if is_wanted(settings) else []
    return []


def _roles(text: str) -> dict[str, Role]:
    try:
        return TypeAdapter(dict[str, Role]).validate_json(text)
    except ValidationError as error:
        if group := error.errors()[0]["loc"]:
            wanted = f"must give {group[0]!r} one of {', '.join(ROLES)}"
        else:
            wanted = f"must be JSON such as {_EXAMPLE}"
        raise _mistake(f"CREWDOCK_OIDC_ROLES {wanted}") from None


def _mistake(what: str) -> Refusal:
    return Unavailable(f"Single sign-on is set up wrongly: {what}.")
