import pytest
from pydantic import ValidationError
from sqlalchemy import make_url

from crewdock_cli.errors import message_of
from crewdock_runtime.postgres_urls import for_asyncpg
from crewdock_runtime.settings import DatabaseSettings

URL = "postgresql://me@db/crewdock"


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("sslmod=require", "sslmod is not supported"),
        ("keepalives_idle=5", "keepalives_idle is not supported"),
        ("sslmode=required", "sslmode=required is not supported. Use one of: disable,"),
        ("channel_binding=require", "channel_binding=require is not supported"),
        ("sslrootcert=/no/such.pem", "sslrootcert: there is no file /no/such.pem"),
        ("sslrootcert=system&sslmode=require", "sslrootcert=system goes with sslmode=verify-full"),
        ("connect_timeout=soon", "connect_timeout must be"),
    ],
)
def test_a_parameter_that_cannot_be_honoured_is_refused_by_name(query, named):
    with pytest.raises(ValidationError) as refused:
        DatabaseSettings(database_url=f"{URL}?{query}")

    assert message_of(refused.value).startswith("CREWDOCK_DATABASE_URL: ")
    assert named in message_of(refused.value)


@pytest.mark.parametrize(
    ("query", "kept", "arguments"),
    [
        ("ssl=require&host=/run/postgresql", {"ssl", "host"}, {"timeout": 10}),
        ("connect_timeout=0&gssencmode=disable", set(), {"timeout": None}),
        ("sslrootcert=system&connect_timeout=3", set(), {"timeout": 3, "ssl": True}),
    ],
)
def test_the_drivers_own_parameters_stay_and_libpqs_are_translated(query, kept, arguments):
    address, translated = for_asyncpg(make_url(f"{URL}?{query}"))

    assert (set(address.query), translated) == (kept, arguments)
