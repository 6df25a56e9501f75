"""One set of services for each data directory, and how other commands find it."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from crewdock_cli.errors import CannotContinue

_LOCK = "up.lock"
_URL = "url"


@contextlib.contextmanager
def claimed(home: Path) -> Iterator[None]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home / _LOCK).open("a") as lock:
        # Another command may be holding the lock for a moment, only to see whether it is free.
        if not any(_took(lock.fileno(), fcntl.LOCK_EX, pause_s) for pause_s in (0, 0.1, 0.1)):
            where = _read_url(home)
            raise CannotContinue(
                f"Crewdock is already running for {home}{f', at {where}' if where else ''}. "
                "Stop it first, or set CREWDOCK_DATA_DIR to another directory."
            )
        (home / _URL).unlink(missing_ok=True)
        try:
            yield
        finally:
            (home / _URL).unlink(missing_ok=True)


def publish_url(home: Path, url: str) -> None:
    draft = home / f"{_URL}.new"
    draft.write_text(url + "\n")
    draft.replace(home / _URL)


def published_url(home: Path) -> str | None:
    """Waits for services that are starting. Ignores a URL that a killed `up` left behind."""
    while _is_claimed(home):
        if url := _read_url(home):
            return url
        time.sleep(0.2)
    return None


def _is_claimed(home: Path) -> bool:
    with contextlib.suppress(FileNotFoundError), (home / _LOCK).open() as lock:
        return not _took(lock.fileno(), fcntl.LOCK_SH)
    return False


def _took(descriptor: int, mode: int, after_s: float = 0) -> bool:
    time.sleep(after_s)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read_url(home: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError):
        return (home / _URL).read_text().strip()
    return None
