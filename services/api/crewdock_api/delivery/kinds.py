"""The actions that a task's steps propose, the pull request, and the merge that a person does."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import sqlalchemy as sa

from crewdock_api.actions.kind import Kind, Proposal
from crewdock_api.delivery import gating
from crewdock_api.projects import repository
from crewdock_api.record.tables import (
    ActionRow,
    PlanRow,
    ProjectRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
)
from crewdock_api.record.transaction import Tx
from crewdock_api.sandboxes.environment import still_granted
from crewdock_contracts import effects
from crewdock_contracts.actions import (
    ContainerStart,
    ContainerStartViaRunner,
    GitCommit,
    GitMerge,
    OpenPr,
    RunGate,
    RunSetup,
)
from crewdock_contracts.environment import Environment
from crewdock_contracts.errors import Refusal
from crewdock_contracts.policy import ActionType
from crewdock_contracts.triggers import ON_THE_FORGE

Start = ContainerStart | ContainerStartViaRunner
InSandboxes = TypeVar("InSandboxes", RunSetup, RunGate)


@dataclass
class Permit(Kind[Start]):
    """Lets a direct session's sandboxes start. Each comes up with its first command."""

    type: ActionType

    def summary(self, payload: Start) -> str:
        return f"Start sandboxes from {payload.image}"

    async def situation(self, tx: Tx, proposal: Proposal, payload: Start) -> dict[str, Any]:
        return {"direct": True}

    async def begin(self, tx: Tx, action: ActionRow, payload: Start) -> dict[str, Any]:
        if action.task_id:
            await _task(tx, action)
        return {"image": payload.image}


def permit_for(
    project: ProjectRow, module: str, sandbox: Environment | None
) -> tuple[Permit, Start]:
    if sandbox is None:
        raise Refusal("invalid", f"The architecture gives the module {module} no image.")
    why = f"The direct route, for the module {module}."
    fields: dict[str, Any] = {"image": sandbox.image, "resources": sandbox.resources}
    if project.mode == "runner":
        via_runner = ContainerStartViaRunner(rationale=why, **fields)
        return Permit("container_start_via_runner"), via_runner
    return Permit("container_start"), ContainerStart(rationale=why, **fields)


class Setup(Kind[RunSetup]):
    type = "run_setup"

    def summary(self, payload: RunSetup) -> str:
        commands = "; ".join(s.setup_command for s in payload.suites if s.setup_command)
        return f"Prepare a checkout and run {commands}" if commands else "Prepare a checkout"

    async def begin(self, tx: Tx, action: ActionRow, payload: RunSetup) -> effects.Effect:
        task, session = await _task(tx, action), await tx.get(SessionRow, action.session_id)
        payload = await _as_granted(tx, payload)
        return effects.PrepareCheckout(checkout=task.id, base=session.base, **dict(payload))


class Commit(Kind[GitCommit]):
    type = "git_commit"

    def summary(self, payload: GitCommit) -> str:
        return f"Commit “{payload.message.partition(chr(10))[0]}”"

    async def begin(self, tx: Tx, action: ActionRow, payload: GitCommit) -> effects.Effect:
        task, session = await _task(tx, action), await tx.get(SessionRow, action.session_id)
        return effects.Commit(
            checkout=task.id, author=task.agent, identity=session.author, **dict(payload)
        )


class Gate(Kind[RunGate]):
    type = "run_gate"

    def summary(self, payload: RunGate) -> str:
        what = "the infra files" if payload.infra else ", ".join(s.module for s in payload.suites)
        return f"Check {what} at {payload.commit[:12]}"

    async def begin(self, tx: Tx, action: ActionRow, payload: RunGate) -> effects.Effect:
        payload = await _as_granted(tx, payload)
        return effects.Gate(**dict(payload))


class Open(Kind[OpenPr]):
    type = "open_pr"

    def summary(self, payload: OpenPr) -> str:
        return f"Open the pull request “{payload.title}”"

    async def situation(self, tx: Tx, proposal: Proposal, payload: OpenPr) -> dict[str, Any]:
        session = proposal.session
        if payload.branch != session.branch:
            return {}
        return {"direct": session.route == "direct", "triggered": await _is_triggered(tx, session)}

    async def begin(self, tx: Tx, action: ActionRow, payload: OpenPr) -> effects.Effect:
        session = await tx.get(SessionRow, action.session_id)
        return effects.OpenPullRequest(**dict(payload), **whereabouts(session))


async def _is_triggered(tx: Tx, session: SessionRow) -> bool:
    """An issue has opened the session, or its pull request is on the forge and takes reviews."""
    if tx.project.triggers is None:
        return False
    row = PullRequestRow
    there = sa.select(row.id).filter_by(session_id=session.id, kind="code")
    there = there.where(row.number.is_not(None), row.status.not_in(["merged", "closed"]))
    return session.opened_by.startswith(ON_THE_FORGE) or bool(await tx.first(there))


def whereabouts(session: SessionRow) -> dict[str, Any]:
    """What each of a session's pull requests is opened with."""
    return {"base": session.base, "target": session.target, "identity": session.author}


class Merge(Kind[GitMerge]):
    type = "git_merge"

    async def admit(self, tx: Tx, proposal: Proposal, payload: GitMerge) -> GitMerge:
        if proposal.task_id is None:
            await _mergeable(tx, payload)
        return payload

    def summary(self, payload: GitMerge) -> str:
        return f"Merge {payload.commit[:12]} into {payload.into}"

    async def situation(self, tx: Tx, proposal: Proposal, payload: GitMerge) -> dict[str, Any]:
        is_default = payload.into == repository.require(tx.project).default_branch
        listed = any(fnmatchcase(payload.into, name) for name in tx.project.protected_branches)
        return {"branch": payload.into, "protected": is_default or listed}

    async def begin(self, tx: Tx, action: ActionRow, payload: GitMerge) -> effects.Effect:
        merge = payload.model_dump(exclude={"pull_request_id"})
        merge["identity"] = (await tx.get(SessionRow, action.session_id)).author
        if action.task_id is None:
            row = await _mergeable(tx, payload)
            return effects.Merge(**merge, forge_number=row.number, gate=await _gate_for(tx, row))
        task, plan = await _task(tx, action), await tx.get(PlanRow, action.session_id)
        checkout = task.id if payload.into == task.branch else None
        return effects.Merge(**merge, checkout=checkout, base=plan.base)


def is_withheld(tx: Tx, pull_request: PullRequestRow) -> bool:
    """Infra files in which the scan finds a secret are not pushed, unless a person insists."""
    return pull_request.kind == "infra" and bool(tx.project.forge) and pull_request.number is None


async def _gate_for(tx: Tx, row: PullRequestRow) -> effects.MergeGate | None:
    if row.kind != "code":
        return None
    suites = await gating.suites(tx, await tx.get(SessionRow, row.session_id))
    suites = await still_granted(tx, tx.project.id, suites)
    known = row.evidence
    return effects.MergeGate(suites=suites, waivers=known.waivers, explanations=known.explanations)


async def _as_granted(tx: Tx, step: InSandboxes) -> InSandboxes:
    return step.model_copy(update={"suites": await still_granted(tx, tx.project.id, step.suites)})


async def _task(tx: Tx, action: ActionRow) -> TaskRow:
    task = await tx.get(TaskRow, action.task_id or "")
    if task.under_way != action.id:
        raise Refusal("wrong_state", f"Its task is {task.status}, and no longer waits for it.")
    return task


async def _mergeable(tx: Tx, merge: GitMerge) -> PullRequestRow:
    pull_request = await tx.find(PullRequestRow, merge.pull_request_id or "")
    if pull_request is None or pull_request.project_id != tx.project.id:
        raise Refusal("invalid", "pull_request_id: a merge names one of this project's requests.")
    if not pull_request.base_branch:
        detail = f"Its base is on no branch, so there is none to merge {pull_request.branch} into."
        raise Refusal("wrong_state", detail)
    if (pull_request.commit, pull_request.base_branch) != (merge.commit, merge.into):
        now_at = f"{pull_request.commit[:12]}, for {pull_request.base_branch}"
        raise Refusal("conflict", f"The pull request is at {now_at}. Review that, and merge again.")
    if pull_request.status != "open":
        status = pull_request.status.replace("_", " ")
        raise Refusal(
            "wrong_state", f"Its status is “{status}”. {pull_request.detail or ''}".strip()
        )
    if is_withheld(tx, pull_request):
        way_out = "Approve its open_pr, which a waiver proposes."
        raise Refusal("wrong_state", f"It is not on the forge yet. {way_out}")
    return pull_request
