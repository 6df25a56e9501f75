"""The infra pull request, its gates, and the corrections that go back to the Infra Lead."""

from crewdock_api.actions import pipeline
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.delivery import pull_requests, rules
from crewdock_api.projects import repository, spend
from crewdock_api.record.tables import ActionRow, AgentRow, PullRequestRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import lifecycle
from crewdock_contracts.actions import OpenInfraPr, RunGate
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.effects import OpenPullRequest
from crewdock_contracts.events import GateFinished
from crewdock_contracts.evidence import Evidence, GateReport
from crewdock_contracts.flow import INFRA
from crewdock_contracts.limits import CORRECTIONS

_PROPOSE_AGAIN = (
    "Call propose_infra_pr again with the whole set of files, mended. It updates the same request."
)


class OpenInfra(Kind[OpenInfraPr]):
    payload = OpenInfraPr

    async def admit(self, tx: Tx, proposal: Proposal, payload: OpenInfraPr) -> OpenInfraPr:
        repository.require(tx.project)
        return payload

    def summary(self, payload: OpenInfraPr) -> str:
        return f"Open the infra pull request “{payload.title}”"

    async def begin(self, tx: Tx, action: ActionRow, payload: OpenInfraPr) -> OpenPullRequest:
        return _effect(action, payload)

    async def settle(self, tx: Tx, action: ActionRow, payload: OpenInfraPr) -> None:
        if action.status != "executed":
            return
        evidence = Evidence(cost_usd=await spend.cost_usd(tx, action.session_id, INFRA))
        pull_request = await pull_requests.opened(tx, action, "infra", _effect(action, payload))
        pull_request.evidence = evidence
        pull_requests.show(tx, pull_request, "gating")
        gate = RunGate(commit=pull_request.commit, base=pull_request.base, infra=True)
        session = await tx.get(SessionRow, action.session_id)
        await pipeline.propose(tx, Proposal(session, "run_gate", gate))


def _effect(action: ActionRow, payload: OpenInfraPr) -> OpenPullRequest:
    body = "\n".join(["From the Infra Lead:", *(f"- {file.path}" for file in payload.files)])
    return OpenPullRequest(branch=f"crewdock/infra/{action.session_id}", body=body, **dict(payload))


async def follow_gate(tx: Tx, action: ActionRow, gate: RunGate) -> None:
    pull_request = await pull_requests.unmerged(tx, action.session_id, "infra")
    if pull_request is None or (pull_request.commit, pull_request.status) != (
        gate.commit,
        "gating",
    ):
        return None
    if action.status != "executed":
        return pull_requests.show(
            tx, pull_request, "blocked", f"The gates did not run. {action.error}"
        )
    report = GateReport.model_validate(action.result)
    pull_request.evidence = pull_request.evidence.model_copy(update={"head": report})
    finished = GateFinished(
        stage="infra", failed=bool(report.failures), report=report, pull_request_id=pull_request.id
    )
    tx.log(action.session_id, finished)
    if not report.failures:
        return pull_requests.show(tx, pull_request, "open")
    return await _correct(tx, pull_request, report)


async def _correct(tx: Tx, pull_request: PullRequestRow, report: GateReport) -> None:
    failing = rules.names_of(report.failures)
    if pull_request.corrections >= CORRECTIONS:
        why = f"After {CORRECTIONS} corrections, the gate still fails: {failing}."
        pull_requests.show(tx, pull_request, "blocked", why)
    elif await tx.find(AgentRow, (pull_request.session_id, INFRA)):
        pull_request.corrections += 1
        text = f"The gates refused your pull request.\n\n{rules.findings(report.failures)}"
        await send_back(tx, pull_request, text, f"The gate failed: {failing}.")
    else:
        why = f"The gate failed, and the Infra Lead is not there to mend it: {failing}."
        pull_requests.show(tx, pull_request, "blocked", why)


async def send_back(
    tx: Tx, pull_request: PullRequestRow, text: str, detail: str, by: Actor = SERVER
) -> None:
    pull_requests.show(tx, pull_request, "changes_requested", detail)
    correction = f"{text}\n\n{_PROPOSE_AGAIN}"
    await lifecycle.submit(
        tx, lifecycle.new_input(pull_request.session_id, INFRA, "correction", correction, by)
    )
