"""A GitHub App, which acts on each repository with a token that lasts an hour."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import jwt
from pydantic import AwareDatetime, BaseModel

from crewdock_broker.forge.failures import ForgeBusy, Missing, RateLimited, Rejected
from crewdock_broker.forge.http import Http
from crewdock_broker.forge.paging import Item
from crewdock_broker.forge.transport import new_client
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.effects import Forge
from crewdock_runtime.text import hold_secret, release_secret

# Longer than one git command may take.
_RENEWAL_MARGIN_S = 15 * 60


class NotInstalled(Rejected):
    """The App has no access to the repository."""


class _Grant(BaseModel):
    token: str
    expires_at: AwareDatetime


class _Profile(BaseModel):
    slug: str


@dataclass(frozen=True)
class App:
    id: str
    key: str = field(repr=False)
    """The PEM, or a path to it."""
    name = "CREWDOCK_FORGE_APP_ID and CREWDOCK_FORGE_APP_KEY"

    def token(self) -> str:
        """Dated a minute back, in case GitHub's clock is behind. Ten minutes is the most."""
        now = int(time.time())
        try:
            claims = {"iss": self.id, "iat": now - 60, "exp": now + 480}
            return jwt.encode(claims, self._pem(), "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise EffectFailed(
                "CREWDOCK_FORGE_APP_KEY is not an RSA private key in PEM form, with no passphrase."
            ) from None

    def renew(self) -> bool:
        return False

    def _pem(self) -> str:
        try:
            # An environment file has no room for a line break.
            pem = self.key.replace("\\n", "\n")
            pem = pem if "-----BEGIN" in pem else Path(self.key).expanduser().read_text()
        except OSError as error:
            raise EffectFailed(
                "CREWDOCK_FORGE_APP_KEY is neither a key in PEM form nor a file that the broker "
                f"can read: {error.strerror}."
            ) from None
        hold_secret(pem.strip())
        return pem


class Installation:
    """The App on one repository. Its tokens open no other."""

    name = "the GitHub App"

    def __init__(self, app: App, forge: Forge) -> None:
        self._app, self._forge, self._lock = app, forge, threading.Lock()
        self._token, self._previous, self._expires_s = "", "", 0.0

    def token(self) -> str:
        with self._lock:
            try:
                if time.time() >= self._expires_s - _RENEWAL_MARGIN_S:
                    self._obtain()
            except (RateLimited, ForgeBusy):
                if time.time() >= self._expires_s:
                    raise
            return self._token

    def renew(self) -> bool:
        self._expires_s = 0
        return True

    def login(self) -> str:
        with new_client() as client:
            return f"{Http(client, self._forge, self._app).get(_Profile, '/app').slug}[bot]"

    def _obtain(self) -> None:
        with new_client() as client:
            http = Http(client, self._forge, self._app)
            path = f"/app/installations/{self._id(http)}/access_tokens"
            only = {"repositories": [self._forge.repository.partition("/")[2]]}
            grant = http.write(_Grant, "POST", path, only)
        hold_secret(grant.token)
        # The last one may still be in use. The one before has run out, and masking takes time.
        release_secret(self._previous)
        self._token, self._previous = grant.token, self._token
        lasts_s = (grant.expires_at - (http.began or grant.expires_at)).total_seconds()
        self._expires_s = time.time() + lasts_s

    def _id(self, http: Http) -> int:
        try:
            return http.get(Item, "installation").id
        except Missing:
            raise NotInstalled(
                f"The GitHub App {self._app.id} is not installed on {self._forge.repository} at "
                f"{self._forge.url}. Install it there, or check the repository's name."
            ) from None


_installations: dict[tuple[App, str, str], Installation] = {}


def installation_of(app: App, forge: Forge) -> Installation:
    key = app, forge.url.rstrip("/"), forge.repository.lower()
    return _installations.setdefault(key, Installation(app, forge))
