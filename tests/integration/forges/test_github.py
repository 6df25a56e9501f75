"""What is particular to GitHub, on the stand-in. None of it has met the live service."""

import asyncio
from datetime import datetime, timedelta

import pytest

from crewdock_broker.repository.store import exclusively
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.errors import Refusal
from tests.integration.forges.receiver import Receiver
from tests.support.waiting import eventually


@pytest.fixture
def forge(github):
    return github


@pytest.fixture
def server(github):
    return github.server


def once_after(server, path, act):
    """Something happens between two of Crewdock's requests."""

    def hook(request):
        if path in request.path:
            server.after_answering = lambda request: None
            act()

    server.after_answering = hook


def spread_over_hours(repo, project, count):
    """Labelled issues, so far apart that no overlap of two polls would bring back a missed one."""
    numbers = [repo.open_issue("A", "", labelled=True) for _ in range(count)]
    for number in numbers:
        issue = repo.records.issues[number]
        at = f"{project.began - timedelta(hours=count + 1 - number):%FT%TZ}"
        issue["created_at"] = issue["updated_at"] = issue["events"][0]["created_at"] = at
    project.began -= timedelta(days=1)
    return numbers


async def test_no_trigger_is_lost_when_the_list_shifts_between_pages(server, repo, project):
    *numbers, newest = spread_over_hours(repo, project, 8)
    once_after(server, "/issues?", lambda: repo.close(newest))

    first = await project.poll()

    assert [each.issue for each in first.found] == numbers
    assert await project.triggers(first.cursor) == [(numbers[-1], "writer", None)]


async def test_what_happens_during_a_poll_is_found_by_the_next(server, repo, project):
    quiet, busy = repo.open_issue("Quiet", ""), repo.open_issue("Busy", "", labelled=True)
    once_after(server, "/issues?", lambda: (repo.label(quiet), repo.comment(busy, "Later")))

    first = await project.poll()

    assert [each.issue for each in first.found] == [busy]
    assert quiet in [each.issue for each in (await project.poll(first.cursor)).found]


async def test_a_time_in_the_future_does_not_carry_the_cursor_there(repo, project):
    repo.records.issues[repo.open_issue("Imported", "")]["updated_at"] = "2999-01-01T00:00:00Z"

    cursor = (await project.poll()).cursor

    assert cursor <= datetime.now(cursor.tzinfo)


async def test_while_nothing_happens_every_request_gets_304(forge, server, repo, project):
    spread_over_hours(repo, project, 4)
    opened = await project.propose()
    repo.comment(repo.open_issue("A", "", labelled=True), "@crewdock", "outsider")
    repo.review(opened.number, "No", [("new.py", 1, "Why?")] * 4)
    repo.check(opened.commit, "tests", False, "Failed")
    cursor, pull = (await project.poll()).cursor, await project.pull(opened.number)
    heard = [each.key for each in (*pull.reviews, *pull.failed)]
    settled = await project.poll(cursor)
    used, forge.requests[:] = server.quota.used, []

    assert await project.poll(cursor) == settled
    await project.pull(opened.number, heard)

    assert (settled.cursor, server.quota.used) == (cursor, used)
    assert {request.status for request in forge.requests} == {304}


async def test_a_full_page_that_has_not_changed_hides_no_new_one(server, repo, project):
    server.page_size, server.links_unchanged_pages = 100, False
    number = repo.open_issue("A", "")
    for _ in range(100):
        repo.comment(number, "Chatter")
    assert await project.triggers() == []

    repo.comment(number, "@crewdock")

    assert await project.triggers() == [(number, "writer", "@crewdock")]


async def test_a_link_to_another_origin_is_not_followed(server, repo, project):
    numbers = [repo.open_issue("A", "", labelled=True) for _ in range(4)]
    with Receiver() as elsewhere:
        server.links_to = elsewhere.url

        assert [issue for issue, _, _ in await project.triggers()] == numbers
    assert elsewhere.received.empty()


async def test_a_lost_answer_doubles_no_status(server, repo, project):
    commit = (await project.propose()).commit

    server.lose_next_answer = True
    await project.report(commit, "passed")
    await project.report(commit, "failed")

    assert repo.statuses_ever(commit) == [("success", "Said"), ("failure", "Said")]


async def test_a_lost_answer_doubles_no_comment(server, repo, project):
    number = (await project.propose()).number
    repo.review(number, "", [("new.py", 1, "Why?")])
    thread = (await project.pull(number)).reviews[0].comments[0].thread

    for key, where in (("progress", None), ("answer", thread)):
        server.lose_next_answer = True
        await project.say(number, "Once", key, where)

    assert (len(repo.comments(number)), len(repo.thread_comments(number))) == (1, 2)


@pytest.mark.parametrize("kind", ["primary", "secondary"])
async def test_under_a_rate_limit_reads_are_refused_and_nothing_is_sent(forge, project, kind):
    forge.limit(kind, 600)
    forge.server.authorizations.clear()

    for asking in (project.poll(), project.issue(1), project.pull(1)):
        with pytest.raises(Refusal, match=r"until \d{4}-.* UTC") as refused:
            await asking
        assert refused.value.code == "rate_limited"
    waiting = asyncio.create_task(project.propose())
    project.stop.set()
    with pytest.raises(EffectFailed, match="stopped while it waited"):
        await waiting

    assert len(forge.server.authorizations) == 1


async def test_an_effect_waits_for_a_rate_limit_without_the_repositorys_lock(forge, project):
    await project.ensure()
    forge.limit("secondary", 600)
    waiting = asyncio.create_task(project.propose())
    await eventually(lambda: forge.requests, "the refusal")

    assert await exclusively(project.folders, lambda store: store.default_branch) == "main"

    assert not waiting.done()
    waiting.cancel()


@pytest.mark.parametrize("kind", ["primary", "secondary"])
async def test_effects_go_on_in_order_once_a_rate_limit_ends(forge, repo, project, kind):
    forge.limit(kind, 1)
    number = (await project.propose()).number
    forge.limit(kind, 1)

    await asyncio.gather(*(project.say(number, text) for text in ("One", "Two", "Three")))

    assert [comment.split()[-1] for comment in repo.comments(number)] == ["Three"]
    assert sum(request.status in (403, 429) for request in forge.requests) == 2
    assert forge.while_limited == []


async def test_a_jobs_log_comes_from_another_origin_without_the_token(server, repo, project):
    opened = await project.propose()
    noise = "".join(f"line {n}\n" for n in range(20_000))
    repo.check(opened.commit, "tests", False, f"{noise}##[error]Exit 1.\nPost job cleanup.\nrm -r")

    [failed] = (await project.pull(opened.number)).failed

    assert failed.log.startswith("line 1")
    assert failed.log.endswith("line 19999\n##[error]Exit 1.")
    assert 8000 < len(failed.log) <= 8192
    assert server.storage.authorizations == [None]


async def test_a_check_with_no_log_speaks_for_itself_and_its_link_is_not_fetched(
    server, repo, project
):
    opened, records = await project.propose(), repo.records
    server.forbidden = {"actions_download_job_logs_for_workflow_run"}
    repo.check(opened.commit, "job", False, "Unreadable")
    output = {"title": "2 problems", "summary": "See below."}
    records.run_check(opened.commit, "scan", "timed_out", "scanner", output=output)
    for name, conclusion in (("stopped", "cancelled"), ("running", None), ("aside", "skipped")):
        records.run_check(opened.commit, name, conclusion, "scanner")
    with Receiver() as ci:
        status = {"context": "ci", "state": "error", "description": "Broke", "target_url": ci.url}
        records.set_status(opened.commit, **status)

        failed = (await project.pull(opened.number)).failed

    logs = {each.name: each.log for each in failed}
    assert logs == {"ci": "Broke", "job": "", "scan": "2 problems\n\nSee below."}
    assert (failed[0].url, ci.received.empty()) == (ci.url, True)


@pytest.mark.parametrize("forbidden", [set(), {"checks_list_for_ref"}])
async def test_jobs_are_told_apart_by_workflow_with_or_without_access_to_checks(
    server, repo, project, forbidden
):
    opened, server.forbidden = await project.propose(), forbidden
    for workflow, conclusion in (("web", "failure"), ("api", "failure"), ("api", "success")):
        repo.records.run_workflow(opened.commit, "test", conclusion, f"Of {workflow}", workflow)

    assert [each.log for each in (await project.pull(opened.number)).failed] == ["Of web"]


async def test_a_plan_without_drafts_gets_a_pull_request_that_is_ready(repo, project):
    repo.records.has_drafts = False

    for title in ("Opened", "Updated"):
        await project.propose(title=title, draft=True)

    assert [(pull.title, pull.draft) for pull in repo.pulls()] == [("Updated", False)]
