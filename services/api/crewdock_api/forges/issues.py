"""An issue becomes a session: by a trigger on the forge, or as a person's brief."""

import contextlib

import sqlalchemy as sa

from crewdock_api.actions.kind import Kinds
from crewdock_api.context import Api
from crewdock_api.forges import watches
from crewdock_api.forges.rules import briefs
from crewdock_api.projects import brokers, repository
from crewdock_api.record.columns import new_id
from crewdock_api.record.tables import HeardRow, ProjectRow, SessionRow, TieRow
from crewdock_api.record.transaction import Reader
from crewdock_api.runs import continuing, opening, reading
from crewdock_api.sessions import closing, service
from crewdock_contracts.errors import Refusal
from crewdock_contracts.events import ForgeHeard
from crewdock_contracts.forges import AskIssue, AskTriggers, Issue, Trigger
from crewdock_contracts.requests import OpenSession
from crewdock_contracts.subjects import READ_ISSUE, READ_TRIGGERS
from crewdock_contracts.triggers import ForgeTriggers, IssueLink, forge_person

_PASSING = ("unavailable", "no_broker", "rate_limited")
_EDITED = "The issue may have been edited since the trigger, and its author has no write access."


async def as_brief(
    api: Api, project_id: str, request: OpenSession
) -> tuple[OpenSession, IssueLink | None]:
    """A brief that begins with an issue's address is replaced by that issue."""
    async with api.read() as reader:
        project = await reader.get(ProjectRow, project_id)
    if not (named := briefs.issue_named(request.brief or "", project.forge)):
        return request, None
    number, wish = named
    issue = await _read(api, await repository.imported(api, project_id), number)
    is_named = request.title and not request.title.startswith(("http://", "https://"))
    title = request.title if is_named else briefs.title_of(issue)
    words = {"title": title, "brief": briefs.brief_of(issue, wish)}
    return request.model_copy(update=words), _link(issue)


async def hear(poll: watches.Poll, kinds: Kinds) -> None:
    """The cursor moves only past triggers that are in the record."""
    api, project, watch = poll.api, poll.project, poll.watch
    asked = AskTriggers(site=brokers.site_of(api, project), since=watch.cursor)
    answer = await brokers.ask(api, project, READ_TRIGGERS, asked)
    for trigger in answer.found:
        async with api.read() as reader:
            is_heard = await reader.find(HeardRow, (project.id, trigger.key))
        if not is_heard and trigger.at >= watch.since:
            await _take(poll, kinds, trigger)
    if answer.cursor > watch.cursor:
        async with poll.recording() as tx:
            kept = await watches.watch_of(tx, project.id)
            kept.cursor = max(kept.cursor, answer.cursor)


async def newest_for(reader: Reader, project_id: str, number: int) -> SessionRow | None:
    """Of the sessions that the issue's triggers opened."""
    query = sa.select(SessionRow).join(TieRow).where(SessionRow.project_id == project_id)
    query = query.where(TieRow.issue == number).order_by(SessionRow.created_at.desc())
    return await reader.first(query)


async def _take(poll: watches.Poll, kinds: Kinds, trigger: Trigger) -> None:
    api, project = poll.api, poll.project
    async with api.read() as reader:
        live = await _live_session(api, reader, project, trigger.issue)
    if live:
        return await _follow_up(poll, kinds, live, trigger)
    try:
        issue = await _read(api, project, trigger.issue)
    except Refusal as refusal:
        if refusal.code == "not_found":
            return None
        raise
    assert project.triggers is not None
    try:
        if briefs.was_edited_since(issue, trigger):
            raise Refusal("conflict", _EDITED)
        prepared = await opening.prepare(api, project, _wish(issue, project.triggers))
        return await _open(poll, trigger, issue, prepared)
    except Refusal as refusal:
        if refusal.code in _PASSING:
            raise
        return await _open(poll, trigger, issue, refusal)


async def _open(
    poll: watches.Poll, trigger: Trigger, issue: Issue, prepared: opening.Prepared | Refusal
) -> None:
    """A refusal gets a session too, closed at once, which keeps the cause and tells the issue."""
    api, by = poll.api, forge_person(trigger.by)
    async with poll.recording() as tx:
        if not await watches.is_new(tx, trigger.key):
            return
        if await _live_session(api, tx, poll.project, issue.number):
            return
        if isinstance(prepared, Refusal):
            why = prepared.detail
            session = service.open_session(tx, OpenSession(title=briefs.title_of(issue)), by)
        else:
            why, session = None, await opening.record(tx, api.flow, prepared, by, new_id("ses"))
            for comment in issue.comments:  # The brief holds them, so none is a further wish.
                await watches.is_new(tx, comment.key)
        session.issue = _link(issue)
        tx.add(TieRow(session_id=session.id, issue=issue.number, refusal=why))
        did = "mentioned Crewdock on" if trigger.text else "labelled"
        text = f"{trigger.by} {did} issue #{issue.number}. {why or ''}".strip()
        tx.log(session.id, ForgeHeard(text=text), by)
        if why:
            await closing.close(tx, session, by)


async def _follow_up(poll: watches.Poll, kinds: Kinds, live: SessionRow, trigger: Trigger) -> None:
    """A mention is an answer or a further wish. The label only takes up what has stalled."""
    by = forge_person(trigger.by)
    try:
        async with poll.recording() as tx:
            if await watches.is_new(tx, trigger.key):
                session = await tx.get(SessionRow, live.id)
                await continuing.go_on(poll.api, tx, kinds, session, trigger.text or "", by)
    except Refusal as refusal:
        if refusal.code in _PASSING:
            raise
        with contextlib.suppress(Refusal):
            async with poll.recording() as tx:
                if await watches.is_new(tx, trigger.key):
                    text = f"What {trigger.by} asked on the issue was refused. {refusal.detail}"
                    tx.log(live.id, ForgeHeard(text=text), by)


async def _live_session(
    api: Api, reader: Reader, project: ProjectRow, number: int
) -> SessionRow | None:
    """The issue's session, while it is open or its pull request is."""
    session = await newest_for(reader, project.id, number)
    if not (session and session.issue and project.forge):
        return None
    code = (await reading.standings(reader, api.flow, [session.id]))[session.id].code
    is_live = session.status == "open" or (code and code.status not in ("merged", "closed"))
    return session if is_live and briefs.is_on(project.forge, session.issue.url) else None


async def _read(api: Api, project: ProjectRow, number: int) -> Issue:
    asked = AskIssue(site=brokers.site_of(api, project), number=number)
    return await brokers.ask(api, project, READ_ISSUE, asked)


def _wish(issue: Issue, triggers: ForgeTriggers) -> OpenSession:
    return OpenSession(
        title=briefs.title_of(issue),
        brief=briefs.brief_of(issue),
        route=triggers.route,
        unattended=True,
        budget_usd=triggers.budget_usd,
    )


def _link(issue: Issue) -> IssueLink:
    return IssueLink(number=issue.number, url=issue.url)
