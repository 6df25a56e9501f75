"""What must hold after any faults. Each check reads what was left behind, and yields violations."""

import re
from collections import Counter
from dataclasses import dataclass

from crewdock_broker.sandbox.spec import CHECKOUT
from tests.chaos.jobs import Job, matching
from tests.chaos.script import CONVENTION, ENTRY

GAVE_UP = "turn_abandoned"
_CUT_SHORT = ("interrupted", "unknown", "not_started")
_COSTS = {
    "": "engines in a row died",
    "docker": "The container is (failed|not started)|container is not running|shell was killed",
    "broker's disk": "disk is full",
    "runner": "runner is not connected",
}
"""By the target of a fault, what it may cost: the words with which a command or a session ends."""


@dataclass(frozen=True)
class OnTheForge:
    sessions: list
    pulls: list
    issue_comments: list
    pull_comments: list
    statuses: list
    """Each that was ever set on a commit of its pull request, with that commit."""


@dataclass(frozen=True)
class Remains:
    """Of one job, read afresh once every fault is healed."""

    job: Job
    struck: set
    """The targets of the run's faults."""
    log: list
    session: dict
    container: dict
    pull_requests: list
    sandboxes: list
    ledger: list
    files: list
    forge: OnTheForge | None

    def payloads(self, type, **payload):
        return [event["payload"] for event in matching(self.log, type, **payload)]

    def is_a_cost(self, text):
        return any(
            re.search(words, text)
            for target, words in _COSTS.items()
            if any(each.startswith(target) for each in self.struck)
        )


def no_acknowledged_event_is_lost(left):
    if [event["seq"] for event in left.log] != list(range(1, left.session["last_seq"] + 1)):
        yield "The log's numbers have a gap or a repeat."
    if left.job.read != left.log[: len(left.job.read)]:
        yield "An event that was read has gone or changed."
    if left.job.streamed != left.log:
        yield f"The stream sent {len(left.job.streamed)} events, not the log's {len(left.log)}."
    said = [*left.payloads("user.message"), *left.payloads("session.continued")]
    texts = Counter(message["text"] for message in said)
    for text in left.job.accepted:
        if texts[text] != 1:
            yield f"The accepted message {text!r} was delivered {texts[text]} times."


def no_effect_ran_twice(left):
    yield from _once("The command", left.ledger)
    yield from _once("The end of", [p["action_id"] for p in left.payloads("action.ended")])
    yield from _once("The pull request for", [p["kind"] for p in left.pull_requests])
    yield from _once("The offer to", [p["to_agent"] for p in left.payloads("handoff.offered")])
    kickoffs = matching(left.log, "turn.started", kind="kickoff")
    yield from _once("The kickoff of", [event["thread"] for event in kickoffs])
    if len(tasks := {p["task_id"] for p in left.payloads("task.status")}) > left.job.tasks:
        yield f"There are {len(tasks)} tasks, not {left.job.tasks}."
    if "docker" not in left.struck and left.job.kind == "team":
        yield from _once("The state", [p["status"] for p in left.payloads("container.status")])


def the_forge_has_each_thing_once(left):
    if (forge := left.forge) and not left.job.stopped_by:
        for what in ("sessions", "pulls", "issue_comments", "pull_comments"):
            if len(found := getattr(forge, what)) != 1:
                yield f"It has {len(found)} {what.replace('_', ' ')}: {str(found)[:400]}"
        yield from _once("The status", forge.statuses)
        for pull in forge.pulls:
            if pull.state != "merged" or pull.head not in {each[0] for each in forge.statuses}:
                yield f"Its pull request is {pull.state}, with the statuses {forge.statuses}."


def the_log_agrees_with_the_ledger(left):
    results = {result["call_id"]: result for result in left.payloads("tool.result")}
    told = {
        ENTRY.match(call["args"]["command"])[1]: results.get(call["call_id"])
        for call in left.payloads("tool.call", tool="terminal")
    }
    for entry in told.keys() | left.ledger:
        result, ran = told.get(entry) or {"status": None, "content": ""}, entry in left.ledger
        if result["status"] in ("interrupted", "unknown") or left.is_a_cost(result["content"]):
            continue
        if ran != (result["status"] == "ok"):
            yield f"{entry} {'ran' if ran else 'did not run'}, and its result is {result}."


def each_call_has_one_result(left):
    calls = Counter(call["call_id"] for call in left.payloads("tool.call"))
    results = Counter(result["call_id"] for result in left.payloads("tool.result"))
    for call_id in calls | results:
        if (calls[call_id], results[call_id]) != (1, 1):
            yield f"{call_id} has {calls[call_id]} calls and {results[call_id]} results."


def no_outage_passes_for_a_refusal(left):
    """The script makes no mistake, so nothing may fail. A call may be cut short, and say so."""
    for result in left.payloads("tool.result"):
        is_excused = "before it started" in result["content"] or left.is_a_cost(result["content"])
        if result["status"] not in ("ok", *_CUT_SHORT) and not is_excused:
            yield f"{result['tool']} was answered: {result['content']}"
    for error in left.payloads("agent.error"):
        is_paused = error["reason"] == "container_not_running" and left.is_a_cost(error["message"])
        if error["reason"] not in ("turn_interrupted", GAVE_UP) and not is_paused:
            yield f"A turn failed: {error['message']}"
    for failure in left.payloads("repository.failed"):
        yield f"The import failed: {failure['message']}"
    for turn in matching(left.log, "turn.started", kind="correction"):
        if not left.job.helped and left.job.kind == "team":
            yield f"{turn['thread']} was sent back to correct sound work."
    for briefing in matching(left.log, "agent.briefed"):
        is_first = briefing == next(
            e for e in matching(left.log, "agent.briefed") if e["thread"] == briefing["thread"]
        )
        lacks = CONVENTION not in briefing["payload"]["text"]
        if is_first and lacks and briefing["thread"] != "creative":
            yield f"The briefing of {briefing['thread']} lacks AGENTS.md."
    for request in left.pull_requests:
        verdict = request["evidence"]["verdict"]
        if request["kind"] == "code" and not left.job.stopped_by and verdict != "passed":
            yield f"Sound work has the verdict {verdict}."


def a_person_is_needed_only_for_a_named_fault(left):
    """After a full disk, work goes on by itself."""
    for why in dict.fromkeys(left.job.helped):
        if "disk is full" in why or not left.is_a_cost(why):
            yield why


def no_turn_is_stuck(left):
    started = Counter(event["turn_id"] for event in matching(left.log, "turn.started"))
    done = Counter(event["turn_id"] for event in matching(left.log, "agent.done"))
    for turn_id in started | done:
        if (started[turn_id], done[turn_id]) != (1, 1):
            yield f"{turn_id} started {started[turn_id]} times and ended {done[turn_id]} times."
    if left.session["busy"] or any(agent["status"] != "idle" for agent in left.session["agents"]):
        yield f"The session is not at rest: {left.session['agents']}"


def docker_agrees_with_the_record(left):
    """About the project's own container. One that died stays, for its log."""
    own = [box for box in left.sandboxes if CHECKOUT not in box["Labels"]]
    running = [box["Id"] for box in own if box["State"] == "running"]
    recorded = [left.container["container_id"]] if left.container["status"] == "running" else []
    if running != recorded or len(own) > 1:
        found = [(box["Id"], box["State"]) for box in own]
        yield f"Docker has {found}, and the record {left.container}."


def the_job_finished(left):
    if left.job.stopped_by:
        last = str(left.log[-1:])[:400]
        yield f"{left.job.stopped_by} It says {left.session['progress']}, after {last}"
    elif missing := set(left.job.files) - set(left.files):
        yield f"Its branch lacks {sorted(missing)}."


CHECKS = (
    no_acknowledged_event_is_lost,
    no_effect_ran_twice,
    the_forge_has_each_thing_once,
    the_log_agrees_with_the_ledger,
    each_call_has_one_result,
    no_outage_passes_for_a_refusal,
    a_person_is_needed_only_for_a_named_fault,
    no_turn_is_stuck,
    docker_agrees_with_the_record,
    the_job_finished,
)


def violations(left):
    return [
        f"{check.__name__}: {left.job.name}: {text}" for check in CHECKS for text in check(left)
    ]


def _once(what, names):
    return [f"{what} {name} came {n} times." for name, n in Counter(names).items() if n > 1]
