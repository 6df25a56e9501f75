"""Reads a list to its end, though it changes meanwhile. Its order must be one that stays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import httpx
from pydantic import BaseModel, RootModel

from crewdock_broker.forge.failures import ForgeBusy, Rejected
from crewdock_broker.forge.http import Http, Query

_MOST_PAGES = 200
_READINGS = 4


class Item(BaseModel):
    id: int


T = TypeVar("T", bound=Item)


class _Page(RootModel[list[T] | None], Generic[T]):
    """Gitea writes some empty lists as null."""


@dataclass(frozen=True)
class Pager:
    http: Http
    size_name: str
    size: int

    def all(
        self,
        model: type[T],
        path: str,
        query: Query | None = None,
        *,
        inside: str | None = None,
        until_empty: bool = False,
    ) -> list[T]:
        """`inside` names the answer's field that holds the list.

        `until_empty` is for a list that gives no sign of its end, and whose pages may be short.
        """
        first = self.http.url(path, {**(query or {}), self.size_name: self.size, "page": 1})
        return _settled(lambda: self._pages(model, first, inside, until_empty), path)

    def _pages(
        self, model: type[T], first: httpx.URL, inside: str | None, until_empty: bool
    ) -> list[dict[int, T]]:
        pages, seen, url = list[dict[int, T]](), set[int](), first
        while len(pages) < _MOST_PAGES:
            answer = self.http.fetch(url)
            page = {item.id: item for item in self._items(model, answer, inside)}
            linked = self._linked(answer, first)
            if page.keys() <= seen and not linked:
                return pages
            pages.append(page)
            seen |= page.keys()
            if not (linked or until_empty or self._may_go_on(answer, len(page), len(seen))):
                return pages
            url = linked or first.copy_set_param("page", len(pages) + 1)
        raise Rejected(
            f"{first.path} has more than {_MOST_PAGES} pages, which is too many to read."
        )

    def _items(self, model: type[T], answer: httpx.Response, inside: str | None) -> list[T]:
        if inside:
            listed = self.http.parse(RootModel[dict[str, Any]], answer).root.get(inside)
            answer = httpx.Response(200, json=listed or [], request=answer.request)
        return self.http.parse(_Page[model], answer).root or []  # type: ignore[valid-type]

    def _linked(self, answer: httpx.Response, first: httpx.URL) -> httpx.URL | None:
        """A forge behind a proxy names itself by another origin. Only the query is taken then."""
        if not (link := answer.links.get("next", {}).get("url")):
            return None
        url = first.join(link)
        return url if self.http.is_ours(url) else first.copy_with(query=url.query)

    def _may_go_on(self, answer: httpx.Response, on_page: int, so_far: int) -> bool:
        """Gitea gives some lists only a count. And a full page keeps its ETag as the list grows."""
        total = answer.headers.get("x-total-count", "")
        return int(total) > so_far if total.isdecimal() else on_page >= self.size


def _settled(read: Callable[[], list[dict[int, T]]], path: str) -> list[T]:
    """When an item leaves, a later one slips back onto a page that has been read already."""
    before: set[int] | None = None
    for _ in range(_READINGS):
        pages = read()
        items = {id: item for page in pages for id, item in page.items()}
        if before <= items.keys() if before is not None else len(pages) <= 1:
            return list(items.values())
        before = set(items)
    raise ForgeBusy(f"The list of {path} changed each time that it was read.")
