"""What `run` does next, from how a session stands."""

import pytest

from crewdock_cli.run.decisions import granted_by_flag
from crewdock_cli.run.job import Job, source_of
from crewdock_cli.run.standing import (
    Confirm,
    Finished,
    NeedsModel,
    Standing,
    Turns,
    Wait,
    next_step,
)
from crewdock_contracts import events
from crewdock_contracts.resources import Container, Handoff, PullRequest, SessionDetail, Task
from tests.unit.cli.samples import action, event

BOTH = ("infra", "dev-lead")


def step(reached=BOTH, container="running", busy=False, log=(), has_model=True, **rest):
    turns = Turns()
    for each in log:
        turns.note(each)
    now = Standing(
        session=SessionDetail.model_construct(status="open", busy=busy, recipient="architect"),
        handoffs=[Handoff.model_construct(to_agent=to, status="accepted") for to in reached],
        container=Container.model_construct(status=container, failure_reason="no such image"),
        **{"pending": [], "tasks": [], "pull_requests": [], "architecture": None, **rest},
    )
    return next_step(now, turns, has_model)


def task(name, status, depends_on=()):
    return Task.model_construct(
        id=name, title=name, status=status, detail="tests failed", depends_on=depends_on
    )


def code(status):
    return PullRequest.model_construct(kind="code", status=status, detail=None)


def test_an_open_pull_request_ends_the_run_once_nothing_is_busy():
    assert step(pull_requests=[code("open")]) == Finished(code("open"))
    assert step(pull_requests=[code("open")], busy=True) == Wait()


def test_a_merge_that_a_person_proposed_is_left_to_them():
    merge = action("git_merge", {"pull_request_id": "pr_1"})

    assert isinstance(step(pull_requests=[code("open")], pending=[merge]), Finished)


def test_an_architecture_is_confirmed_unless_the_architect_failed_or_asked():
    before = {"reached": (), "container": None, "architecture": "from an earlier session"}
    error = events.AgentError(reason="x", message="The key was refused.", origin="model")
    failed = [event(error), event(events.AgentDone(outcome="failed"))]
    asked = [event(events.QuestionsAsked(questions=[]))]

    assert isinstance(step(**before), Confirm)
    assert "The key was refused." in step(**before, log=failed).why
    assert step(**before, log=asked).agent == "architect"
    assert isinstance(
        step(**before, log=[*failed, event(events.TurnStarted(kind="message"))]), Confirm
    )


def test_a_failed_container_is_the_reason_given():
    stalled = step(reached=["infra"], container="failed")

    assert (stalled.why, stalled.restart) == ("The container is failed: no such image", True)


def test_an_offer_that_the_server_still_owes_is_waited_for():
    assert step(reached=["infra"]).due


def test_without_a_model_the_run_ends_at_the_running_container():
    assert step(reached=["infra"], has_model=False) == NeedsModel()


def test_a_blocked_task_ends_the_run_only_when_no_other_can_go_on():
    blocked = task("a", "blocked")

    assert not step(tasks=[blocked, task("b", "queued", ["a"])]).due
    assert step(tasks=[blocked, task("b", "queued")]).due
    assert step(tasks=[blocked]).retry == (blocked,)


def test_merged_tasks_with_a_blocked_pull_request_are_not_a_finish():
    stalled = step(tasks=[task("a", "merged")], pull_requests=[code("blocked")])

    assert (stalled.why, stalled.due) == ("The pull request is blocked.", False)


@pytest.mark.parametrize(
    ("proposed", "by_yes", "by_allow_network"),
    [
        (action("propose_execution_plan"), True, False),
        (action("propose_execution_plan", ceiling="More agents than the cap."), False, False),
        (action("container_network", ceiling="Granting the network."), False, True),
        (action("terminal"), False, False),
        (action("container_start"), False, False),
        (action("git_merge"), False, False),
    ],
)
def test_each_flag_grants_only_its_own_decision(proposed, by_yes, by_allow_network):
    assert granted_by_flag(proposed, Job("/r", "b", yes=True)) == by_yes
    assert granted_by_flag(proposed, Job("/r", "b", allow_network=True)) == by_allow_network


def test_every_spelling_of_a_folder_is_the_same_repository(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    monkeypatch.chdir(tmp_path)

    spellings = {source_of(each, "container") for each in ("real", "./real/", "link")}

    assert spellings == {str(tmp_path / "real")}
    assert Job(source_of("git@example.test:team/shop.git", "container"), "").name == "shop"
