"""What a project lets people on its forge do, and how that forge was last heard."""

import re
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from crewdock_contracts.base import Actor, Input, Message
from crewdock_contracts.runs import SessionRoute

ISSUE_ADDRESS = re.compile(r"(https?://[^\s/]+/\S+?)/issues/(\d{1,9})/?(?:[?#]\S*)?(?:\s+|$)")
"""Its repository's address, and its number."""
ON_THE_FORGE = "forge:"
"""Begins the id of somebody who acts through the forge, and has no account here."""


def forge_person(login: str) -> Actor:
    return Actor(kind="user", id=f"{ON_THE_FORGE}{login}")


class ForgeTriggers(Input):
    """People with write access on the forge may start sessions, and send work back."""

    budget_usd: float = Field(gt=0, description="For each session that an issue opens.")
    role: Literal["developer", "maintainer"] = "developer"
    route: SessionRoute = "direct"

    @model_validator(mode="after")
    def _can_take_its_route(self) -> Self:
        if self.route == "team" and self.role != "maintainer":
            raise ValueError("the team route needs the role maintainer")
        return self


class FindForge(Input):
    remote: str = Field(min_length=1, max_length=2000, description="A git remote's address.")


class ForgeWatch(Message):
    polled_at: datetime | None
    """When the forge last answered a poll."""
    error: str | None
    """Why the latest poll failed."""
    webhook_at: datetime | None
    """When a signed webhook last came."""


class IssueLink(Message):
    number: int
    url: str
