"""Three projects, and the scripted model that works on them.

The work has stages. In each, every dev agent runs a command that writes an entry of its own to a
ledger in its checkout, and then waits until the check ends that stage. So each fault finds three
commands under way, and the branches show what ran, and how often.
"""

import re
from dataclasses import dataclass

from tests.support import images
from tests.support.crew import module
from tests.support.model import Call
from tests.support.work import plans, writes

LEDGER = "ledger.txt"
_PYTEST = {"test_command": "python3 -m pytest --junitxml=report.xml", "test_report": "report.xml"}
_PLAIN_TEST = """
def test_the_answer():
    from answer import ANSWER
    assert ANSWER == 42
"""
_DATABASE_TEST = """
import psycopg2

def test_the_answer():
    from answer import ANSWER
    cursor = psycopg2.connect(host="db", user="postgres", password="shop").cursor()
    cursor.execute("create table answers as select %s as answer; table answers", [ANSWER])
    assert cursor.fetchall() == [(42,)]
"""
_POSTGRES = {
    "name": "db",
    "image": images.POSTGRES,
    "env": {"POSTGRES_PASSWORD": "shop"},
    "ready": "pg_isready -h localhost",
}


@dataclass(frozen=True)
class Brief:
    name: str
    route: str
    test: str = _PLAIN_TEST
    services: tuple = ()

    @property
    def files(self):
        ignored = "report.xml\n__pycache__\n.pytest_cache\n"
        return {"answer.py": "ANSWER = 0\n", "test_answer.py": self.test, ".gitignore": ignored}

    @property
    def modules(self):
        return [module("app", images.PYTHON_WITH_CLIENTS, services=list(self.services), **_PYTEST)]


BRIEFS = (
    Brief("plain", "direct"),
    Brief("shop", "direct", _DATABASE_TEST, (_POSTGRES,)),
    Brief("team", "team"),
)


class Script:
    def __init__(self):
        self.stage, self.is_last = 0, False

    def __call__(self, asked):
        if asked.agent == "dev-lead" and not asked.calls:
            return plans("Mend the answer")
        if asked.agent != "dev-app":
            return "Noted."
        if self.is_last:
            return writes({"answer.py": "ANSWER = 42\n"})
        entry, stage = f"stage-{self.stage}-call-{len(asked.calls)}", self.stage
        wait = f"touch /tmp/in-{stage}; until test -e /tmp/end-{stage}; do sleep 1; done"
        return Call("terminal", {"command": f"echo {entry} >> {LEDGER}; {wait}", "timeout_s": 3000})


def entry_in(command):
    return re.match(r"echo (\S+)", command)[1]
