"""The rules about history that all providers share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from crewdock_cli.scripted.conversation import Message, Result


class Malformed(Exception):
    """A request that a provider would answer with 400."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Malformed(complaint)


def checked(messages: Sequence[Message]) -> list[Message]:
    """The history with each result named after its tool, unless a provider would refuse it."""
    require(messages, "messages: at least one message is required")
    require(messages[-1].role != "assistant", "messages: the last one must not be the model's")
    calls = [call for message in messages for call in message.calls]
    _require_unique((call.id for call in calls), "is used by more than one tool call")
    for before, message in pairwise([Message("user"), *messages, Message("user")]):
        _check_pair(before, message)
    for message in messages:
        said = message.text.strip() or message.calls or message.results or message.reasoning
        require(said, f"messages: a {message.role} message has empty content")
    tools = {call.id: call.name for call in calls}
    return [_named(message, tools) if message.results else message for message in messages]


def _check_pair(before: Message, message: Message) -> None:
    asked = [call.id for call in before.calls]
    answered = [result.call_id for result in message.results]
    if asked == answered:
        return
    _require_unique(answered, "has more than one result")
    for call_id in answered:
        require(call_id in asked, f"result {call_id!r} has no call in the message before it")
    for call_id in asked:
        require(call_id in answered, f"call {call_id!r} has no result right after it")


def _require_unique(ids: Iterable[str], complaint: str) -> None:
    for call_id, count in Counter(ids).items():
        require(call_id, "a tool call id is empty")
        require(count == 1, f"id {call_id!r} {complaint}")


def _named(message: Message, tools: dict[str, str]) -> Message:
    results = [Result(each.call_id, each.text, tools[each.call_id]) for each in message.results]
    return replace(message, results=results)
