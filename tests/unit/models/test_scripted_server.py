import asyncio

import httpx
import pytest

from crewdock_cli.scripted.server import ScriptedServer
from crewdock_cli.scripted.wire import signature
from tests.support.model import Call, Hold, Reply

OPENAI, ANTHROPIC = "/v1/chat/completions", "/v1/messages"
GO = {"role": "user", "content": "Go."}
TEXT = {"type": "text", "text": "And this."}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": signature("Hm.")}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "ls", "input": {}}


def result(call_id):
    return {"type": "tool_result", "tool_use_id": call_id, "content": "ok"}


def calls(path, *ids):
    if path == ANTHROPIC:
        return [assistant(*map(use, ids))]
    function = {"name": "ls", "arguments": "{}"}
    made = [{"id": each, "type": "function", "function": function} for each in ids]
    return [{"role": "assistant", "content": None, "tool_calls": made}]


def results(path, *ids):
    if path == ANTHROPIC:
        return [user(*map(result, ids))]
    return [{"role": "tool", "tool_call_id": each, "content": "ok"} for each in ids]


@pytest.fixture(scope="module")
async def server():
    reply = Reply("Hi.", [Call("ls", {"path": "."}, id="chosen")], reasoning="Hm.")
    async with ScriptedServer(lambda asked: reply) as server:
        yield server


@pytest.fixture(scope="module")
async def http():
    async with httpx.AsyncClient(timeout=60, trust_env=False) as client:
        yield client


def send(http, server, path, messages, model="m"):
    return http.post(
        server.url + path, json={"model": model, "max_tokens": 9, "messages": messages}
    )


async def complaint_about(http, server, path, messages):
    response = await send(http, server, path, messages)
    assert response.status_code == 400
    assert response.json()["error"]["message"] == server.refusals[-1].complaint
    return server.refusals[-1].complaint


@pytest.mark.parametrize("path", [OPENAI, ANTHROPIC])
@pytest.mark.parametrize(
    ("history", "complaint"),
    [
        (lambda p: [GO, *calls(p, "a", "b"), *results(p, "a")], "'b' has no result"),
        (lambda p: [GO, *calls(p, "a"), GO], "'a' has no result"),
        (lambda p: [GO, *calls(p, "a"), *results(p, "a", "a")], "more than one result"),
        (lambda p: [GO, *calls(p, "a"), *results(p, "a", "z")], "'z' has no call"),
        (lambda p: [*results(p, "a")], "'a' has no call"),
        (lambda p: [GO, *calls(p, "a"), GO, assistant(TEXT), *results(p, "a")], "no result"),
        (lambda p: [GO, *(calls(p, "a") + results(p, "a")) * 2], "more than one tool call"),
        (lambda p: [GO, {"role": "assistant", "content": ""}, GO], "empty content"),
        (lambda p: [{"role": "user", "content": " "}], "empty content"),
        (lambda p: [GO, assistant(TEXT)], "must not be the model's"),
        (lambda p: [], "at least one message"),
        (lambda p: [{"content": "Go."}], "bad request"),
    ],
)
async def test_a_malformed_history_is_refused(http, server, path, history, complaint):
    assert complaint in await complaint_about(http, server, path, history(path))


@pytest.mark.parametrize(
    ("history", "complaint"),
    [
        ([assistant(TEXT), GO], "first message must use the user role"),
        ([GO, assistant(use("a")), user(TEXT, result("a"))], "must come first"),
        ([GO, assistant(TEXT, THOUGHT), GO], "thinking block must come first"),
        ([GO, assistant(THOUGHT | {"signature": "other"}, TEXT), GO], "invalid signature"),
        ([GO, assistant(THOUGHT | {"thinking": "Other."}, TEXT), GO], "invalid signature"),
        ([GO, assistant(use("a:1")), user(result("a:1"))], "tool_use.id must match"),
        ([GO, assistant(use("a") | {"input": "{"}), user(result("a"))], "must be an object"),
    ],
)
async def test_anthropics_own_rules_are_kept(http, server, history, complaint):
    assert complaint in await complaint_about(http, server, ANTHROPIC, history)


async def test_a_sound_history_gets_a_whole_chat_completion(http, server):
    history = [GO, *calls(OPENAI, "a", "b"), *results(OPENAI, "b", "a"), GO]

    body = (await send(http, server, OPENAI, history)).json()

    [choice] = body["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("Hi.", "tool_calls")
    assert choice["message"]["tool_calls"][0]["id"] == "chosen"
    assert body["usage"]["prompt_tokens"] > 0


async def test_a_sound_history_gets_a_whole_anthropic_message(http, server):
    history = [GO, assistant(THOUGHT, use("a")), user(result("a"), TEXT)]

    body = (await send(http, server, ANTHROPIC, history)).json()

    called = use("chosen") | {"input": {"path": "."}}
    assert body["content"] == [THOUGHT, {"type": "text", "text": "Hi."}, called]
    assert body["stop_reason"] == "tool_use"


async def test_leaving_the_server_ends_requests_that_are_still_held(http):
    held = Hold()
    async with ScriptedServer(lambda asked: held) as server:
        request = asyncio.create_task(send(http, server, OPENAI, [GO]))
        await held.reached.wait()

    with pytest.raises(httpx.TransportError):
        await request


async def test_each_agent_has_its_own_queue_and_then_a_fallback(http, model_server, model):
    async def steps(asked):
        return f"Step {asked.steps} after {asked.last_user_text}"

    async def ask(agent):
        system = {"role": "system", "content": f"You are `{agent}`, an agent."}
        history = [system, GO, *calls(OPENAI, "a"), *results(OPENAI, "a")]
        response = await send(http, model_server, OPENAI, history, model.bare_name)
        return response.json()["choices"][0]["message"]["content"]

    model.script("infra", "One.", steps)
    model.script("dev-api", "Other.")

    answers = [await ask(agent) for agent in ("infra", "dev-api", "infra", "infra")]

    assert answers == ["One.", "Other.", "Step 1 after Go.", "Noted."]


async def test_a_refused_history_fails_the_test_that_sent_it(http, model_server):
    model = model_server.new_model()

    await send(http, model_server, OPENAI, results(OPENAI, "a"), model.bare_name)

    with pytest.raises(AssertionError, match="'a' has no call"):
        model_server.retire(model)
