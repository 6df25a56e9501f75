"""The words of a notice. What a model or a user wrote stays text, and calls nobody."""

import re
from datetime import datetime

from crewdock_contracts.notices import Notice, NoticeData
from crewdock_contracts.resources import Session
from crewdock_contracts.screen import as_shown

_TITLE_CHARACTERS = 80
_DETAIL_CHARACTERS = 500
_IS = {"needs_you": "needs you", "delivered": "is delivered", "stuck": "is stuck"}

_ZERO_WIDTH_SPACE = "\u200b"
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_OPENS_MARKUP = re.compile(
    r"""
      [@\uff20<](?=\S)              # @here, <!channel>, <@U1>, <at>, <users/all>, and any tag
    | [#~](?=[\w*])                 # a channel
    | &(?=\#?\w+;)                  # an entity, which could spell any of these
    | \](?=[(:])                    # a Markdown link, which in Telegram can be a mention
    | \[(?=CQ:)                     # OneBot
    | \((?=(?:met|rol|chn)\))       # KOOK
    """,
    re.VERBOSE,
)


def inert(text: str, most_characters: int) -> str:
    """Reads the same to a person. No escape works in every chat, but a broken mark does."""
    plain = _CONTROLS.sub("", as_shown(text)).strip()
    if len(plain) > most_characters:
        plain = plain[: most_characters - 1] + "…"
    return _OPENS_MARKUP.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", plain)


def _one_line(text: str) -> str:
    return inert(" ".join(text.split()), _TITLE_CHARACTERS)


def about_session(public_url: str, project: str, session: Session, at: datetime) -> Notice:
    progress = session.progress
    data = NoticeData(
        project_id=session.project_id,
        project=_one_line(project),
        detail=inert(progress.detail, _DETAIL_CHARACTERS),
        link=f"{public_url}/sessions/{session.id}",
        session_id=session.id,
        title=_one_line(session.title or session.brief or "") or None,
        state=progress.state,
        need=progress.need,
        commit=session.commit,
    )
    return Notice(type=f"session.{progress.state}", timestamp=at, data=data)


def as_a_test(public_url: str, project_id: str, project: str, at: datetime) -> Notice:
    data = NoticeData(
        project_id=project_id,
        project=_one_line(project),
        detail="This address is told when a session needs you, is delivered or is stuck.",
        link=f"{public_url}/projects/{project_id}",
    )
    return Notice(type="test", timestamp=at, data=data)


def headline(about: NoticeData) -> str:
    if about.state is None:
        return f"{about.project}: a test notice from Crewdock"
    session = f"“{about.title}”" if about.title else "a session"
    return f"{about.project}: {session} {_IS[about.state]}"
