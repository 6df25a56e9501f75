"""Shapes text for the log, the model and the activity feed."""

from typing import Any

from crewdock_contracts import limits
from crewdock_runtime.text import cap, clean, mask

_ROOM_FOR_THE_GAP_BYTES = 64
_DEEPEST = limits.JSON_DEPTH // 2


def for_model(text: str) -> str:
    """At most 32 KiB, head and tail. Text that it has shaped once passes unchanged."""
    if len(text.encode(errors="replace")) > limits.MODEL_OUTPUT_BYTES:
        return cap(text, limits.MODEL_OUTPUT_BYTES - _ROOM_FOR_THE_GAP_BYTES)
    return text if text.strip() else "(nothing)"


def one_line(text: str, characters: int = 120) -> str:
    line = " ".join(text[: characters * 10].split())
    return line if len(line) <= characters else line[: characters - 1] + "…"


def storable(value: Any, depth: int = 0) -> Any:
    """The same JSON, as the log will hold it: cleaned, masked, and not nested without end."""
    match value:
        case str():
            return mask(clean(value))
        case dict() | list() if depth >= _DEEPEST:
            return "…"
        case dict():
            return {storable(key): storable(item, depth + 1) for key, item in value.items()}
        case list():
            return [storable(item, depth + 1) for item in value]
    return value
