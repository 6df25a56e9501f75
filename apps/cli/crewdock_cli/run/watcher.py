"""Shows a session as it goes, until the api has nothing more to do for it."""

import time
from collections.abc import Callable

from crewdock_cli.client import Api
from crewdock_cli.connection import problems_in
from crewdock_cli.errors import CannotContinue
from crewdock_cli.terminal import spinner, warn
from crewdock_cli.watch.feed import Feed, News
from crewdock_cli.watch.view import View
from crewdock_contracts.events import Event
from crewdock_contracts.resources import SessionDetail, Status

OUTAGE_S = 60
_SETTLE_S = 0.1
_LOOK_EVERY_S = 1
_QUIET_S = 2

Spin = Callable[[str], None]


class Watcher:
    def __init__(self, api: Api, session_id: str, feed: Feed, after: int) -> None:
        self._api, self._session_id, self._feed, self._seen = api, session_id, feed, after
        self._view = View()
        self._told: list[str] = []
        self._changed_at = self._whole_at = time.monotonic()

    def until_at_rest(self) -> SessionDetail:
        self._changed_at = self._whole_at = time.monotonic()
        with spinner() as spin:
            while (session := self.look(spin)).progress.state == "working":
                self._require_services()
                self.wait(spin)
        return session

    def look(self, spin: Spin = lambda _: None) -> SessionDetail:
        """What led to its state is shown first, also when the stream is behind."""
        session = self._api.get(SessionDetail, f"/sessions/{self._session_id}")
        if session.last_seq > self._seen:
            for event in self._api.events(self._session_id, self._seen):
                self._show(event, spin)
            spin(session.progress.detail)
        return session

    def wait(self, spin: Spin = lambda _: None) -> None:
        """Returns once a burst of events has settled, or when it is time to look again."""
        started, seen = time.monotonic(), self._seen
        while (left_s := started + _LOOK_EVERY_S - time.monotonic()) > 0:
            news = self._feed.next(left_s if seen == self._seen else _SETTLE_S)
            if news is None:
                return
            self._show(news, spin)

    def _require_services(self) -> None:
        """A turn whose engine is gone stays busy for as long as there is no other."""
        is_quiet = time.monotonic() - self._changed_at > _QUIET_S
        if not (missing := self._look_at_services() if is_quiet else []):
            self._whole_at = time.monotonic()
        elif time.monotonic() - self._whole_at > OUTAGE_S:
            raise CannotContinue(
                f"The work cannot go on: no {missing[0]} has answered for a minute."
            )

    def _look_at_services(self) -> list[str]:
        """Says what may be holding the work up, once while it lasts. Gives those that are away."""
        status = self._api.get(Status, "/status")
        # A turn that meets an engine's problem says so itself.
        others = [each for each in status.services if each.service != "engine"]
        problems = problems_in(status.model_copy(update={"services": others}))
        told_at_start = [w for each in others if each.service == "broker" for w in each.warnings]
        for problem in problems:
            if problem not in (*self._told, *told_at_start):
                warn(problem)
        self._told = problems
        return status.missing

    def _show(self, news: News, spin: Spin) -> None:
        if isinstance(news, Event):
            if news.seq <= self._seen:
                return
            self._seen, self._changed_at = news.seq, time.monotonic()
        self._view.show(news, spin)
