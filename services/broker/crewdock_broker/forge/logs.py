"""The end of a check's log, as plain text."""

import re
import time

import httpx

from crewdock_broker.forge.failures import ForgeBusy
from crewdock_runtime.text import clean, mask

_END_BYTES = 8 * 1024
_WINDOW_BYTES = 256 * 1024
_TIME_LIMIT_S = 60
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])?")
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z ?", re.MULTILINE)


def read_end(answer: httpx.Response) -> str:
    window, deadline = bytearray(), time.monotonic() + _TIME_LIMIT_S
    for chunk in answer.iter_bytes():
        window += chunk
        del window[:-_WINDOW_BYTES]
        if time.monotonic() > deadline:
            raise ForgeBusy(f"The log did not arrive within {_TIME_LIMIT_S} s.")
    return end_of(window.decode(errors="replace"))


def end_of(log: str) -> str:
    text = _TIMESTAMP.sub("", _ESCAPE.sub("", log)).replace("\r\n", "\n")
    whole = mask(clean(_before_cleanup(text))).strip().encode()
    end = whole[-_END_BYTES:].decode(errors="ignore")
    return end if len(whole) <= _END_BYTES else end.partition("\n")[2] or end


def _before_cleanup(log: str) -> str:
    """GitHub Actions tidies up after the failure, at a length that would push it out."""
    error = log.rfind("##[error]")
    cleanup = log.find("\nPost job cleanup.\n", error) if error >= 0 else -1
    return log[:cleanup] if cleanup >= 0 else log
