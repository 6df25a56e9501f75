"""How to make a package's own test script write a JUnit report."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

# What a script may put before its runner and still hand it the arguments.
_LAST_COMMAND = re.compile(
    r"(?:^|&&|;)\s*(?:(?:\w+=\S*|cross-env|npx|c8|nyc|--?\S+)\s+)*"
    r"(?:node\s+(?:--\S+\s+)*\S*/)?(jest|vitest|mocha|react-scripts test)(?:\.js)?(?:\s[^&|;]*)?$"
)
_OTHER_SCRIPT = re.compile(r"\b(?:(npm|bun) run|(?:pnpm|yarn)(?: run)?) ([\w:.-]+)")
_NODES_OWN = re.compile(r"\b(?:node|tsx)\s(?:[^&|;]*\s)?--test(?:\s|$)")


@dataclass(frozen=True)
class Reporting:
    report: str | None = None
    variables: str = ""
    arguments: str = ""
    tool: str | None = None
    """A package to install beside the project, never into it."""


_JEST = Reporting(
    report="junit-jest.xml",
    variables="JEST_JUNIT_OUTPUT_FILE=junit-jest.xml JEST_JUNIT_CLASSNAME='{filepath}'"
    " JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true",
    arguments='--reporters=default --reporters="$(npm root --global)/jest-junit"',
    tool="jest-junit@16",
)
_BY_RUNNER = {
    "jest": _JEST,
    "react-scripts test": _JEST,
    "vitest": Reporting(
        report="junit-vitest.xml",
        arguments="--reporter=default --reporter=junit --outputFile.junit=junit-vitest.xml",
    ),
    "mocha": Reporting(
        report="junit-mocha.xml",
        arguments="--reporter=xunit --reporter-option=output=junit-mocha.xml",
    ),
}
# Node takes an option after a file's name for another file, so these cannot be arguments.
_NODE = Reporting(
    report="junit-node.xml",
    variables="NODE_OPTIONS='--test-reporter=spec --test-reporter-destination=stdout"
    " --test-reporter=junit --test-reporter-destination=junit-node.xml'",
)


def reporting(scripts: Mapping[str, str], node_version: int) -> Reporting:
    script = scripts.get("test", "").strip()
    if runner := _LAST_COMMAND.search(script):
        return _BY_RUNNER[runner[1]]
    last = re.search(f"{_OTHER_SCRIPT.pattern}$", script)
    if last and (runner := _LAST_COMMAND.search(scripts.get(last[2], "").strip())):
        inner = _BY_RUNNER[runner[1]]
        return replace(inner, arguments=f"-- {inner.arguments}") if last[1] == "npm" else inner
    whole = _OTHER_SCRIPT.sub(lambda other: scripts.get(other[2], other[0]), script)
    runs_once = len(_NODES_OWN.findall(whole)) == 1
    takes_reporters = node_version >= 18 and not re.search("--test-reporter|NODE_OPTIONS", whole)
    return _NODE if runs_once and takes_reporters else Reporting()
