"""Sending, queueing and stopping, with a scripted model."""

import asyncio
import json
from collections import Counter

import pytest

from tests.support.crew import ok, refusal
from tests.support.model import Call, Reply
from tests.support.talk import assert_settled, column, kick_off, payloads, say


@pytest.fixture
async def busy(crew):
    """A session whose Creative waits for the model, until `busy.held` is released."""
    session = await crew.session()
    session.held = crew.model.hold("creative")
    ok(await session.send("creative", "First."))
    await session.held.reached.wait()
    return session


async def test_a_message_that_cannot_be_delivered_is_refused_by_name(crew):
    session = await crew.session()

    assert refusal(await session.post("/messages", text="Hi.")) == (422, "agent_missing")
    assert refusal(await session.send("creative", " \n")) == (422, "empty_message")
    assert refusal(await session.send("infra-workflows")) == (422, "agent_not_conversational")
    assert refusal(await session.send("dev-api")) == (422, "agent_not_conversational")
    assert refusal(await session.send("infra")) == (409, "agent_not_active")
    await session.close()
    assert refusal(await session.send("creative")) == (409, "session_closed")
    assert crew.model.requests == []


async def test_a_message_is_accepted_with_working_stored_and_without_waiting_for_the_turn(crew):
    crew.model.hold("creative")
    session = await crew.session()

    assert (await session.send("creative")).status_code == 202

    assert await column(session, "agent.status", "status") == ["working"]


async def test_the_recipient_is_the_agent_that_was_activated_last(crew):
    session = await crew.session()
    await say(session, agent="creative")
    await kick_off(session, "staff")
    await say(session, agent="creative")

    assert (await session.get())["recipient"] == "staff"
    assert await column(session, "turn.started", "kind") == ["message", "kickoff", "message"]
    assert len(await session.events("agent.briefed")) == 2


async def test_a_message_during_a_turn_is_refused_on_the_record_and_no_model_sees_it(crew, busy):
    assert refusal(await busy.send("creative", "Too soon.")) == (409, "turn_in_progress")
    busy.held.release()
    await busy.until_done("creative")
    await say(busy, "Second.", "creative")
    await say(busy, "And you?", "product-owner")

    assert await column(busy, "agent.error", "reason") == ["turn_in_progress"]
    assert not any("Too soon." in json.dumps(asked.body) for asked in crew.model.requests)


async def test_ten_queued_messages_are_read_together_but_not_a_cancelled_one(crew, busy):
    queued = [ok(await busy.send("creative", f"No. {n}", if_busy="queue")) for n in range(10)]
    assert refusal(await busy.send("creative", if_busy="queue")) == (409, "queue_full")
    ok(await crew.http.delete(f"{busy.path}/queue/{queued[0]['id']}"))

    busy.held.release()
    await busy.until("agent.status", status="idle")

    assert crew.model.requests[1].user_texts[2:] == [f"No. {n}" for n in range(1, 10)]
    assert await column(busy, "agent.status", "status") == ["working", "working", "idle"]
    assert len(await busy.events("agent.done")) == 2


async def test_an_interrupting_message_stops_the_turn_and_starts_the_next(crew, busy):
    ok(await busy.send("creative", "Instead.", if_busy="interrupt"))

    await busy.until("agent.status", status="idle")
    await crew.model.until_hung_up()
    assert await column(busy, "agent.done", "outcome") == ["stopped", "completed"]
    assert crew.model.requests[1].user_texts[1:] == ["First.", "Instead."]


async def test_stop_ends_the_model_request_and_with_no_turn_does_nothing(crew, busy):
    assert await busy.stop("creative") == {"stopped": True}

    await assert_settled(busy, "creative")
    await crew.model.until_hung_up()
    log = await busy.events()
    assert await busy.stop("creative") == {"stopped": False}
    assert await busy.events() == log
    assert await column(busy, "agent.error", "reason") == ["stopped"]


async def test_closing_a_session_abandons_its_turn_and_what_was_queued(crew, busy):
    ok(await busy.send("creative", "Later.", if_busy="queue"))

    await busy.close()

    await assert_settled(busy, "creative")
    await crew.model.until_hung_up()
    assert len(await busy.events("turn.started")) == 1


async def test_fifty_simultaneous_messages_start_one_turn(crew_on_both):
    crew_on_both.model.hold("creative")
    session = await crew_on_both.session()

    answers = await asyncio.gather(*(session.send("creative", f"No. {n}") for n in range(50)))

    assert Counter(map(refusal, answers)) == {(202, None): 1, (409, "turn_in_progress"): 49}
    assert len(await session.events("user.message")) == 1


async def test_text_that_no_database_holds_is_stored_and_shown(crew_on_both):
    crew_on_both.model.script("creative", "nul \0 in a reply")
    session = await crew_on_both.session()
    body = '{"agent": "creative", "text": "nul \\u0000 and half a pair \\ud83d"}'

    headers = {"Content-Type": "application/json"}
    ok(await session.http.post(f"{session.path}/messages", content=body, headers=headers))
    await session.until_done("creative")

    assert crew_on_both.model.requests[0].last_user_text == "nul \ufffd and half a pair \ufffd"
    assert await column(session, "agent.response", "text") == ["nul \ufffd in a reply"]


async def frames(response):
    frame = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            frame[name] = value
        else:
            if "data" in frame:
                yield frame
            frame = {}


@pytest.mark.parametrize("closing", [False, True], ids=["stop", "close"])
async def test_what_had_streamed_stays_in_the_log_but_not_in_the_history(crew, closing):
    crew.model.script("creative", Reply(text="Half a thought,", fault="stall"))
    session = await crew.session()
    await send_and_hear(crew, session, "Half a thought,")

    await (session.close() if closing else session.stop("creative"))

    assert await column(session, "agent.cut_off", "text") == ["Half a thought,"]
    assert (await session.get())["took_part"] == ["creative"]
    ok(await session.post("/reopen"))
    await say(session, agent="creative")
    assert "Half a thought" not in str(crew.model.requests[-1].messages)


async def test_a_stop_repeats_no_reply_that_was_complete_and_is_no_failure(crew):
    reading = Reply(text="Let me look.", calls=[Call("read_artifact", {"kind": "stories"})])
    crew.model.script("creative", reading)
    held = crew.model.hold("creative")
    session = await crew.session()
    await send_and_hear(crew, session, "Let me look.")
    await held.reached.wait()

    await session.stop("creative")

    assert await payloads(session, "agent.cut_off") == []
    detail = (await session.get())["progress"]["detail"]
    assert detail == "The Creative was stopped. Say how to go on."


async def send_and_hear(crew, session, words):
    """Gives the last delta of the Creative's reply.

    End `words` in punctuation: a last letter is held back if a secret of this process begins so.
    """
    shown = ""
    async with crew.http.stream("GET", f"{session.path}/events/stream") as response:
        ok(await session.send("creative"))
        async for frame in frames(response):
            if frame.get("event") == "delta":
                delta = json.loads(frame["data"])
                assert delta["offset"] == len(shown)
                if (shown := shown + delta["text"]) == words:
                    return delta
    raise AssertionError(f"The stream ended after {shown!r}.")


async def test_text_streams_before_the_reply_has_ended(crew):
    crew.model.script("creative", Reply(text="These words come early.", fault="stall"))
    session = await crew.session()

    delta = await send_and_hear(crew, session, "These words come early.")

    assert await payloads(session, "agent.response") == []
    assert delta["turn_id"] == (await session.until("turn.started"))["turn_id"]


async def test_a_stream_that_keeps_reconnecting_misses_and_repeats_nothing(crew, busy):
    refused = asyncio.gather(*(busy.send("creative") for _ in range(100)))
    seen = []

    while len(seen) < 100:
        headers = {"Last-Event-ID": str(seen[-1])} if seen else {}
        async with crew.http.stream("GET", f"{busy.path}/events/stream", headers=headers) as stream:
            async for frame in frames(stream):
                seen.append(int(frame["id"]))
                if len(seen) % 20 == 0:
                    break

    await refused
    assert seen == list(range(1, 101))
