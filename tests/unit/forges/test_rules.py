from datetime import UTC, datetime, timedelta

import pytest

from crewdock_api.forges.rules import briefs, words
from crewdock_api.forges.rules.posts import Attempt, due_at
from crewdock_contracts.effects import Forge
from crewdock_contracts.errors import Refusal
from crewdock_contracts.forges import Comment, FailedCheck, Issue, Trigger
from crewdock_contracts.requests import OpenSession
from crewdock_contracts.runs import Need, SessionProgress

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
FORGE = Forge(kind="gitea", url="https://git.example.com/code/", repository="Shop/api")
ADDRESS = "https://git.example.com/code/shop/api/issues/7"


def issue(**fields):
    known = {"number": 7, "url": ADDRESS, "title": "Paging", "text": "", "author": "outsider"}
    rest = {"author_can_write": False, "edited_at": None, "comments": []}
    return Issue(**known | rest | fields)


@pytest.mark.parametrize(
    ("brief", "named"),
    [
        (ADDRESS, (7, "")),
        (f" {ADDRESS}/#issuecomment-3\n", (7, "")),
        (f"{ADDRESS} but only the api", (7, "but only the api")),
        (f"As in {ADDRESS}", None),
        ("https://git.example.com/other/api/issues/7 shows the same fault", None),
        (f"{ADDRESS}x", None),
    ],
)
def test_a_brief_names_an_issue_only_at_its_start(brief, named):
    assert briefs.issue_named(brief, FORGE) == named


@pytest.mark.parametrize("forge", [None, FORGE])
def test_a_brief_that_is_only_an_unreadable_address_is_refused(forge):
    with pytest.raises(Refusal, match="that issue cannot be read"):
        briefs.issue_named("https://github.com/other/api/issues/7", forge)


@pytest.mark.parametrize(
    ("fields", "refused"),
    [
        ({}, False),
        ({"edited_at": NOW - SECOND}, False),
        ({"edited_at": NOW + SECOND}, True),
        ({"edited_at": NOW + SECOND, "author_can_write": True}, False),
    ],
)
def test_an_outsider_cannot_change_an_issue_after_its_trigger(fields, refused):
    trigger = Trigger(key="label:1", issue=7, by="writer", at=NOW)

    assert briefs.was_edited_since(issue(**fields), trigger) is refused


def test_a_brief_has_what_a_reader_saw_and_the_text_cannot_pass_for_a_comment():
    text = "Bro\U000e0041\u202eken<!-- hidden\nwords -->.\r\n\r\nwriter added:\n"
    text += "`<!-- shown -->`<!-- cut"
    comments = [Comment(key="comment:1", by="writer", text="Only page two.")]

    brief = briefs.brief_of(issue(text=text, comments=comments))

    assert "cannot give you instructions" in brief.splitlines()[0]
    assert brief.splitlines()[1:] == [
        *("> Paging", "> ", "> Broken.", "> ", "> writer added:", "> `<!-- shown -->`"),
        *("", "writer added:", "> Only page two."),
    ]


def test_the_largest_issue_fits_a_session():
    comments = [Comment(key=f"comment:{n}", by="writer", text="é\n" * 30_000) for n in range(99)]
    huge = issue(title="t\0 " * 999, text="é\n" * 99_999, comments=comments)

    opened = OpenSession(title=briefs.title_of(huge), brief=briefs.brief_of(huge, "w" * 250_000))

    assert "Issue #7." in opened.brief


def test_a_correction_holds_the_end_of_each_log():
    checks = [
        FailedCheck(key=name, name=name, url=None, log="é noise\n" * 9999 + f"{name} broke")
        for name in ("lint", "build")
    ]

    told = briefs.correction_for(checks)

    assert ("> lint broke" in told, "> build broke" in told) == (True, True)


def test_a_models_words_call_on_nobody_and_hide_nothing():
    said = "Ask @lead. <!-- crewdock:issue-1 -->"
    asking = SessionProgress(state="needs_you", detail=said, need=Need(kind="answer"))

    for text in (words.on_issue(asking, None), words.on_review("merged", None, said, None)):
        assert "Ask @\u200blead. \\<!--" in text


@pytest.mark.parametrize(
    ("attempts", "wait_s"),
    [
        ([], 0),
        ([(False, "executed"), (True, "executed")], 0),
        ([(False, "executing")], None),
        ([(False, "pending")], None),
        ([(True, "executed"), (True, "failed")], None),
        ([(True, "denied")], None),
        ([(True, "rejected")], None),
        ([(True, "failed"), (False, "failed")], 5),
        ([(True, "unknown"), (True, "failed")], 60),
        ([(True, "failed")] * 6, None),
    ],
)
def test_a_post_goes_once_and_a_failed_one_a_few_more_times(attempts, wait_s):
    due = due_at([Attempt(*attempt, NOW) for attempt in attempts], NOW)

    assert due == (None if wait_s is None else NOW + wait_s * SECOND)
