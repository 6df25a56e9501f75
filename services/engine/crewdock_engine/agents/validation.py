"""Checking an infra file before it is proposed, with the programs that the gates use."""

from crewdock_contracts.actions import InfraFile
from crewdock_contracts.subjects import VALIDATE_FILE
from crewdock_contracts.turns import ValidateFile
from crewdock_engine.turns.tools import Call, Outcome, tool

_VERDICTS = {"passed": "passed", "failed": "FAILED"}


@tool(InfraFile, "Checking {path}.")
async def validate_infra_file(call: Call, file: InfraFile) -> Outcome:
    """Check a Dockerfile, compose file or workflow as the gates will. It is not saved or built."""
    asking = ValidateFile(lease=call.run.turn.lease, file=file)
    checks = (await call.run.journal.query(VALIDATE_FILE, asking)).checks
    findings = [
        f"{check.name}: {_VERDICTS.get(check.status, 'not checked')}. {check.output}".strip()
        for check in checks
    ]
    text = "\n".join(findings) or f"{file.path}: not checked. No check covers this kind of file."
    return Outcome(text, "failed" if any(check.status == "failed" for check in checks) else "ok")
