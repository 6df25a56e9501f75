import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewdock_api.notices.rules.occasions import GRACE, Watch, advance
from crewdock_api.notices.rules.urls import hint_of, kind_of, without_parts_of
from crewdock_api.notices.rules.wording import inert

NOW = datetime(2030, 1, 1, tzinfo=UTC)
MENTIONS = [
    *("@everyone", "@here", "@channel", "@all", "@room", "@ann", "@**all**", "@_ann"),
    *("<!channel>", "<!subteam^S1>", "<@U1>", "<@&1>", "<#C1>", "#general", "~town-square"),
    *("<at>Ann</at>", "<users/all>", "[Ann](tg://user?id=1)", "&#64;here", "&lt;!here&gt;"),
    *("[CQ:at,qq=all]", "(met)all(met)", "<img src=x>"),
]


@pytest.mark.parametrize("mention", MENTIONS)
def test_a_mention_is_broken_and_reads_the_same(mention):
    told = inert(f"Ask {mention} now", 100)

    assert mention not in told
    assert told.replace("\u200b", "") == f"Ask {mention} now"


@given(st.lists(st.sampled_from([*"@<a! \n\r\b\0\u202e", "\x1b[0m"])).map("".join))
def test_no_character_that_is_dropped_joins_a_mention_together(text):
    assert not re.search(r"[@<][^\s\u200b]|[\r\b\0\x1b\u202e]", inert(text, 20))


def test_ordinary_text_is_left_alone_and_long_text_is_cut():
    assert inert("make && (a < b) [ok]\nDone.", 100) == "make && (a < b) [ok]\nDone."
    assert inert("x" * 101, 100) == "x" * 99 + "…"


def test_a_need_is_told_once_it_has_lasted_and_then_never_again():
    held, at_once = advance(Watch(), "needs_you a", NOW)
    told, later = advance(held, "needs_you a", NOW + GRACE)
    working, _ = advance(told, None, NOW + GRACE)

    assert (at_once, later) == (False, True)
    assert advance(working, "needs_you a", NOW + 9 * GRACE) == (told, False)


def test_each_need_has_its_own_grace_and_an_ending_has_none():
    held, _ = advance(Watch(), "needs_you a", NOW)

    assert advance(held, "needs_you b", NOW + GRACE)[1] is False
    assert advance(held, "stuck 1 0", NOW)[1] is True


@pytest.mark.parametrize(
    ("url", "kind", "hint"),
    [
        ("https://token.hooks.example.com/a?b=c", "webhook", "https://…example.com/…"),
        ("HTTP://user:pass.word@127.0.0.1:8000/a.b", "webhook", "http://…"),
        ("https://hooks.slack.com/services/a/b/c", "apprise", "https://…slack.com/…"),
        ("https://hooks.slack.com.example.com/", "webhook", "https://…example.com/…"),
        ("slack://token.a/b/c", "apprise", "slack://…"),
    ],
)
def test_a_url_has_a_kind_and_a_hint_that_holds_no_token(url, kind, hint):
    assert (kind_of(url), hint_of(url)) == (kind, hint)


def test_a_complaint_loses_every_piece_of_the_url_and_keeps_its_words():
    url = "mailto://ann:p%40ssWord9@mail.example.com?to=bob@example.com"
    said = "Cannot sign in to MAIL.example.com as ann with p@ssword9, to send to bob@example.com"

    assert without_parts_of(url, said) == "Cannot sign in to … as … with …, to send to …"


@pytest.mark.slow
def test_the_api_starts_without_importing_apprise():
    program = "import sys, crewdock_api.main; print('apprise' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
