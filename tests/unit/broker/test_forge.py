"""The forge's rules that need no forge."""

import contextlib
import time

import httpx
import pytest

from crewdock_broker.forge import finding
from crewdock_broker.forge.addresses import api_url, graphql_url
from crewdock_broker.forge.cache import Cache, Kept
from crewdock_broker.forge.failures import RateLimited
from crewdock_broker.forge.limits import Limit
from crewdock_broker.forge.logs import end_of
from crewdock_broker.forge.words import key_in, marked, mentions
from crewdock_contracts.effects import Forge


@pytest.mark.parametrize(
    "text",
    [
        "@crewdock",
        "Please, @Crewdock.",
        "(@crewdock)",
        "- **@crewdock** fix it",
        "> quoted\n\n@crewdock do that",
        "```\ncode\n```\r\n@crewdock",
        "<code>x</code> @crewdock",
    ],
)
def test_a_mention_is_a_word_of_the_writers_own(text):
    assert mentions(text)


@pytest.mark.parametrize(
    "text",
    [
        "crewdock",
        "@crewdock-dev @crewdocks @crewdock/team @crewdock.bot @crewdock_2",
        "me@crewdock.example https://example.com/@crewdock",
        "> @crewdock",
        "> quoted\n@crewdock still quoted",
        "- > @crewdock",
        "`@crewdock` and ``a ` @crewdock``",
        "~~~\n@crewdock\n~~~",
        "```\n@crewdock",
        "Log:\n\n    @crewdock",
        "<!-- @crewdock -->",
        "Say <code>@crewdock</code>",
        "<blockquote>\n\n@crewdock\n\n</blockquote>",
    ],
)
def test_nothing_else_is_a_mention(text):
    assert not mentions(text)


def test_a_reply_that_quotes_crewdock_is_not_crewdocks():
    ours = marked("progress-1", "Working")

    assert (key_in(ours), key_in(f"> {ours}\n\nStop")) == ("progress-1", None)


def test_a_log_loses_colours_and_timestamps_and_keeps_whole_characters():
    stamped = "\ufeff2026-01-02T03:04:05.1234567Z \x1b[1;31mFAILED\x1b[0m\r\n\x1b]0;title\aend\0"

    assert end_of(stamped) == "FAILED\nend\ufffd"
    assert end_of("€" * 5000) == "€" * 2730


def test_the_cache_drops_what_has_gone_unused_the_longest():
    kept = Kept("etag", "", b"x" * 1000)
    cache = Cache(2 * kept.size_bytes)
    for url in ("a", "b", "b"):
        cache.put(url, kept)
    cache.get("a")

    cache.put("c", kept)

    assert [cache.get(url) for url in "abc"] == [kept, None, kept]


class Clock:
    now_s = 1000


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now_s)
    return clock


def test_a_secondary_limit_with_no_end_is_waited_for_longer_each_time(clock):
    limit, waits = Limit("https://forge.example"), []
    refusal = httpx.Response(403, text="You have exceeded a secondary rate limit")

    for answer in (refusal, refusal, httpx.Response(200), httpx.Response(429)):
        with contextlib.suppress(RateLimited):
            limit.heed(answer)
        waits.append(limit.seconds_left)
        clock.now_s += limit.seconds_left

    assert waits == [60, 120, 0, 240]
    clock.now_s += 3600
    limit.refused(refusal)
    assert limit.seconds_left == 60


def test_the_answer_that_uses_up_the_quota_is_the_last_until_the_forges_clock_resets_it(clock):
    limit = Limit("https://forge.example")
    limit.heed(httpx.Response(403, text="Resource not accessible"))
    limit.check()
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "90"}

    limit.heed(httpx.Response(200, headers={**spent, "date": "Thu, 01 Jan 1970 00:01:00 GMT"}))

    assert limit.seconds_left == 30
    with pytest.raises(RateLimited, match="until 1970-01-01 00:17:10 UTC"):
        limit.check()


@pytest.mark.parametrize(
    ("url", "rest", "graphql"),
    [
        ("https://github.com/", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("https://git.example", "https://git.example/api/v3", "https://git.example/api/graphql"),
    ],
)
def test_each_kind_of_github_has_its_apis_where_it_says(url, rest, graphql):
    forge = Forge(kind="github", url=url, repository="a/b")

    assert (api_url(forge), graphql_url(forge)) == (rest, graphql)


@pytest.mark.parametrize(
    ("home", "remote", "url"),
    [
        ("https://github.com", "https://me:[masked]@GitHub.com/a/b.js.git", "https://github.com"),
        ("https://github.com", "git@github.com:a/b.js.git", "https://github.com"),
        ("https://github.com", "ssh://git@ssh.github.com:443/a/b.js", "https://github.com"),
        ("https://acme.ghe.com", "acme@acme.ghe.com:a/b.js", "https://acme.ghe.com"),
        ("https://x.example/git", "https://x.example/git/a/b.js/", "https://x.example/git"),
        ("https://x.example/git", "ssh://git@x.example:2222/a/b.js", "https://x.example/git"),
        ("https://x.example", "https://x.example/git/a/b.js", "https://x.example/git"),
        ("https://x.example/git", "https://x.example/other/a/b.js", None),
        ("https://x.example", "https://x.example:8443/a/b.js", None),
        ("https://x.example", "https://x.example/../a/b.js", None),
        ("https://x.example", "https://x.example:port/a/b.js", None),
        ("https://github.com", "https://github.com/a/b.js/tree/main", None),
        ("https://github.com", "https://github.com.other.example/a/b.js", None),
        ("https://github.com", "https://other.example\\@github.com/a/b.js", None),
        ("https://github.com", "/srv/github.com/a/b.js", None),
        ("", "https://github.com/a/b.js", None),
    ],
)
def test_a_remote_is_found_only_on_the_brokers_own_forge(monkeypatch, home, remote, url):
    monkeypatch.setenv("CREWDOCK_FORGE_URL", home)
    monkeypatch.setenv("CREWDOCK_FORGE_TOKEN", "a-token-for-the-forge")
    asked = []

    def answer(request):
        asked.append(str(request.url))
        return httpx.Response(200, json={"version": "1.25.5"})

    monkeypatch.setattr(
        finding, "new_client", lambda: httpx.Client(transport=httpx.MockTransport(answer))
    )

    found = finding.find_forge(remote)

    is_gitea = url and "x.example" in url
    kind = "gitea" if is_gitea else "github"
    assert found == (url and Forge(kind=kind, url=url, repository="a/b.js"))
    assert asked == ([f"{url}/api/v1/version"] if is_gitea else [])
