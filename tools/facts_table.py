"""Writes the api's table of facts into a page: `python tools/facts_table.py PAGE`."""

import inspect
import re
import sys
from pathlib import Path
from typing import Any

from crewdock_api import wiring
from crewdock_api.live import Streams
from crewdock_api.presence import Presences

_HEAD = "| Fact | What follows | When | Where |\n|---|---|---|---|\n"


def _row(fact: type, follower: Any, when: str) -> str:
    function = getattr(follower, "func", follower)
    what = (inspect.getdoc(function) or "").partition("\n")[0]
    if types := getattr(function, "action_types", None):
        what = f"{', '.join(f'`{each}`' for each in types)}: {what[0].lower()}{what[1:]}"
    where = function.__module__.removeprefix("crewdock_api.")
    return f"| `{fact.__name__}` | {what} | {when} | `{where}` |\n"


def with_facts(page: str) -> str:
    tables = {"inside": wiring.reactions(Presences(), Streams()), "after": wiring.FOLLOW_UPS}
    rows = [
        _row(fact, follower, when)
        for fact in {**tables["inside"], **tables["after"]}
        for when, table in tables.items()
        for follower in table.get(fact, ())
    ]
    return re.sub(re.escape(_HEAD) + r"(\|.*\n)*", lambda _: _HEAD + "".join(rows), page)


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_facts(file.read_text()))
