"""The project that every chain works on, and the scripted model.

The model keeps no state. It answers from the conversation alone, so it does not matter how often,
or from which engine, it is asked.
"""

import asyncio
import re
from dataclasses import dataclass

from crewdock_broker.sandbox.variables import CACHE
from tests.support.crew import module
from tests.support.images import BUSYBOX
from tests.support.model import Call

CONVENTION = "Leave the ledger as you found it."
FILES = {"AGENTS.md": f"{CONVENTION}\n", "left/main.sh": "true\n", "right/main.sh": "true\n"}
SIDES = ("left", "right")
MODULES = [module(side, path=side, test_command=f"test -s {side}/done") for side in SIDES]
TASKS = [{"title": f"Finish {side}", "module": side, "description": "Finish."} for side in SIDES]
INFRA_FILES = [{"path": "Dockerfile", "content": f"FROM {BUSYBOX}\nUSER 1000\n"}]

_STORE = {"name": "store", "image": BUSYBOX, "command": "httpd -f -p 8080 -h /etc"}
_STORE_ANSWERS = "printf 'GET /passwd HTTP/1.0\\r\\n\\r\\n' | nc 127.0.0.1 8080 | grep -q HTTP"
PLAIN = module("app", test_command="sh left/main.sh")
WITH_A_SERVICE = module(
    "app", test_command=_STORE_ANSWERS, services=[{**_STORE, "ready": _STORE_ANSWERS}]
)
WISH = re.compile(r"write (\w+)\.txt")
"""Of a direct session. That of its follow-up sorts after it."""

LEDGER = f"{CACHE}/ledger"
"""In the one folder that a project's tasks share, and that outlasts them."""
ENTRY = re.compile(rf"echo (\S+) >> {LEDGER}")
COMMANDS = 3


@dataclass
class Script:
    linger: str = "sleep 0.5"
    """What a command does after its entry, so that faults find commands under way."""
    thinks_s: float = 0.1

    async def __call__(self, asked):
        await asyncio.sleep(self.thinks_s)
        if asked.agent == "infra":
            return _infra(asked)
        if asked.agent == "dev-lead":
            approved = _said(asked, "The plan is approved", "Done: Carry out")
            return "Planned." if approved else Call("propose_execution_plan", {"tasks": TASKS})
        if asked.agent == "dev-app":
            return self._errand(asked, max(WISH.findall("\n".join(asked.user_texts))))
        if asked.agent.startswith("dev-"):
            return self._dev(asked, asked.agent.removeprefix("dev-"))
        return "Noted."

    def _dev(self, asked, side):
        """No two calls write the same entry, so one that is there twice was run twice."""
        names = [call.name for call in asked.calls]
        if "read_file" not in names:
            return Call("read_file", {"path": f"{side}/main.sh"})
        if names.count("terminal") < COMMANDS:
            return self._command(f"{side}-{len(names)}")
        if not _said(asked, "Wrote "):
            return Call("write_file", {"path": f"{side}/done", "content": "yes\n"})
        return Call("report_done", {"summary": "Finished."})

    def _errand(self, asked, wish):
        if sum(f"echo {wish}-" in str(call.arguments) for call in asked.calls) < 2:
            return self._command(f"{wish}-{len(asked.calls)}")
        if not _said(asked, "Wrote ", holding=f"{wish}.txt"):
            return Call("write_file", {"path": f"{wish}.txt", "content": "yes\n"})
        return Call("report_done", {"summary": f"Finished {wish}."})

    def _command(self, entry):
        return Call("terminal", {"command": f"echo {entry} >> {LEDGER} && {self.linger}"})


def _infra(asked):
    was_started = any(call.name == "propose_container_start" for call in asked.calls)
    if "has not started the container" in "".join(asked.user_texts) and not was_started:
        return Call("propose_container_start", {"image": BUSYBOX})
    return Call("propose_infra_pr", {"title": "Add a Dockerfile", "files": INFRA_FILES})


def _said(asked, *beginnings, holding=""):
    return any(r.text.startswith(beginnings) and holding in r.text for r in asked.results)
