"""In a process of its own, because logging is configured once for a whole one."""

import json
import subprocess
import sys

import pytest

SECRET = "sk-0123456789abcdef"
URL = "https://me:hunter2@host/x.git"
PROGRAM = f"""
import logging
from crewdock_runtime.logs import configure_logs, log
from crewdock_runtime.text import hold_secret

hold_secret({SECRET!r})
configure_logs("api", "info")
log.debug("too fine")
log.info("two\\nlines", key={SECRET!r}, nested=dict(url={URL!r}))
logging.getLogger("a.library").warning("could not reach %s", {URL!r})
try:
    raise OSError({URL!r} + " refused " + {SECRET!r})
except OSError:
    log.exception("it failed")
"""


@pytest.fixture(scope="module")
def lines():
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )
    return ran.stderr.splitlines()


def test_each_entry_is_one_json_line_with_its_service_and_level(lines):
    assert [(e["service"], e["level"], e["event"]) for e in map(json.loads, lines)] == [
        ("api", "info", "two\nlines"),
        ("api", "warning", "could not reach https://host/x.git"),
        ("api", "error", "it failed"),
    ]


def test_fields_and_tracebacks_lose_secrets_and_the_credentials_in_urls(lines):
    fields, _, failure = map(json.loads, lines)

    assert (fields["key"], fields["nested"]) == ("[masked]", {"url": "https://host/x.git"})
    assert failure["exception"].endswith("OSError: https://host/x.git refused [masked]")
