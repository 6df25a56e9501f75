"""Every list is read a page at a time, and a diff can be read a file at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import sqlalchemy as sa
from fastapi import Depends, Query

from crewdock_api.record.transaction import Reader
from crewdock_contracts.limits import PAGE_ITEMS, FilePath
from crewdock_contracts.queries import DiffPart
from crewdock_contracts.resources import Page

Row = TypeVar("Row")
Item = TypeVar("Item")

Limit = Annotated[int, Query(ge=1, le=PAGE_ITEMS)]


@dataclass(frozen=True)
class Window:
    limit: int
    offset: int

    async def rows(self, reader: Reader, query: sa.Select[Row]) -> tuple[list[Row], bool]:
        found = await reader.all(query.limit(self.limit + 1).offset(self.offset))
        return list(found[: self.limit]), len(found) > self.limit

    async def page(
        self, reader: Reader, query: sa.Select[Row], show: Callable[[Row], Item]
    ) -> Page[Item]:
        rows, more = await self.rows(reader, query)
        return Page(items=[show(row) for row in rows], more=more)


async def _window(
    limit: Limit = 500, offset: Annotated[int, Query(ge=0, le=2**31 - 1)] = 0
) -> Window:
    return Window(limit, offset)


Paged = Annotated[Window, Depends(_window)]


async def _part(
    path: Annotated[FilePath | None, Query(description="Only this file, up to 4 MiB.")] = None,
    context_lines: Annotated[int, Query(ge=0, le=1_000_000)] = 3,
) -> DiffPart:
    return DiffPart(path=path, context_lines=context_lines)


Part = Annotated[DiffPart, Depends(_part)]
