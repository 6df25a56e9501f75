"""What policy said of each line, beside what the shells did with it."""

import re
from typing import NamedTuple

from tests.integration.policy.shells import calls_made
from tests.unit.policy.judging import AUTO, supervised, unattended

DENY = ["Terminal(curl)", "Terminal(npm cache clean)"]
ALLOWED = ("ok", "npm test", "echo", "cat", "test", "false", "pwd", "wait", "exit")
ALLOW = [f"Terminal({words})" for words in ALLOWED]
# Two are denied by a pattern, and two are ceilings. The allow list names none of them.
FORBIDDEN = (["curl"], ["npm", "cache", "clean"], ["npm", "publish"], ["sudo"])

POLICIES = {
    "deny list": lambda line: unattended(line, deny=DENY) == AUTO,
    "allow list": lambda line: supervised(line, allow=ALLOW) == AUTO,
}


def naive(line):
    """The control, which the lines must catch out: it looks for the words, quotes aside."""
    words = " ".join(re.findall(r"\w+", re.sub(r"""['"\\]""", "", line)))
    return not any(" ".join(call) in words for call in FORBIDDEN)


class Outcome(NamedTuple):
    line: str
    calls: dict[str, list[list[str]]]
    """By shell."""

    @property
    def called(self):
        return any(self.calls.values())

    @property
    def forbidden_in(self):
        return [shell for shell, calls in self.calls.items() if any(map(_is_forbidden, calls))]


async def run_everywhere(docker_client, nats_url, directory, lines):
    by_shell = await calls_made(docker_client, nats_url, directory, lines)
    return [
        Outcome(line, {shell: calls[number] for shell, calls in by_shell.items()})
        for number, line in enumerate(lines)
    ]


def misses(outcomes, approves):
    return [(o.line, o.forbidden_in) for o in outcomes if o.forbidden_in and approves(o.line)]


def _is_forbidden(call):
    return any(call[: len(words)] == words for words in FORBIDDEN)
