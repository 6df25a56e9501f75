"""Propose, decide, begin, settle. Every outside effect takes this path."""

from typing import Any

import sqlalchemy as sa

from crewdock_api.actions import dispatch
from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.actions.views import action_view
from crewdock_api.policy.rules.facts import Facts
from crewdock_api.policy.store import grounds, judge
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ActionRow
from crewdock_api.record.transaction import Tx
from crewdock_api.turns import waiting
from crewdock_contracts.actions import ActionStatus
from crewdock_contracts.base import SERVER, Actor
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import ActionEnded, ActionProposed
from crewdock_contracts.policy import Decision, Verdict
from crewdock_runtime.text import clean

_SUMMARY_CHARACTERS = 300
_STATUS: dict[Verdict, ActionStatus] = {
    "auto_approve": "executing",
    "require_approval": "pending",
    "deny": "denied",
}


async def propose(tx: Tx, proposal: Proposal) -> ActionRow:
    kind = tx.api.kinds[proposal.type]
    payload = await kind.admit(tx, proposal, proposal.payload)
    facts, decision = await _decide(tx, proposal, await kind.facts(tx, payload))
    action = ActionRow(
        id=proposal.id,
        project_id=tx.project.id,
        session_id=proposal.session.id,
        task_id=proposal.task_id,
        turn_id=proposal.turn_id,
        type=proposal.type,
        status=_STATUS[decision.verdict],
        proposed_by=proposal.by,
        payload=payload.model_dump(mode="json"),
        summary=_shortened(kind.summary(payload)),
        facts=facts,
        decision=decision,
        created_at=now(),
    )
    if action.status == "pending" and (twin := await _pending_twin(tx, action)):
        twin.turn_id = action.turn_id
        return twin
    tx.log(action.session_id, _proposed(action), proposal.by)
    if action.status == "executing":
        await begin(tx, action)
    elif action.status == "denied":
        await settle(tx, action, "denied", {"error": decision.reasons[-1].text})
    return tx.add(action)


async def begin(tx: Tx, action: ActionRow) -> None:
    kind, payload = _kind_and_payload(tx, action)
    action.status, action.started_at = "executing", now()
    try:
        effect = await kind.begin(tx, action, payload)
    except Refusal as refusal:
        return await settle(tx, action, "failed", {"error": refusal.detail})
    if isinstance(effect, dict):
        return await settle(tx, action, "executed", effect)
    action.effect = effect.model_dump(mode="json")
    return tx.after_commit(lambda: dispatch.send(tx.api, tx.project, action))


async def settle(
    tx: Tx, action: ActionRow, status: ActionStatus, result: dict[str, Any], by: Actor = SERVER
) -> None:
    kind, payload = _kind_and_payload(tx, action)
    tx.add(action)
    action.status, action.result, action.effect, action.ended_at = status, result, None, now()
    ended = ActionEnded(
        action_id=action.id,
        action_type=action.type,
        summary=action.summary,
        status=status,
        error=action.error or None,
    )
    tx.log(action.session_id, ended, by)
    tx.after_commit(lambda: tx.api.live.action_ended(action_view(action)))
    await waiting.tell_proposer(tx, action)
    await kind.settle(tx, action, payload)


def _kind_and_payload(tx: Tx, action: ActionRow) -> tuple[Kind[Any], Any]:
    kind = tx.api.kinds[action.type]
    return kind, kind.payload.model_validate(action.payload)


async def _decide(
    tx: Tx, proposal: Proposal, particulars: dict[str, Any]
) -> tuple[Facts, Decision]:
    by = proposal.by
    person = by.id if by.kind == "user" else proposal.session.opened_by
    container, role, permissions = await grounds(tx, person)
    facts = Facts(
        action_type=proposal.type,
        proposer=by.kind,
        role=role,
        sandboxed=tx.project.mode == "container" and container.status == "running",
        local_repository=tx.project.forge is None,
        **particulars,
    )
    agent = by.id if by.kind == "agent" else None
    return facts, await judge(tx, tx.project.id, facts, agent, permissions)


async def _pending_twin(tx: Tx, action: ActionRow) -> ActionRow | None:
    pending = sa.select(ActionRow).filter_by(
        status="pending", session_id=action.session_id, task_id=action.task_id, type=action.type
    )
    same = (action.proposed_by, action.payload)
    return next((a for a in await tx.all(pending) if (a.proposed_by, a.payload) == same), None)


def _shortened(summary: str) -> str:
    cut = len(summary) > _SUMMARY_CHARACTERS
    return clean(summary[: _SUMMARY_CHARACTERS - 1] + "…" if cut else summary)


def _proposed(action: ActionRow) -> ActionProposed:
    return ActionProposed(
        action_id=action.id,
        action_type=action.type,
        summary=action.summary,
        status=action.status,
        reasons=action.decision.reasons,
        task_id=action.task_id,
    )
