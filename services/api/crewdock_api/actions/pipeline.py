"""Propose, decide, begin, settle. Every outside effect takes this path."""

from typing import Any

import sqlalchemy as sa

from crewdock_api.actions.facts import ActionDecided, ActionPending, ActionSettled, EffectOrdered
from crewdock_api.actions.kind import Kind, Kinds, Proposal
from crewdock_api.policy.store import grounds, judge
from crewdock_api.projects.facts import ProjectDeleted
from crewdock_api.record import long_texts
from crewdock_api.record.columns import now
from crewdock_api.record.tables import ActionRow
from crewdock_api.record.transaction import Tx
from crewdock_contracts.actions import PAYLOADS, ActionStatus
from crewdock_contracts.base import SERVER, Actor, Message
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import ActionEnded, ActionProposed
from crewdock_contracts.policy import Decision, Situation, Verdict
from crewdock_runtime.text import clean

_SUMMARY_CHARACTERS = 300
_STATUS: dict[Verdict, ActionStatus] = {
    "auto_approve": "executing",
    "require_approval": "pending",
    "deny": "denied",
}


async def propose(tx: Tx, proposal: Proposal) -> ActionRow:
    kind = proposal.kind
    payload = await kind.admit(tx, proposal, proposal.payload)
    situation, decision = await _decide(tx, proposal, await kind.situation(tx, proposal, payload))
    action = ActionRow(
        id=proposal.id,
        project_id=tx.project.id,
        session_id=proposal.session.id,
        task_id=proposal.task_id,
        turn_id=proposal.turn_id,
        type=proposal.kind.type,
        status=_STATUS[decision.verdict],
        proposed_by=proposal.by,
        payload=await _to_store(tx, kind, proposal.session.id, payload),
        summary=_shortened(kind.summary(payload)),
        situation=situation,
        decision=decision,
        created_at=now(),
    )
    if action.status == "pending" and (twin := await _pending_twin(tx, action)):
        twin.turn_id = action.turn_id
        return twin
    tx.log(action.session_id, _proposed(action), proposal.by)
    if action.status == "executing":
        await _begin(tx, kind, action)
    elif action.status == "denied":
        await settle(tx, action, "denied", {"error": decision.reasons[-1].text})
    else:
        await tx.state(ActionPending(action))
    return tx.add(action)


async def verdict_on(tx: Tx, proposal: Proposal) -> Verdict:
    """What policy would say. Nothing is proposed."""
    particulars = await proposal.kind.situation(tx, proposal, proposal.payload)
    return (await _decide(tx, proposal, particulars))[1].verdict


async def begin_if_approved(
    proposable: Kinds, server_steps: Kinds, tx: Tx, decided: ActionDecided
) -> None:
    """Begins it, if it was approved."""
    action = decided.action
    if decided.approved:
        by_server = action.proposed_by.kind == "server"
        kinds = {**proposable, **server_steps} if by_server else {**server_steps, **proposable}
        await _begin(tx, kinds[action.type], action)


async def _begin(tx: Tx, kind: Kind[Any], action: ActionRow) -> None:
    action.status, action.started_at = "executing", now()
    payload = await long_texts.made_whole(tx.sql, action.session_id, action.payload)
    try:
        effect = await kind.begin(tx, action, PAYLOADS[action.type].model_validate(payload))
    except Refusal as refusal:
        return await settle(tx, action, "failed", {"error": refusal.detail})
    if isinstance(effect, dict):
        return await settle(tx, action, "executed", effect)
    action.effect = await _to_store(tx, kind, action.session_id, effect)
    return await tx.state(EffectOrdered(tx.project, action))


async def _to_store(tx: Tx, kind: Kind[Any], session_id: str, message: Message) -> dict[str, Any]:
    whole = message.model_dump(mode="json")
    return await long_texts.set_apart(tx.sql, session_id, whole) if kind.sets_texts_apart else whole


async def cancel(tx: Tx, action: ActionRow) -> None:
    """The action stays `executing` until its broker says how it ended."""
    action.cancelled = True
    await tx.state(EffectOrdered(tx.project, action))


async def settle(
    tx: Tx, action: ActionRow, status: ActionStatus, result: dict[str, Any], by: Actor = SERVER
) -> None:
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
    await tx.state(ActionSettled(action))


async def forget_all(tx: Tx, deleted: ProjectDeleted) -> None:
    """Removes its actions, so that none is sent to a broker again."""
    await tx.sql.execute(sa.delete(ActionRow).filter_by(project_id=deleted.project.id))


async def _decide(
    tx: Tx, proposal: Proposal, particulars: dict[str, Any]
) -> tuple[Situation, Decision]:
    by = proposal.by
    person = by.id if by.kind == "user" else proposal.session.opened_by
    role, permissions = await grounds(tx, person)
    situation = Situation(
        action_type=proposal.kind.type,
        proposer=by.kind,
        role=role or "viewer",
        no_role=role is None,
        local_repository=tx.project.forge is None,
        **particulars,
    )
    agent = by.id if by.kind == "agent" else None
    return situation, await judge(tx, tx.project.id, situation, agent, permissions)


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
