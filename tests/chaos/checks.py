"""What must hold after any faults. Each check reads what was left behind, and yields violations."""

from collections import Counter
from dataclasses import dataclass

from tests.chaos.chain import GAVE_UP, Chain, matching
from tests.chaos.script import CONVENTION, ENTRY, SIDES

_CUT_SHORT = ("interrupted", "unknown", "not_started")


@dataclass(frozen=True)
class Remains:
    """Of one chain, read afresh once every fault is healed."""

    chain: Chain
    log: list
    session: dict
    container: dict
    pull_requests: list
    sandboxes: list
    ledger: list
    merged_files: list

    def payloads(self, type, **payload):
        return [event["payload"] for event in matching(self.log, type, **payload)]


def no_acknowledged_event_is_lost(left):
    if [event["seq"] for event in left.log] != list(range(1, left.session["last_seq"] + 1)):
        yield "The log's numbers have a gap or a repeat."
    if left.chain.read != left.log[: len(left.chain.read)]:
        yield "An event that was read has gone or changed."
    if left.chain.streamed != left.log:
        yield f"The stream sent {len(left.chain.streamed)} events, not the log's {len(left.log)}."
    texts = Counter(message["text"] for message in left.payloads("user.message"))
    for text in left.chain.accepted:
        if texts[text] != 1:
            yield f"The accepted message {text!r} was delivered {texts[text]} times."


def no_effect_ran_twice(left):
    yield from _once("The command", left.ledger)
    yield from _once("The end of", [p["action_id"] for p in left.payloads("action.ended")])
    yield from _once("The pull request for", [p["kind"] for p in left.pull_requests])
    yield from _once("The offer to", [p["to_agent"] for p in left.payloads("handoff.offered")])
    yield from _once("The kickoff of", [e["thread"] for e in _kickoffs(left.log)])
    yield from _once(
        "The task", {p["task_id"]: p["title"] for p in left.payloads("task.status")}.values()
    )
    yield from _once("The state", [p["status"] for p in left.payloads("container.status")])


def the_log_agrees_with_the_ledger(left):
    statuses = {result["call_id"]: result["status"] for result in left.payloads("tool.result")}
    told = {
        ENTRY.match(call["args"]["command"])[1]: statuses.get(call["call_id"])
        for call in left.payloads("tool.call", tool="terminal")
    }
    for entry in told.keys() | left.ledger:
        status, ran = told.get(entry), entry in left.ledger
        if status not in ("interrupted", "unknown") and ran != (status == "ok"):
            yield f"{entry} {'ran' if ran else 'did not run'}, and its result is {status}."


def each_call_has_one_result(left):
    calls = Counter(call["call_id"] for call in left.payloads("tool.call"))
    results = Counter(result["call_id"] for result in left.payloads("tool.result"))
    for call_id in calls | results:
        if (calls[call_id], results[call_id]) != (1, 1):
            yield f"{call_id} has {calls[call_id]} calls and {results[call_id]} results."


def no_outage_passes_for_a_refusal(left):
    """The script makes no mistake, so nothing may fail. A call may be cut short, and say so."""
    for result in left.payloads("tool.result"):
        if (
            result["status"] not in ("ok", *_CUT_SHORT)
            and "before it started" not in result["content"]
        ):
            yield f"{result['tool']} was answered: {result['content']}"
    for error in left.payloads("agent.error"):
        if error["reason"] not in ("turn_interrupted", GAVE_UP):
            yield f"A turn failed: {error['message']}"
    for failure in left.payloads("repository.failed"):
        yield f"The import failed: {failure['message']}"
    for briefing in matching(left.log, "agent.briefed"):
        if briefing["thread"] != "creative" and CONVENTION not in briefing["payload"]["text"]:
            yield f"The briefing of {briefing['thread']} lacks AGENTS.md."


def no_turn_is_stuck(left):
    started = Counter(event["turn_id"] for event in matching(left.log, "turn.started"))
    done = Counter(event["turn_id"] for event in matching(left.log, "agent.done"))
    for turn_id in started | done:
        if (started[turn_id], done[turn_id]) != (1, 1):
            yield f"{turn_id} started {started[turn_id]} times and ended {done[turn_id]} times."
    if left.session["busy"] or any(agent["status"] != "idle" for agent in left.session["agents"]):
        yield f"The session is not at rest: {left.session['agents']}"


def docker_agrees_with_the_record(left):
    found = [(sandbox["Id"], sandbox["State"]) for sandbox in left.sandboxes]
    recorded = [(left.container["container_id"], left.container["status"])]
    if found != recorded:
        yield f"Docker has {found}, and the record {recorded}."


def the_chain_finished(left):
    if left.chain.stopped_by:
        yield f"{left.chain.stopped_by} Its last event: {str(left.log[-1:])[:400]}"
    elif missing := {"Dockerfile", *(f"{side}/done" for side in SIDES)} - set(left.merged_files):
        yield f"The default branch lacks {sorted(missing)}."


CHECKS = (
    no_acknowledged_event_is_lost,
    no_effect_ran_twice,
    the_log_agrees_with_the_ledger,
    each_call_has_one_result,
    no_outage_passes_for_a_refusal,
    no_turn_is_stuck,
    docker_agrees_with_the_record,
    the_chain_finished,
)


def violations(left):
    return [
        f"{check.__name__}: {left.chain.name}: {text}" for check in CHECKS for text in check(left)
    ]


def _kickoffs(log):
    """A task that is retried has a correction, so each thread has one kickoff."""
    return matching(log, "turn.started", kind="kickoff")


def _once(what, names):
    return [f"{what} {name} came {n} times." for name, n in Counter(names).items() if n > 1]
