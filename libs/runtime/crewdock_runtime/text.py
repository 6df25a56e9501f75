"""Masks secrets, caps output and cleans text, before any of it is stored or sent."""

import json
import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

MASK = "[masked]"

# Masking a short value, such as the password "postgres", would rewrite ordinary words.
_SHORTEST_SECRET = 12
_SECRET_VARIABLE = re.compile(
    r"(_API_KEY|^(CREWDOCK|AWS|AZURE)_\w*(TOKEN|PASSWORD|SECRET)|_ACCESS_KEY|_TOKEN_BEDROCK)$"
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s\"]+@")
_URL_PASSWORD = re.compile(r"://[^/\s@:]*:([^/\s]+)@")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_held: set[str] = set()


def hold_secret(secret: str) -> None:
    """From now on this process masks `secret` in its logs and in all that it sends or stores."""
    if len(secret) >= _SHORTEST_SECRET:
        _held.update((secret, json.dumps(secret, ensure_ascii=False)[1:-1]))


def release_secret(secret: str) -> None:
    """For one that has expired."""
    _held.difference_update((secret, json.dumps(secret, ensure_ascii=False)[1:-1]))


def hold_secrets_of(environment: Mapping[str, str] = os.environ) -> None:
    for name, value in environment.items():
        if _SECRET_VARIABLE.search(name):
            hold_secret(value)
        elif name.startswith("CREWDOCK_") and (password := _URL_PASSWORD.search(value)):
            hold_secret(unquote(password[1]))


def mask(text: str) -> str:
    # The longest first, or one that contains another would keep its other characters.
    for secret in sorted(_held, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def unfinished_secret(text: str) -> int:
    """How many characters at the end of a stream so far could be the start of a secret."""
    starts = (secret[:length] for secret in tuple(_held) for length in range(1, len(secret)))
    return max((len(start) for start in starts if text.endswith(start)), default=0)


def without_credentials(text: str) -> str:
    """Also drops the user and password of every URL. For logs and errors, never for file text."""
    return _URL_CREDENTIALS.sub("", mask(text))


def clean(text: str) -> str:
    """Replaces what Postgres or UTF-8 cannot hold: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


class CappedOutput:
    """Keeps the head and the tail of a stream of any length, in flat memory."""

    def __init__(self, limit_bytes: int) -> None:
        self._half = limit_bytes // 2
        self._head = bytearray()
        self._tail = bytearray()
        self.dropped_bytes = 0

    def add(self, chunk: bytes) -> None:
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        if (excess := len(self._tail) - self._half) > 0:
            del self._tail[:excess]
            self.dropped_bytes += excess

    def text(self) -> str:
        gap = f"\n[… {self.dropped_bytes} bytes dropped …]\n" if self.dropped_bytes else ""
        kept = self._head + gap.encode() + self._tail
        return mask(clean(kept.decode(errors="replace")))


def cap(text: str, limit_bytes: int) -> str:
    output = CappedOutput(limit_bytes)
    output.add(mask(text).encode(errors="replace"))
    return output.text()
