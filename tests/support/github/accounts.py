"""Whom a request's credentials stand for: a user's token, an App, or its installation."""

import base64
import secrets
import time
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github.operations import Refused

TOKEN = "token-for-the-mock-of-github"
APP_ID, APP_SLUG, INSTALLATION_ID = "4711", "dock-app", 42


def new_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


app_key = cache(new_key)


class Accounts:
    def __init__(self, repositories):
        self._repositories, self.granted, self.tokens_last_s = repositories, {}, 3600

    def login(self, authorization, repository=None):
        token = _token_in(authorization)
        if token == TOKEN:
            return "bot"
        names, expires_s = self.granted.get(token, ((), 0))
        if time.time() >= expires_s:
            raise Refused(401, "Bad credentials", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if repository and repository.partition("/")[2] not in names:
            raise Refused(404, "Not Found")
        return f"{APP_SLUG}[bot]"

    def check_app(self, authorization):
        public = serialization.load_pem_private_key(
            app_key().encode(), None, unsafe_skip_rsa_key_validation=True
        ).public_key()
        required = {"require": ["iat", "exp"]}
        try:
            claims = jwt.decode(
                _token_in(authorization), public, ["RS256"], required, issuer=APP_ID
            )
        except jwt.PyJWTError:
            raise Refused(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")

    def apps_get_authenticated(self):
        return 200, {"slug": APP_SLUG}

    def apps_get_repo_installation(self, owner, name):
        found = self._repositories.get(f"{owner}/{name}")
        if not (found and found.has_the_app):
            raise Refused(404, "Not Found")
        return 200, {"id": INSTALLATION_ID, "account": {"login": owner}}

    def apps_create_installation_access_token(self, id, repositories):
        if int(id) != INSTALLATION_ID:
            raise Refused(404, "Not Found")
        token, expires_s = f"ghs_{secrets.token_hex(18)}", time.time() + self.tokens_last_s
        self.granted[token] = repositories, expires_s
        expires_at = f"{datetime.fromtimestamp(expires_s, UTC):%FT%TZ}"
        return 201, {"token": token, "expires_at": expires_at}


def _token_in(authorization):
    scheme, _, token = (authorization or "").partition(" ")
    if scheme == "Basic":
        return base64.b64decode(token).decode().removeprefix("x-access-token:")
    return token
