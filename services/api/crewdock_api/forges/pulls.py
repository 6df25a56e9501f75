"""What happens to Crewdock's pull requests on the forge: reviews, checks, commits and the end."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from crewdock_api.actions.kind import Kinds
from crewdock_api.context import Api
from crewdock_api.delivery import pull_requests, reviews, rework, tasks
from crewdock_api.delivery.facts import SentBack
from crewdock_api.delivery.machines import pull_request as machine
from crewdock_api.delivery.machines.task import FINISHED
from crewdock_api.forges import watches
from crewdock_api.forges.rules import briefs
from crewdock_api.projects import brokers
from crewdock_api.record.columns import now
from crewdock_api.record.tables import (
    HeardRow,
    PlanRow,
    ProjectRow,
    PullRequestRow,
    SessionRow,
    TaskRow,
    WatchRow,
)
from crewdock_api.record.transaction import Reader, Tx
from crewdock_api.runs import continuing
from crewdock_api.sessions import closing
from crewdock_api.sessions.service import reopen
from crewdock_contracts.base import SERVER
from crewdock_contracts.bases import AskAdditions
from crewdock_contracts.events import ForgeHeard
from crewdock_contracts.forges import AskPull, ForgeReview, Pull
from crewdock_contracts.limits import KIB
from crewdock_contracts.requests import AddComment
from crewdock_contracts.subjects import ADDITIONS, READ_PULL
from crewdock_contracts.triggers import forge_person
from crewdock_runtime.text import cap

_MAY_BE_REOPENED = timedelta(days=30)
_COMMENT_BYTES = 16 * KIB


async def followed(reader: Reader, project: ProjectRow) -> list[PullRequestRow]:
    row = PullRequestRow
    query = sa.select(row).filter_by(project_id=project.id).where(row.status != "merged")
    query = query.where((row.status != "closed") | (row.created_at > now() - _MAY_BE_REOPENED))
    rows = await reader.all(query.order_by(row.created_at))
    return [each for each in rows if project.forge and briefs.is_on(project.forge, each.url)]


async def hear(poll: watches.Poll, kinds: Kinds, seen: PullRequestRow) -> None:
    """Each piece of news has a transaction of its own, which also notes that it was heard."""
    assert seen.number is not None
    api, project, watch = poll.api, poll.project, poll.watch
    async with api.read() as reader:
        heard = await reader.all(sa.select(HeardRow.key).filter_by(pull_request_id=seen.id))
    listens = bool(project.triggers) and seen.kind == "code" and seen.status != "closed"
    site = brokers.site_of(api, project)
    asked = AskPull(site=site, number=seen.number, heard=[*heard], feedback=listens)
    pull = await brokers.ask(api, project, READ_PULL, asked)
    if pull.state != ("closed" if seen.status == "closed" else "open"):
        async with poll.recording() as tx:
            await _note_state(tx, seen, pull)
    if pull.state != "open" or seen.kind != "code":
        return
    if pull.head != seen.commit and f"commit:{seen.id}:{pull.head}" not in heard:
        await _take_in(poll, seen)
    for review in pull.reviews:
        async with poll.recording() as tx:
            if await watches.is_new(tx, review.key, pull_request_id=seen.id):
                await _send_back(api, tx, kinds, watch, seen, review)
    is_news = any(check.key not in heard for check in pull.failed) or seen.status == "blocked"
    if listens and is_news:
        async with poll.recording() as tx:
            await _note_checks(tx, watch, await tx.get(PullRequestRow, seen.id), pull)


async def _note_state(tx: Tx, seen: PullRequestRow, pull: Pull) -> None:
    row = await tx.get(PullRequestRow, seen.id)
    if (row.number, row.status) != (seen.number, seen.status):
        return
    if await pull_requests.is_being_merged(tx, row):
        return
    await pull_requests.apply(tx, row, machine.OnTheForge(pull.state, row.base_branch))
    session = await tx.get(SessionRow, row.session_id)
    if pull.state != "open" and row.kind == "code" and session.unattended:
        await closing.close(tx, session, SERVER)


async def _take_in(poll: watches.Poll, seen: PullRequestRow) -> None:
    """A person's commits are merged into the work and gated, so that no push goes over them."""
    api, project = poll.api, poll.project
    async with api.read() as reader:
        session = await reader.get(SessionRow, seen.session_id)
        plan = await reader.get(PlanRow, session.id)
        known = [plan.head, *(task.base for task in await _unfinished(reader, session.id))]
    if not (project.triggers or session.status == "open"):
        return
    work = {"branch": seen.branch, "base": plan.base, "target": seen.base_branch}
    asked = AskAdditions(site=brokers.site_of(api, project), known=[*filter(None, known)], **work)
    found = await brokers.ask(api, project, ADDITIONS, asked)
    if found.commit is None:
        return
    async with poll.recording() as tx:
        row = await tx.get(PullRequestRow, seen.id)
        is_current = row.commit == seen.commit and row.status not in ("merged", "closed")
        key = f"commit:{row.id}:{found.commit}"
        if is_current and await watches.is_new(tx, key, pull_request_id=row.id):
            tx.log(row.session_id, ForgeHeard(text=f"A person pushed {found.commit[:12]}."))
            reopen(tx, session := await tx.get(SessionRow, row.session_id), SERVER)
            await rework.take_in(tx, session, row, found.commit, found.base)


async def _send_back(
    api: Api, tx: Tx, kinds: Kinds, watch: WatchRow, seen: PullRequestRow, review: ForgeReview
) -> None:
    row, by = await tx.get(PullRequestRow, seen.id), forge_person(review.by)
    if review.at < watch.since or row.status in ("merged", "closed"):
        return
    places = [(review.text, None, None), *((c.text, c.path, c.line) for c in review.comments)]
    said = [
        AddComment(text=cap(text, _COMMENT_BYTES), path=path or None, line=line or None)
        for text, path, line in places
        if text.strip()
    ]
    if not said:
        return
    unfinished = await _unfinished(tx, row.session_id)
    if any(task.status == "blocked" or task.waits_for == "answer" for task in unfinished):
        kept = reviews.keep(tx, row, said, review.by, by)
        session = await tx.get(SessionRow, row.session_id)
        await continuing.go_on(
            api, tx, kinds, session, reviews.correction_for(said, row.commit), by
        )
    else:
        kept = await reviews.send_back(tx, row, said, review.by, by)
    heard = await tx.find(HeardRow, (tx.project.id, review.key))
    assert heard is not None
    heard.thread = review.comments[0].thread if review.comments else None
    heard.task_id = (await tasks.of_session(tx, row.session_id))[-1].id
    for comment in kept:
        comment.work_id = heard.task_id


async def _note_checks(tx: Tx, watch: WatchRow, row: PullRequestRow, pull: Pull) -> None:
    """On a pull request from before the triggers, a failure is only noted as heard."""
    if row.commit != pull.head or row.status not in ("open", "blocked"):
        return
    new = [c for c in pull.failed if await watches.is_new(tx, c.key, pull_request_id=row.id)]
    if not pull.failed:
        await pull_requests.apply(tx, row, machine.ChecksCleared())
    if not new or row.created_at < watch.since:
        return
    names = cap(", ".join(check.name for check in new), KIB)
    tx.log(row.session_id, ForgeHeard(text=f"Failed on {row.commit[:12]}: {names}."))
    sent_back = SentBack(row, briefs.correction_for(new), purpose="Mend the failed checks of")
    await pull_requests.apply(tx, row, machine.ChecksFailed(names), if_sent_back=sent_back)


async def _unfinished(reader: Reader, session_id: str) -> Sequence[TaskRow]:
    return [t for t in await tasks.of_session(reader, session_id) if t.status not in FINISHED]
