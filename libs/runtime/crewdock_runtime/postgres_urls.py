"""What the parameters of a Postgres URL, written as for libpq, mean to our driver."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import URL

from crewdock_runtime.text import hold_secret

_CONNECT_SECONDS = 10
_FILES = {"sslcert", "sslkey", "sslrootcert", "sslcrl"}
_IN_A_DSN = _FILES | {
    *("sslmode", "sslpassword", "sslnegotiation"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version"),
    *("dbname", "application_name", "options"),
}
"""asyncpg takes these only as part of a URL of its own."""
_AS_ARGUMENTS = {
    *("host", "port", "user", "password", "passfile", "service", "target_session_attrs"),
    *("krbsrvname", "gsslib"),
    # The driver's own names.
    *("ssl", "direct_tls", "database", "dsn", "servicefile", "timeout", "command_timeout"),
    "prepared_statement_cache_size",
}
_AS_IT_IS_ANYWAY = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "client_encoding": ("UTF8", "utf8", "UTF-8", "utf-8"),
}
_CHOICES = _AS_IT_IS_ANYWAY | {
    "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
}
_KNOWN = {"connect_timeout", *_IN_A_DSN, *_AS_ARGUMENTS, *_AS_IT_IS_ANYWAY}


def for_asyncpg(address: URL) -> tuple[URL, dict[str, Any]]:
    """The URL for SQLAlchemy, and the arguments to connect with. A `ValueError` names a fault."""
    given = {k: v if isinstance(v, str) else v[-1] for k, v in address.query.items()}
    for name in ("password", "sslpassword"):
        hold_secret(given.get(name, ""))
    arguments: dict[str, Any] = {"timeout": _seconds(given.get("connect_timeout"))}
    if given.get("sslrootcert") == "system":
        del given["sslrootcert"]
        if given.pop("sslmode", "verify-full") != "verify-full" or _FILES & given.keys():
            raise ValueError("sslrootcert=system goes with sslmode=verify-full and no other file.")
        arguments["ssl"] = True
    _check(given)
    if in_a_dsn := {name: value for name, value in given.items() if name in _IN_A_DSN}:
        arguments["dsn"] = f"postgresql://?{urlencode(in_a_dsn)}"
    return address.difference_update_query(address.query.keys() - _AS_ARGUMENTS), arguments


def _check(given: Mapping[str, str]) -> None:
    for name, value in given.items():
        if name not in _KNOWN:
            raise ValueError(f"The parameter {name} is not supported. Leave it out.")
        if value not in _CHOICES.get(name, (value,)):
            choices = ", ".join(_CHOICES[name])
            raise ValueError(f"{name}={value} is not supported. Use one of: {choices}.")
        if name in _FILES and not Path(value).is_file():
            raise ValueError(f"{name}: there is no file {value}.")


def _seconds(text: str | None) -> int | None:
    """0 is no limit, as in libpq."""
    if text is None:
        return _CONNECT_SECONDS
    if not text.isdecimal():
        raise ValueError("connect_timeout must be a whole number of seconds.")
    return int(text) or None
