"""One browser's way to the provider and back. It holds all of it, so any replica can finish."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote

from crewdock_contracts.errors import Refusal

_PAGE = re.compile(r"/(?!v1/)\w[!-~]{0,1000}")


@dataclass(frozen=True)
class Attempt:
    secret: str
    """Stays in a cookie. What the provider and the address bar see is derived from it."""
    page: str
    """Of the web app, to land on."""

    @classmethod
    def begin(cls, page: str) -> Self:
        return cls(secrets.token_urlsafe(32), _own(page))

    @classmethod
    def resume(cls, cookie: str, state: str) -> Self:
        secret, _, page = cookie.partition(".")
        attempt = cls(secret, _own(unquote(page)))
        if not (secret and secrets.compare_digest(attempt.state.encode(), state.encode())):
            raise Refusal(
                "bad_request",
                "This sign-on took too long, was finished already, or began in another browser "
                "or at another address than CREWDOCK_PUBLIC_URL. Start again.",
            )
        return attempt

    @property
    def cookie(self) -> str:
        return f"{self.secret}.{quote(self.page, safe='')}"

    @property
    def state(self) -> str:
        return self._derived("state")

    @property
    def nonce(self) -> str:
        return self._derived("nonce")

    @property
    def code_verifier(self) -> str:
        return self._derived("verifier")

    def _derived(self, purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {self.secret}".encode()).hexdigest()


def _own(page: str) -> str:
    return page if _PAGE.fullmatch(page) else "/"
