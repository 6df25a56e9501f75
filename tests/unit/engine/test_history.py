import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart

from crewdock_contracts import limits
from crewdock_contracts.events import HistoryCompacted
from crewdock_engine.turns.compaction import older_part
from crewdock_engine.turns.history import NO_RESULT, SUMMARY_HEADING
from crewdock_engine.turns.repetition import REPEATS, repeated_failure
from crewdock_engine.turns.responses import dump_response, load_response, server_call_id
from crewdock_engine.turns.text import for_model
from tests.unit.engine.threads import TURN, Thread


@pytest.fixture
def thread():
    return Thread()


def test_the_first_briefing_goes_ahead_of_the_message_and_a_later_one_stays_in_place(thread):
    thread.message("hello")
    thread.briefing("first")
    thread.reply("hi")
    thread.briefing("second")

    assert thread.sent == ["first", "hello", "hi", "second"]


def test_a_note_between_a_call_and_its_result_is_read_after_the_result(thread):
    thread.briefing("briefing")
    [call_id] = thread.reply("", "terminal")
    thread.note("news")
    thread.result(call_id, "output")

    assert thread.sent == ["briefing", "terminal", "output", "news"]


def test_results_follow_the_order_of_their_calls_and_only_the_first_counts(thread):
    first, second = thread.reply("", "a", "b")
    thread.result(second, "of b")
    thread.result(first, "of a")
    thread.result(first, "again")

    assert thread.sent == ["a", "b", "of a", "of b"]


def test_a_servers_step_an_empty_reply_and_a_summarys_call_never_reach_the_model(thread):
    thread.result(server_call_id(TURN, "start"), "started", origin="server")
    thread.message("one")
    thread.reply(" \n")
    thread.reply("notes", purpose="compaction")
    thread.message("two")

    assert thread.sent == ["one", "two"]


def test_a_call_without_a_result_in_the_log_is_sent_with_one(thread):
    thread.reply("", "terminal")
    thread.message("go on")

    assert thread.sent == ["terminal", NO_RESULT, "go on"]


def test_only_the_present_turns_replies_are_its_steps(thread):
    thread.turn = "earlier"
    thread.exchange("old")
    thread.turn = TURN
    thread.exchange("new")

    assert thread.history.steps == len(thread.history.replies) == 1


def test_a_summary_keeps_the_briefing_the_tail_and_the_count_of_steps(thread):
    thread.briefing("briefing")
    through_seq = thread.exchange("old")
    thread.exchange("recent")
    thread.add(HistoryCompacted(summary="notes", through_seq=through_seq, steps=1))

    assert thread.sent == ["briefing", f"{SUMMARY_HEADING}\n\nnotes", "read_file", "recent"]
    assert thread.history.steps == 2


def test_a_message_that_is_not_answered_yet_is_never_summarised(thread):
    thread.message("x" * 1000)
    thread.briefing("briefing")

    assert older_part(thread.history.items, keep_characters=10) == []


@given(
    st.lists(st.sampled_from(["message", "text", "calls", "note inside"]), max_size=12),
    st.integers(0, 100),
)
def test_no_cut_separates_a_call_from_its_result_or_loses_what_it_did_not_summarise(kinds, keep):
    thread = Thread()
    thread.message("first")
    thread.briefing("briefing")
    for number, kind in enumerate(kinds):
        if kind == "message":
            thread.message(f"message {number}")
        else:
            calls = thread.reply(f"text {number}", *([] if kind == "text" else ["a", "b"]))
            if kind == "note inside":
                thread.note(f"note {number}")
            for call_id in calls:
                thread.result(call_id, f"result {number}")
    items = thread.history.items
    older = older_part(items, keep)
    if older:
        thread.add(HistoryCompacted(summary="notes", through_seq=max(i.last_seq for i in older)))

    assert thread.history.items == items[len(older) :]
    assert NO_RESULT not in thread.sent
    assert thread.sent[0] == "briefing"


def test_a_stored_response_has_our_ids_and_names_that_providers_accept():
    parts = [ToolCallPart("read file!", {"b": 1, "a": 2}, "same"), ToolCallPart("", "", "same")]

    first, second = load_response(dump_response(ModelResponse(parts))).tool_calls

    assert re.fullmatch("call_[0-9a-f]{24}", first.tool_call_id)
    assert first.tool_call_id != second.tool_call_id
    assert (first.tool_name, first.args) == ("read_file_", '{"b": 1, "a": 2}')
    assert (second.tool_name, second.args) == ("unnamed", "{}")


def test_a_stored_response_keeps_reasoning_and_loses_what_no_database_holds():
    parts = [ThinkingPart(" why\n", signature="c2ln"), TextPart("a\0b\ud800")]

    thinking, text = load_response(dump_response(ModelResponse(parts))).parts

    assert thinking == parts[0]
    assert text.content == "a\ufffdb\ufffd"


def test_a_long_result_is_capped_once_to_its_head_and_tail():
    capped = for_model("head" + "é" * 100_000 + "tail")

    assert len(capped.encode()) <= limits.MODEL_OUTPUT_BYTES
    assert re.fullmatch(r"head.*bytes dropped.*tail", capped, re.DOTALL)
    assert for_model(capped) == capped


def test_a_call_that_keeps_failing_is_noticed_even_between_other_failures(thread):
    for number in range(REPEATS):
        assert repeated_failure(thread.history.replies) is None
        thread.exchange("no", "failed", arguments=f'{{"path": "{number}"}}')
        thread.exchange("no", "failed")

    assert repeated_failure(thread.history.replies) == "read_file"


def test_failing_tests_with_edits_in_between_are_not_a_repeated_failure(thread):
    for _ in range(REPEATS * 2):
        thread.exchange("edited", arguments='{"edit": 1}')
        thread.exchange("1 failed", "failed")

    assert repeated_failure(thread.history.replies) is None
