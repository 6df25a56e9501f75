"""An HTTP client that trusts what git does, and goes through the same proxy."""

import os
import ssl

import httpx

from crewdock_broker.shell import EffectFailed


def ca_bundle() -> tuple[str, str] | None:
    """The variable that names the installation's own bundle, and its value."""
    names = ("GIT_SSL_CAINFO", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
    return next(((name, os.environ[name]) for name in names if os.environ.get(name)), None)


def new_client() -> httpx.Client:
    """It holds no credentials, and follows no redirect."""
    name, bundle = ca_bundle() or (None, None)
    try:
        trusted = (
            ssl.create_default_context(cafile=bundle) if bundle else httpx.create_ssl_context()
        )
    except OSError as error:
        raise EffectFailed(f"{name} does not name a file of certificates: {error}") from None
    trusted.load_default_certs()
    try:
        return httpx.Client(timeout=30, verify=trusted)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise EffectFailed(
            "The forge cannot be reached through the broker's HTTPS_PROXY, HTTP_PROXY or "
            "ALL_PROXY: each must be an HTTP proxy, and not a SOCKS one."
        ) from None
