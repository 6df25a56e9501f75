"""The infra pull request, its gates, and the corrections that go back to the Infra Lead."""

from crewdock_api.actions.facts import settling
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.agents.infra.building import with_builds
from crewdock_api.delivery import pull_requests, reviews, rules
from crewdock_api.delivery.facts import SentBack
from crewdock_api.delivery.kinds import whereabouts
from crewdock_api.delivery.machines.pull_request import Checked, NotChecked, Proposed
from crewdock_api.projects import repository, spend
from crewdock_api.record.tables import ActionRow, PullRequestRow, SessionRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import lifecycle
from crewdock_contracts.actions import OpenInfraPr, RunGate
from crewdock_contracts.effects import OpenPullRequest
from crewdock_contracts.events import GateFinished
from crewdock_contracts.evidence import Evidence, GateReport
from crewdock_contracts.flow import INFRA

_PROPOSE_AGAIN = (
    "Call propose_infra_pr again with the whole set of files, mended. It updates the same request."
)


class OpenInfra(Kind[OpenInfraPr]):
    type = "open_infra_pr"

    async def admit(self, tx: Tx, proposal: Proposal, payload: OpenInfraPr) -> OpenInfraPr:
        repository.require(tx.project)
        return payload

    def summary(self, payload: OpenInfraPr) -> str:
        return f"Open the infra pull request “{payload.title}”"

    async def begin(self, tx: Tx, action: ActionRow, payload: OpenInfraPr) -> OpenPullRequest:
        session = await tx.get(SessionRow, action.session_id)
        return _effect(action, payload).model_copy(update=whereabouts(session))


def _effect(action: ActionRow, payload: OpenInfraPr) -> OpenPullRequest:
    body = "\n".join(["From the Infra Lead:", *(f"- {file.path}" for file in payload.files)])
    return OpenPullRequest(branch=f"crewdock/infra/{action.session_id}", body=body, **dict(payload))


@settling("open_infra_pr")
async def record(tx: Tx, action: ActionRow) -> None:
    """Records the infra pull request, and has it gated."""
    if action.status != "executed":
        return
    evidence = Evidence(cost_usd=await spend.cost_usd(tx, action.session_id, INFRA))
    asked = _effect(action, OpenInfraPr(**action.payload))
    row = await pull_requests.opened(tx, action, "infra", asked.title, asked.body, asked.branch)
    row.author, row.evidence = INFRA, evidence
    await pull_requests.apply(tx, row, Proposed(gated=False))


@settling("run_gate")
async def follow_gate(tx: Tx, action: ActionRow) -> None:
    """Opens the infra pull request that it checked, or sends it back."""
    gate = RunGate(**action.payload)
    row = await pull_requests.unmerged(tx, action.session_id, "infra") if gate.infra else None
    if row is None or (row.commit, row.status) != (gate.commit, "gating"):
        return None
    if action.status != "executed":
        return await pull_requests.apply(tx, row, NotChecked(action.error))
    return await _conclude(tx, row, GateReport.model_validate(action.result))


@settling("image_build")
async def follow_build(tx: Tx, action: ActionRow) -> None:
    """Goes on with the gate of the infra pull request, if it was a part of that."""
    row = await tx.find(PullRequestRow, action.payload["pull_request_id"] or "")
    is_awaited = row and (row.commit, row.status) == (action.payload["commit"], "gating")
    # A denial comes at once, to the caller that proposed it.
    if row and is_awaited and row.evidence.head and action.status != "denied":
        await _conclude(tx, row, row.evidence.head)


async def _conclude(tx: Tx, row: PullRequestRow, read: GateReport) -> None:
    report = await with_builds(tx, row, read)
    row.evidence = row.evidence.model_copy(update={"head": report or read})
    if report is None:
        return None
    failures = report.failures
    tx.log(
        row.session_id,
        GateFinished(stage="infra", failed=bool(failures), report=report, pull_request_id=row.id),
    )
    checked = Checked(rules.names_of(failures), not await reviews.why_nobody_can(tx, row))
    text = f"The gates refused your pull request.\n\n{rules.findings(failures)}"
    return await pull_requests.apply(tx, row, checked, if_sent_back=SentBack(row, text))


async def correct(tx: Tx, sent: SentBack) -> None:
    """Gives the Infra Lead a correction, if the pull request is its own."""
    if sent.pull_request.author != INFRA:
        return
    text = sent.text
    if sent.conflicts_with:
        text = f"The pull request could not be merged. {text} Your files will replace those."
    session_id, correction = sent.pull_request.session_id, f"{text}\n\n{_PROPOSE_AGAIN}"
    given = lifecycle.new_input(session_id, INFRA, "correction", correction, sent.by)
    sent.goes_to(given.id)
    await lifecycle.submit(tx, given)
