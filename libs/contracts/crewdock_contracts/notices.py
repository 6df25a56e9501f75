"""Where a project's notices go, and what they say."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from crewdock_contracts.base import Input, Message
from crewdock_contracts.limits import Title
from crewdock_contracts.runs import Need
from crewdock_contracts.wording import reads_as

MOST_ADDRESSES = 20

AddressKind = Literal["webhook", "apprise"]
ToldState = Literal["needs_you", "delivered", "stuck"]

Url = Annotated[
    str,
    Field(pattern=r"^[A-Za-z][A-Za-z0-9]{0,31}://[^\x00-\x20\x7f]*$", max_length=4096),
    reads_as("one URL with no spaces, such as slack://… or https://example.com/hook"),
]
Secret = Annotated[
    str,
    Field(pattern=r"^whsec_[A-Za-z0-9+/]{32,86}={0,2}$"),
    reads_as("whsec_ and then 24 to 64 bytes in base64"),
]


class NewAddress(Input):
    url: Url = Field(repr=False)
    """An Apprise URL, or the http(s) address of a webhook."""
    name: Title | None = None
    """To tell it from the others, since the URL is never shown again."""
    secret: Secret | None = Field(None, repr=False)
    """Signs a webhook. Without one, the api makes one."""


AddressOrUrl = Annotated[
    NewAddress,
    BeforeValidator(
        lambda given: {"url": given} if isinstance(given, str) else given,
        json_schema_input_type=str | NewAddress,
    ),
]


class NoticeAddress(Message):
    id: str
    name: str | None
    kind: AddressKind
    hint: str
    """As much of the URL as is no secret."""
    created_at: datetime
    sent_at: datetime | None
    """When it last took a notice."""
    failed_at: datetime | None
    failure: str | None
    """The cause of its last failure, even if it has taken a notice since."""


class SetSigningSecret(Input):
    secret: Secret | None = Field(None, repr=False)
    """Without one, the api makes one."""


class SigningSecret(Message):
    secret: str = Field(repr=False)


class Tried(Message):
    """What came of a test notice."""

    sent: bool
    failure: str | None


class NoticeData(Message):
    project_id: str
    project: str
    detail: str
    link: str
    session_id: str | None = None
    title: str | None = None
    state: ToldState | None = None
    need: Need | None = None
    commit: str | None = None


class Notice(Message):
    """The body of a webhook."""

    type: Literal["session.needs_you", "session.delivered", "session.stuck", "test"]
    timestamp: datetime
    data: NoticeData
