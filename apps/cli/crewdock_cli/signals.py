"""Ctrl-C, SIGTERM and a closed terminal all end a command the same way."""

import contextlib
import signal
from collections.abc import Iterator

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def interrupt_once() -> None:
    """The first signal raises KeyboardInterrupt. Later ones must not cut the clean-up short."""

    def interrupt(*_: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in _SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, interrupt)


@contextlib.contextmanager
def until_interrupted() -> Iterator[None]:
    """For a command whose ordinary end is a signal."""
    interrupt_once()
    with contextlib.suppress(KeyboardInterrupt):
        yield
