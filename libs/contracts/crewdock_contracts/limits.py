"""Every limit, and the checks that refuse by its name."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

KIB = 1024
MIB = 1024 * KIB

REQUEST_BODY_BYTES = 8 * MIB
MESSAGE_BYTES = 256 * KIB
FILE_BYTES = 4 * MIB
COMMAND_BYTES = 64 * KIB
MODULES = 500
JSON_DEPTH = 64
PAGE_ITEMS = 1000
PAGE_BYTES = 2 * MIB
"""A page of events ends with the item that reaches this."""
QUEUED_MESSAGES = 10

STORED_OUTPUT_BYTES = 256 * KIB
MODEL_OUTPUT_BYTES = 32 * KIB
DEFAULT_COMMAND_SECONDS = 120
COMMAND_SECONDS = 3600
CONTAINER_WAIT_SECONDS = 225

CPUS = 8
MEMORY_MIB = 16384
PROCESSES = 4096

CORRECTIONS = 3
ENGINE_DEATHS = 3

_OVER_A_LIMIT = {"limit_exceeded", "too_long", "string_too_long", "less_than_equal"}


def code_for(errors: Iterable[Mapping[str, Any]]) -> str:
    """The code with which input that has these validation errors is refused."""
    return "limit_exceeded" if any(e["type"] in _OVER_A_LIMIT for e in errors) else "invalid"


def at_most(limit_bytes: int, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if len(text.encode(errors="replace")) > limit_bytes:
            size = (
                f"{limit_bytes // MIB} MiB" if limit_bytes >= MIB else f"{limit_bytes // KIB} KiB"
            )
            raise PydanticCustomError(
                "limit_exceeded", "{what} is limited to {size}", {"what": what, "size": size}
            )
        return text

    return AfterValidator(check)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("a NUL character cannot be part of a command or a path")
    return text


MessageText = Annotated[str, at_most(MESSAGE_BYTES, "a message")]
FileText = Annotated[str, at_most(FILE_BYTES, "a written file")]
Command = Annotated[
    str, Field(min_length=1), at_most(COMMAND_BYTES, "a command line"), AfterValidator(_without_nul)
]
FilePath = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_without_nul)]
CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
Title = Annotated[str, Field(min_length=1, max_length=200)]
