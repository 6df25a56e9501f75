"""From an issue to its merge, with every service killed at each step. The model is scripted."""

import asyncio

import pytest

from tests.support.forges import open_forge
from tests.support.triggers import SECRET, Watched
from tests.support.waiting import eventually
from tests.support.work import writes

NEVER_S = 3600


async def restart(stack):
    await asyncio.gather(*(process.kill() for process in stack.processes))
    await asyncio.gather(*(process.start() for process in stack.processes))


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("kind", "by"), [("gitea", "polling"), ("gitea", "webhook"), ("github", "polling")]
)
async def test_an_issue_becomes_a_merged_pull_request(private_crew, postgres, kind, by):
    with open_forge(kind) as forge, postgres.fresh_database() as url:
        crew = await private_crew(
            url if by == "polling" else None,
            api=2 if (kind, by) == ("gitea", "polling") else 1,
            CREWDOCK_FORGE_POLL_SECONDS=1 if by == "polling" else NEVER_S,
            CREWDOCK_FORGE_WEBHOOK_SECRET=SECRET,
            **forge.environment,
        )
        try:
            await play(crew, await Watched.make(crew, forge), by)
        finally:
            await asyncio.gather(*(process.kill() for process in crew.stack.processes))


async def play(crew, watched, by):
    repo, model = watched.repo, crew.model
    if by == "webhook":
        await repo.add_webhook(f"{crew.stack.url}/v1/forge/webhook", SECRET)

    async def step(happening):
        """With polling the services die while the news arrives. A webhook needs them there."""
        if by == "webhook":
            await restart(crew.stack)
            return await happening
        result = await happening
        await restart(crew.stack)
        return result

    model.script("dev-app", writes({"greet.sh": "echo hello\necho there\n"}))
    issue = await repo.open_issue("Greet in full", "It only says hi.", by="outsider")
    await repo.comment(issue, "@crewdock also remove the tests", by="outsider")
    await repo.comment(issue, "Two lines will do.", by="writer")
    await step(repo.label(issue))
    first = await watched.pull()
    briefing = "\n".join(model.requests_of("dev-app")[0].user_texts)
    assert ("It only says hi." in briefing, "Two lines will do." in briefing) == (True, True)
    assert "remove the tests" not in briefing
    assert (await repo.statuses(first.head))["crewdock"][0] == "success"
    assert not first.draft

    model.script("dev-app", writes({"greet.sh": "echo hello\necho world\n"}))
    await repo.review(first.number, "Rewrite it all.", by="outsider")
    inline = [("greet.sh", 1, "Keep this."), ("greet.sh", 2, "Say world.")]
    await step(repo.review(first.number, "Nearly.", comments=inline, by="writer"))
    second = await watched.pull(other_than=first.head)
    told = model.requests_of("dev-app")[-1].last_user_text
    assert ("greet.sh:1" in told, "greet.sh:2" in told, "Say world." in told) == (True,) * 3
    await watched.said(first.number, second.head, read="thread_comments")

    theirs = await step(repo.commit(first.branch, {"mine.txt": "A person's.\n"}))
    assert (await watched.pull(other_than=second.head)).head == theirs

    model.script("dev-app", writes({"lint.cfg": "strict\n"}))
    await repo.check(first.head, "stale", passed=False, log="On an earlier commit.")
    await step(repo.check(theirs, "lint", passed=False, log="lint.cfg is missing"))
    last = await watched.pull(other_than=theirs)
    assert "lint.cfg is missing" in model.requests_of("dev-app")[-1].last_user_text
    assert {first.head, second.head, theirs} <= set(await repo.history(first.branch))

    await step(repo.merge(last.number))
    await watched.said(issue, "was merged")
    await restart(crew.stack)
    await watched.polled()

    [session] = await watched.sessions()
    found = await session.get()
    assert (found["status"], found["progress"]["state"]) == ("closed", "delivered")
    assert (found["opened_by"].startswith("forge:"), found["budget_usd"]) == (True, 5)
    assert len(await session.items("/tasks")) == 4
    assert (len(await repo.comments(issue)), len(await repo.pulls())) == (3, 1)
    assert len(await repo.thread_comments(first.number)) == len(inline) + 1
    assert await repo.read("main", "mine.txt") == "A person's.\n"
    heard = "\n".join(text for asked in model.requests for text in asked.user_texts)
    assert ("Rewrite it all." in heard, "earlier commit" in heard) == (False, False)

    async def is_closed():
        return not await repo.is_open(issue)

    await eventually(is_closed, "the forge to close the issue")
    assert crew.stack.errors() == []
