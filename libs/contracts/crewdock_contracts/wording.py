"""Validation errors in words that a person can act on."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator


def cause_of(problem: Mapping[str, Any]) -> str:
    return str(problem["msg"]).removeprefix("Value error, ")


def reads_as(shape: str) -> WrapValidator:
    """Put after a field's pattern: text that does not match is told `shape`, not the regex."""

    def check(value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == "string_pattern_mismatch":
                raise ValueError(f"must be {shape}") from None
            raise

    return WrapValidator(check)
