"""Runs that are made up, and a gate that asks for them as the real one does."""

from crewdock_broker.gates import junit
from crewdock_broker.gates.comparison import compare, wanted
from crewdock_broker.gates.results import Run
from crewdock_broker.gates.testfiles import Touch
from crewdock_contracts.evidence import Check, Evidence, GateReport, Suite

SUITE = Suite(module="app", test_command="test", test_report="report.xml")
CODE = Touch(code=True)
NEW_TESTS = Touch(code=True, tests=True)
EDITED_TESTS = Touch(code=True, tests=True, old_tests=True)


def run(statuses=None, exit_code=None, unloaded=(), output="", **fields):
    """With no `statuses`, it wrote no report."""
    if exit_code is None:
        exit_code = int(bool(unloaded) or "failed" in (statuses or {}).values())
    cases = {
        name: junit.Case(status, part_of=name.partition(" (")[0] if " (" in name else None)
        for name, status in (statuses or {}).items()
    }
    status = "failed" if exit_code else "passed"
    return Run(
        tests=Check(name="tests", subject="app", status=status, exit_code=exit_code, output=output),
        report=None if statuses is None else junit.TestReport(cases, dict.fromkeys(unloaded, "")),
        **fields,
    )


def gate(touch=CODE, suite=SUITE, **world):
    """The evidence, and the runs that were made. A second run is like the first unless given."""
    world.setdefault("head_again", world["head"])
    world.setdefault("base_again", world.get("base"))
    made = {}
    while roles := wanted(suite, made, touch):
        made |= {role: world[role] for role in roles}
    return evidence_of(compare(suite, made, touch)), set(made)


def evidence_of(compared):
    head = GateReport(
        commit="c", checks=compared.checks, tests=compared.tests, findings=compared.findings
    )
    return Evidence(head=head)
