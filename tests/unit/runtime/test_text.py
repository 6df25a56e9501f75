import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewdock_runtime.text import (
    MASK,
    CappedOutput,
    cap,
    clean,
    hold_secret,
    hold_secrets_of,
    mask,
    unfinished_secret,
    without_credentials,
)

SECRET = "sk-0123456789abcdef"


def test_a_held_secret_is_masked_wherever_it_stands():
    hold_secret(SECRET)

    assert mask(f"{SECRET} and x{SECRET}x") == f"{MASK} and x{MASK}x"


def test_a_secret_is_masked_inside_json_and_the_json_stays_valid():
    hold_secret('quote"and\\slash-é')

    encoded = json.dumps({"key": 'is quote"and\\slash-é.'}, ensure_ascii=False)

    assert json.loads(mask(encoded)) == {"key": f"is {MASK}."}


def test_a_secret_that_contains_another_is_masked_whole():
    longer = [f"{SECRET}-and-more-{number}" for number in range(10, 40)]
    for secret in (SECRET, *longer):
        hold_secret(secret)

    assert {mask(secret) for secret in longer} == {MASK}


def test_a_value_as_short_as_an_ordinary_word_is_left_alone():
    hold_secret("postgres")

    assert mask("postgres is up") == "postgres is up"


@pytest.mark.parametrize(
    ("name", "value", "held"),
    [
        ("OPENAI_API_KEY", SECRET, True),
        ("CREWDOCK_FORGE_TOKEN", SECRET, True),
        ("CREWDOCK_DATABASE_URL", f"postgresql://me:{SECRET.replace('-', '%2D')}@db/x", True),
        ("CREWDOCK_NATS_URL", f"nats://api:{SECRET}@a:4222,nats://api:{SECRET}@b:4222", True),
        ("CREWDOCK_MODEL", SECRET, False),
        ("HOME", SECRET, False),
    ],
)
def test_a_service_holds_the_secrets_in_its_settings(name, value, held):
    hold_secrets_of({name: value})

    assert mask(SECRET) == (MASK if held else SECRET)


def test_the_end_of_a_stream_is_held_back_while_it_could_begin_a_secret():
    hold_secret(SECRET)

    assert [unfinished_secret(text) for text in ("key sk-01", "key sk-x", SECRET)] == [5, 0, 0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at https://me:pw@host/x.git now", "at https://host/x.git now"),
        ("https://token@host", "https://host"),
        ("postgresql://me:p@ss@db/x", "postgresql://db/x"),
        ("nats://a:b@one,nats://c:d@two", "nats://one,nats://two"),
        ("https://host/@me and me@host", "https://host/@me and me@host"),
        ('{"a":"https://host","b":"me@host"}', '{"a":"https://host","b":"me@host"}'),
    ],
)
def test_a_url_loses_its_credentials_and_nothing_else(text, expected):
    assert without_credentials(text) == expected


def test_cleaning_replaces_only_what_cannot_be_stored():
    assert clean("a\0b\ud800c\r\n\t😀") == "a\ufffdb\ufffdc\r\n\t😀"


@given(st.lists(st.text("abc", max_size=30)), st.integers(1, 20))
def test_output_keeps_its_head_and_tail_however_it_is_cut_into_chunks(chunks, half):
    output, whole = CappedOutput(2 * half), "".join(chunks)

    for chunk in chunks:
        output.add(chunk.encode())

    dropped = max(0, len(whole) - 2 * half)
    shortened = f"{whole[:half]}\n[… {dropped} bytes dropped …]\n{whole[-half:]}"
    assert (output.text(), output.dropped_bytes) == (shortened if dropped else whole, dropped)


def test_output_is_cleaned_and_masked_across_chunks():
    hold_secret(SECRET)
    output = CappedOutput(100)

    for byte in b"\0\xff\xc3\xa9" + SECRET.encode():
        output.add(bytes([byte]))

    assert output.text() == f"\ufffd\ufffdé{MASK}"


def test_capping_never_cuts_a_secret_into_a_piece_that_shows():
    hold_secret(SECRET)

    capped = cap(f"{SECRET}{'.' * 100}{SECRET}", 2 * len(SECRET) - 2)

    assert "0123" not in capped
