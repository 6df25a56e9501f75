"""Shows a session as it goes, until there is something for `run` to do."""

import time
from collections.abc import Callable

from crewdock_cli.client import Api
from crewdock_cli.errors import CannotContinue
from crewdock_cli.run.standing import Stalled, Standing, Step, Turns, Wait, next_step
from crewdock_cli.terminal import spinner
from crewdock_cli.watch.feed import Feed, News
from crewdock_cli.watch.view import View
from crewdock_contracts import resources
from crewdock_contracts.actions import Action
from crewdock_contracts.errors import Unavailable
from crewdock_contracts.events import Event
from crewdock_contracts.resources import Session, SessionDetail, Status

_SETTLE_S = 0.15
_LOOK_EVERY_S = 1
# One step ends a moment before the next begins, so a stall counts only once it has lasted.
_STALL_S = 1.5
# Longer than the sweep, which makes up for a lost notice.
_OVERDUE_S = 45
_OUTAGE_S = 60

Spin = Callable[[str], None]


class Watcher:
    def __init__(self, api: Api, session: Session, feed: Feed, has_model: bool) -> None:
        self._api, self._session, self._feed, self._has_model = api, session, feed, has_model
        self._view, self._turns = View(), Turns()
        self._seen = 0
        self._changed_at = self._whole_at = time.monotonic()
        for event in api.events(session.id):
            if event.seq <= session.last_seq:
                self._turns.note(event)
                self._seen = event.seq

    @property
    def has_seen_news(self) -> bool:
        return self._seen > self._session.last_seq

    def until_next_step(self) -> Step:
        self._changed_at = self._whole_at = time.monotonic()
        with spinner() as spin:
            while isinstance(step := self._look(spin), Wait):
                self._show_news(spin)
        return step

    def standing(self) -> Standing:
        api, here = self._api, f"/sessions/{self._session.id}"
        project = f"/projects/{self._session.project_id}"
        return Standing(
            session=api.get(SessionDetail, here),
            handoffs=api.all(resources.Handoff, f"{here}/handoffs"),
            pending=api.all(Action, f"{here}/actions", status="pending"),
            tasks=api.all(resources.Task, f"{here}/tasks"),
            pull_requests=api.all(
                resources.PullRequest, f"{project}/pull-requests", session_id=self._session.id
            ),
            container=api.get(resources.Container, f"{project}/container"),
            architecture=api.find(resources.ProjectArchitecture, f"{project}/architecture"),
        )

    def _look(self, spin: Spin) -> Step:
        try:
            step = self._step(spin)
            if isinstance(step, Wait):
                self._require_services()
        except Unavailable as outage:
            if time.monotonic() - self._whole_at > _OUTAGE_S:
                raise
            spin(outage.detail)
            return Wait()
        return step

    def _step(self, spin: Spin) -> Step:
        now = self.standing()
        # What led to a question is shown before it, also when the stream is behind.
        for event in self._api.events(self._session.id, self._seen):
            self._show(event, spin)
        step = next_step(now, self._turns, self._has_model)
        if isinstance(step, Action | resources.Handoff):
            return step
        # The standing is several reads, and holds together only if nothing was logged meanwhile.
        if now.session.last_seq != self._seen:
            return Wait()
        if isinstance(step, Stalled) and self._quiet_s < (_OVERDUE_S if step.due else _STALL_S):
            return Wait()
        return step

    def _require_services(self) -> None:
        """A turn whose engine is gone stays busy for as long as there is no other."""
        missing = self._api.get(Status, "/status").missing if self._quiet_s > _STALL_S else []
        if not missing:
            self._whole_at = time.monotonic()
        elif time.monotonic() - self._whole_at > _OUTAGE_S:
            raise CannotContinue(
                f"The work cannot go on: no {missing[0]} has answered for a minute."
            )

    def _show_news(self, spin: Spin) -> None:
        """Returns once a burst of events has settled, or when it is time to look again."""
        started, seen = time.monotonic(), self._seen
        while (left_s := started + _LOOK_EVERY_S - time.monotonic()) > 0:
            news = self._feed.next(left_s if seen == self._seen else _SETTLE_S)
            if news is None:
                return
            self._show(news, spin)

    def _show(self, news: News, spin: Spin) -> None:
        if isinstance(news, Event):
            if news.seq <= self._seen:
                return
            self._seen, self._changed_at = news.seq, time.monotonic()
            self._turns.note(news)
        self._view.show(news, spin)

    @property
    def _quiet_s(self) -> float:
        return time.monotonic() - self._changed_at
