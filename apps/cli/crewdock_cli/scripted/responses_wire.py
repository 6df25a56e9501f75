"""OpenAI's Responses API, without state kept on the server."""

import json
import secrets
import time
from collections.abc import Iterator
from itertools import groupby

from crewdock_cli.scripted import openai_wire
from crewdock_cli.scripted.conversation import Call, Conversation, Json, Message, Result
from crewdock_cli.scripted.replies import Reply, Usage
from crewdock_cli.scripted.rules import checked, require
from crewdock_cli.scripted.wire import Stream, arguments_text, event, pieces, signature, text_of

ROLE_BY_TYPE = {
    "reasoning": "assistant",
    "function_call": "assistant",
    "function_call_output": "tool",
}
INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}

error = openai_wire.error


def read(path: str, body: Json) -> Conversation:
    system = [each["content"] for each in body["input"] if _role(each) in openai_wire.SYSTEM_ROLES]
    return Conversation(
        model=body["model"],
        system="\n\n".join(text_of(each) for each in [body.get("instructions"), *system] if each),
        tools=[tool["name"] for tool in body.get("tools", ())],
        messages=checked(list(_messages(body["input"]))),
        streaming=bool(body.get("stream")),
        body=body,
    )


def _role(item: Json) -> str:
    return str(item.get("role") or ROLE_BY_TYPE[item["type"]])


def _messages(items: list[Json]) -> Iterator[Message]:
    for role, run in groupby(items, key=_role):
        if role == "tool":
            yield Message("tool", results=[Result(e["call_id"], text_of(e["output"])) for e in run])
        elif role == "user":
            yield from (Message("user", text_of(each["content"])) for each in run)
        elif role == "assistant":
            yield _assistant(list(run))


def _assistant(items: list[Json]) -> Message:
    text = "".join(text_of(each["content"]) for each in items if "role" in each)
    sent = [each for each in items if each.get("type") == "function_call"]
    calls = [Call(each["name"], json.loads(each["arguments"]), each["call_id"]) for each in sent]
    reasoning = "".join(_reasoning(each) for each in items if each.get("type") == "reasoning")
    return Message("assistant", text, calls, reasoning=reasoning)


def _reasoning(item: Json) -> str:
    summary = text_of(item["summary"])
    require(item.get("encrypted_content") == signature(summary), "invalid encrypted content")
    return summary


def whole(model: str, reply: Reply, usage: Usage) -> Json:
    reason = INCOMPLETE_REASONS.get(reply.finish)
    return {
        "id": "resp_scripted",
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": [{"id": f"item_{secrets.token_hex(8)}", **item} for item in _items(reply)],
        "usage": {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {"cached_tokens": usage.cache_read_tokens},
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    }


def _items(reply: Reply) -> Iterator[Json]:
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        sealed = signature(reply.reasoning)
        yield {"type": "reasoning", "summary": summary, "encrypted_content": sealed}
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {"type": "message", "role": "assistant", "status": "completed", "content": content}
    for call in reply.calls:
        arguments = arguments_text(call)
        yield {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": arguments,
        }


def stream(asked: Conversation, reply: Reply, usage: Usage) -> Stream:
    response = whole(asked.model, reply, usage)
    begun: Json = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    steps: list[tuple[str, Json]] = [("created", {"response": response | begun})]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        steps += [(kind, place | fields) for kind, fields in _item_steps(item)]
    steps.append((response["status"], {"response": response}))
    *content, last = [
        event({"type": f"response.{kind}", "sequence_number": number, **fields}, f"response.{kind}")
        for number, (kind, fields) in enumerate(steps)
    ]
    return Stream(content, [last])


def _item_steps(item: Json) -> Iterator[tuple[str, Json]]:
    if item["type"] == "function_call":
        yield "output_item.added", {"item": item | {"arguments": ""}}
        yield "function_call_arguments.delta", {"delta": item["arguments"]}
    elif item["type"] == "message":
        yield "output_item.added", {"item": item | {"content": []}}
        for piece in pieces(text_of(item["content"])):
            yield "output_text.delta", {"content_index": 0, "delta": piece, "logprobs": []}
    else:
        yield "output_item.added", {"item": item | {"summary": [], "encrypted_content": None}}
        for piece in pieces(text_of(item["summary"])):
            yield "reasoning_summary_text.delta", {"summary_index": 0, "delta": piece}
    yield "output_item.done", {"item": item}
