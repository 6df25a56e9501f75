"""`oidc-provider-mock` on loopback: an OpenID provider that is not our own work."""

import contextlib
import json
import os
import re
import sys
from operator import attrgetter
from unittest import mock
from urllib.parse import quote

import flask
import httpx
import oidc_provider_mock
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request

ROLES = {"admins": "owner", "leads": "maintainer", "engineers": "developer"}


class Provider:
    """Its host is `localhost`, so to a browser it is another site than the api's 127.0.0.1."""

    def __init__(self, server):
        self.issuer = f"http://localhost:{server.server_port}"
        self.app = server.app
        self.token_requests = []
        self.rewrite = {}
        """By path: a function that changes the JSON of the answer."""
        self.app.after_request(self._note)

    def settings(self, roles=ROLES, **more):
        return {
            "CREWDOCK_OIDC_ISSUER": self.issuer,
            "CREWDOCK_OIDC_CLIENT_ID": "crewdock",
            "CREWDOCK_OIDC_CLIENT_SECRET": "the-clients-own-secret",
            "CREWDOCK_OIDC_ROLES": json.dumps(roles),
            **more,
        }

    async def knows(self, subject, **claims):
        await self.call("PUT", f"{self.issuer}/users/{quote(subject)}", json=claims)

    async def call(self, method, url, **request):
        async with httpx.AsyncClient(trust_env=False, verify=False) as http:
            answer = await http.request(method, url, **request)
        assert not answer.is_error, answer.text
        return answer

    def _note(self, response):
        if flask.request.path == "/oauth2/token":
            self.token_requests.append(flask.request.form.to_dict())
        if change := self.rewrite.get(flask.request.path):
            response.data = json.dumps(change(response.json))
        if response.mimetype == "text/html":  # Its pages link to a style sheet on the internet.
            response.data = re.sub(rb"<link\b[^>]*>", b"", response.data)
        return response


@contextlib.contextmanager
def _older_names():
    """The provider's last release for Python 3.11 uses names that Authlib's server has dropped."""
    if sys.version_info >= (3, 12):
        yield
        return
    fields = {name: property(attrgetter(f"payload.{name}")) for name in ("redirect_uri", "data")}
    hooks = {
        "get_client_claims": lambda self, _: {"iss": self.get_jwt_config(None)["iss"]},
        "resolve_client_private_key": lambda self, _: self.get_jwt_config(None)["key"],
    }
    with (
        mock.patch.multiple(FlaskOAuth2Request, create=True, **fields),
        mock.patch.multiple("oidc_provider_mock._app.OpenIDCode", **hooks),
    ):
        yield


@contextlib.contextmanager
def running_provider(**options):
    with (
        _older_names(),
        mock.patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"),
        oidc_provider_mock.run_server_in_thread(require_nonce=True, **options) as server,
    ):
        yield Provider(server)
