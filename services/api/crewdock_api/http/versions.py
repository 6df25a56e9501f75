"""Keeps one person's save from undoing another's that they have not seen."""

from typing import Annotated

from fastapi import Query

from crewdock_contracts.errors import Refusal

Seen = Annotated[
    int | None,
    Query(ge=0, description="The version that was edited, or 0 for none. A newer one gives 409."),
]


def require_seen(seen: int | None, current: int) -> None:
    if seen not in (None, current):
        detail = f"Version {current} is in force, and this was edited from version {seen}."
        raise Refusal("conflict", f"{detail} Nothing was saved.")
