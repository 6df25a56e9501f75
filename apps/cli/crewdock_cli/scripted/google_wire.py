"""Google's generateContent and streamGenerateContent."""

import json
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from itertools import groupby

from crewdock_cli.scripted.conversation import Call, Conversation, Json, Message, Result
from crewdock_cli.scripted.replies import Reply, Status, Usage
from crewdock_cli.scripted.rules import checked, require
from crewdock_cli.scripted.wire import Stream, event, pieces, signature, text_of

FINISH_REASONS = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}
ERROR_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


def read(path: str, body: Json) -> Conversation:
    model, _, method = path.partition("/models/")[2].rpartition(":")
    declared = [each for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
    return Conversation(
        model=model,
        system=text_of(body.get("systemInstruction", {}).get("parts")),
        tools=[each["name"] for each in declared],
        messages=checked(list(_messages(body["contents"]))),
        streaming=method == "streamGenerateContent",
        body=body,
    )


def _messages(contents: list[Json]) -> Iterator[Message]:
    for content in contents:
        require(content["parts"], "contents: a message has empty content")
        if content["role"] == "model":
            yield _model(content["parts"])
        else:
            yield from _user(content["parts"])


def _user(parts: list[Json]) -> Iterator[Message]:
    for are_results, run in groupby(parts, key=lambda part: "functionResponse" in part):
        if are_results:
            yield Message("tool", results=[_result(part["functionResponse"]) for part in run])
        else:
            yield from (Message("user", part["text"]) for part in run)


def _result(sent: Json) -> Result:
    match list(sent["response"].values()):
        case [str(text)]:
            return Result(sent["id"], text)
    return Result(sent["id"], json.dumps(sent["response"]))


def _model(parts: list[Json]) -> Message:
    reasoning = "".join(part["text"] for part in parts if part.get("thought"))
    if reasoning:
        signed = [part["thoughtSignature"] for part in parts if "thoughtSignature" in part]
        intact = urlsafe_b64decode(signature(reasoning)) in map(urlsafe_b64decode, signed)
        require(intact, "invalid thought signature")
    sent = [part["functionCall"] for part in parts if "functionCall" in part]
    calls = [Call(each["name"], each.get("args", {}), each["id"]) for each in sent]
    text = text_of([part for part in parts if not part.get("thought")])
    return Message("assistant", text, calls, reasoning=reasoning)


def whole(model: str, reply: Reply, usage: Usage) -> Json:
    return _last(model, _parts(reply), reply, usage)


def stream(asked: Conversation, reply: Reply, usage: Usage) -> Stream:
    content = [event(_response(asked.model, [part])) for part in _parts(reply)]
    return Stream(content, [event(_last(asked.model, [{"text": ""}], reply, usage))])


def _parts(reply: Reply) -> list[Json]:
    parts: list[Json] = [{"text": piece} for piece in pieces(reply.text)]
    for call in reply.calls:
        parts.append({"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}})
    if reply.reasoning and parts:
        parts[0]["thoughtSignature"] = signature(reply.reasoning)
    return [*({"text": piece, "thought": True} for piece in pieces(reply.reasoning)), *parts]


def error(status: Status) -> Json:
    name = ERROR_STATUSES.get(status.code, "INTERNAL")
    return {"error": {"code": status.code, "message": status.message, "status": name}}


def _response(model: str, parts: list[Json], **candidate: str) -> Json:
    content = {"role": "model", "parts": parts}
    return {"candidates": [{"index": 0, "content": content, **candidate}], "modelVersion": model}


def _last(model: str, parts: list[Json], reply: Reply, usage: Usage) -> Json:
    return {
        **_response(model, parts, finishReason=FINISH_REASONS[reply.finish]),
        "usageMetadata": {
            "promptTokenCount": usage.input_tokens,
            "candidatesTokenCount": usage.output_tokens,
            "cachedContentTokenCount": usage.cache_read_tokens,
            "totalTokenCount": usage.input_tokens + usage.output_tokens,
        },
    }
