import asyncio

import pytest

from tests.support.model import Call, Hold, Reply, Usage
from tests.unit.models.conftest import SYSTEM, answered

READ = Call("read_file", {"path": "a.py"})


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "ollama"])
async def test_text_is_streamed_and_usage_reported(caller, model, provider):
    model.script("infra", Reply("Größe: 3 ✓. Next.", usage=Usage(100, 7, cache_read_tokens=60)))

    reply = await caller.ask()

    assert caller.texts == ["Größe: 3 ✓. ", "Next."]
    assert reply.response.text == "Größe: 3 ✓. Next."
    assert (reply.input_tokens, reply.output_tokens, reply.cache_read_tokens) == (100, 7, 60)
    assert reply.model == f"{provider}:{model.bare_name}"
    assert not reply.cut_off


async def test_the_model_is_given_the_prompt_and_the_tools(caller, model):
    await caller.ask()

    [asked] = model.requests
    assert (asked.agent, asked.system, asked.tools) == ("infra", SYSTEM, ["read_file"])
    assert (asked.last_user_text, asked.steps) == ("Begin.", 0)


async def test_two_calls_go_back_under_our_ids_with_a_result_each(caller, model):
    model.script("infra", Reply("Reading.", [READ, Call("read_file", {"path": "b.py"})]))

    await caller.ask(*answered((await caller.ask()).response))

    asked = model.requests[1]
    assert [call.arguments["path"] for call in asked.calls] == ["a.py", "b.py"]
    assert [(result.call_id, result.tool, result.text) for result in asked.last_results] == [
        (f"call_{index:024x}", "read_file", "the file") for index in (1, 2)
    ]
    assert asked.steps == 1


async def test_reasoning_survives_storage_and_goes_back_unchanged(caller, model):
    reasoning = "First look.  Then\ndecide. "
    model.script("infra", Reply(calls=[READ], reasoning=reasoning))

    first = await caller.ask()
    assert caller.texts == []
    await caller.ask(*answered(first.response))

    sent_back = model.requests[1].messages[1]
    assert (sent_back.reasoning, sent_back.text) == (reasoning, "")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_arguments_cut_off_by_the_token_limit_are_not_repaired(caller, model):
    model.script("infra", Reply(calls=[Call("read_file", '{"path": "a.')], finish="length"))

    reply = await caller.ask()
    await caller.ask(*answered(reply.response, "Cut off."))

    assert reply.cut_off
    assert reply.response.tool_calls[0].args == '{"path": "a.'
    assert model.requests[1].last_results[0].text == "Cut off."


async def test_an_empty_reply_is_returned_and_not_retried(caller, model):
    model.script("infra", Reply())

    reply = await caller.ask()

    assert not reply.response.text
    assert not reply.response.tool_calls
    assert len(model.requests) == 1


async def test_anthropic_is_asked_to_cache_the_prompt(connect, model):
    await connect("anthropic").ask()

    body = model.requests[0].body
    assert body["cache_control"]["type"] == "ephemeral"
    assert body["system"][-1]["cache_control"]["type"] == "ephemeral"


async def test_the_output_limit_reaches_the_provider(connect, model):
    await connect("anthropic", model_max_output_tokens=1234).ask()

    assert model.requests[0].body["max_tokens"] == 1234


async def test_five_hundred_requests_can_wait_at_once(connect, model):
    caller, held = connect("openai"), Hold("Done.")
    model.answers(lambda asked: held)

    calls = asyncio.gather(*(caller.ask() for _ in range(500)))
    await model.until_request("infra", count=500)
    held.release()

    assert [reply.response.text for reply in await calls] == ["Done."] * 500
    assert caller.retries == []
