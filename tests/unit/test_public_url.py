import pytest
from pydantic import ValidationError

from crewdock_api.settings import ApiSettings
from crewdock_cli.errors import message_of


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ({"port": 8123}, "http://127.0.0.1:8123"),
        ({"host": "0.0.0.0"}, "http://127.0.0.1:8700"),
        ({"host": "::"}, "http://[::1]:8700"),
        ({"public_url": "https://crewdock.example.com/"}, "https://crewdock.example.com"),
    ],
)
def test_the_public_address_is_the_one_given_or_else_where_the_api_listens(given, url):
    assert ApiSettings(**given).public_url == url


@pytest.mark.parametrize("url", ["crewdock.example.com", "https://example.com/crewdock"])
def test_a_public_address_that_cannot_work_is_refused_by_name(url):
    with pytest.raises(ValidationError) as refused:
        ApiSettings(public_url=url)

    assert message_of(refused.value).startswith("CREWDOCK_PUBLIC_URL: must be an address such as")
