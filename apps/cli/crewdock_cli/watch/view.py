"""Prints a session's news: each stored event once, and what is live on the spinner's line."""

import time
from collections.abc import Callable

from crewdock_cli.terminal import say
from crewdock_cli.watch.feed import News
from crewdock_cli.watch.narration import narrate, speaker
from crewdock_contracts.events import Event
from crewdock_contracts.queries import Progress
from crewdock_contracts.turns import TextDelta

_SPEAKER_WIDTH = 12
_LIVE_CHARACTERS = 60
_PULL_REPORT_S = 10


class View:
    def __init__(self) -> None:
        self._streams: dict[str, tuple[str, str]] = {}
        self._pull_reported_at = time.monotonic()

    def show(self, news: News, spin: Callable[[str], None]) -> None:
        match news:
            case Event():
                _print_event(news)
                if news.type == "agent.response":
                    spin("")
            case TextDelta():
                spin(f"{news.agent}: {self._streamed(news)}")
            case Progress(kind="pull"):
                self._show_pull(news, spin)
            case Progress():
                spin(news.text.strip().rpartition("\n")[2])

    def _streamed(self, delta: TextDelta) -> str:
        stream_id, text = self._streams.get(delta.thread, ("", ""))
        text = ((text if stream_id == delta.stream_id else "") + delta.text)[-_LIVE_CHARACTERS:]
        self._streams[delta.thread] = (delta.stream_id, text)
        return text

    def _show_pull(self, pull: Progress, spin: Callable[[str], None]) -> None:
        """Also as a line now and then, since a log file has no spinner."""
        text = pull.text + (f" ({pull.percent:.0f}%)" if pull.percent is not None else "")
        spin(text)
        if time.monotonic() - self._pull_reported_at > _PULL_REPORT_S:
            self._pull_reported_at = time.monotonic()
            _print_line("crewdock", text, "dim")


def _print_event(event: Event) -> None:
    if line := narrate(event):
        _print_line(speaker(event), line.text, line.style)


def _print_line(who: str, text: str, style: str) -> None:
    """Later lines are indented, so that a model's text cannot pose as another speaker's."""
    indented = text.rstrip().replace("\n", "\n" + " " * (_SPEAKER_WIDTH + 1))
    say((f"{who:<{_SPEAKER_WIDTH}} ", "blue" if who == "crewdock" else "cyan"), (indented, style))
