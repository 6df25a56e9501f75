"""Failures, and the one message that each of them gets."""

import re

from pydantic import ValidationError

from crewdock_contracts.errors import Refusal
from crewdock_contracts.wording import cause_of


class CannotContinue(Exception):
    """Its text says what is wrong and, where there is a way, how to mend it."""


def message_of(error: Exception) -> str:
    match error:
        case CannotContinue() | Refusal():
            return str(error)
        case ValidationError():
            return _invalid(error)
        case OSError(filename=str() as path):
            return f"{path}: {error.strerror}"
        case ValueError() if field := re.match(
            r'error parsing value for field "(\w+)"', str(error)
        ):
            return f"{_variable(field[1])} must be JSON"
        case _:
            return f"{type(error).__name__}: {error} (CREWDOCK_LOG_LEVEL=debug shows where)"


def _invalid(error: ValidationError) -> str:
    """Leaves the values out: a setting may be a secret."""
    lines = []
    for problem in error.errors():
        name, *inside = [str(step) for step in problem["loc"]] or [error.title]
        if problem["loc"] and error.title.endswith("Settings"):
            name = _variable(name)
        lines.append(f"{'.'.join([name, *inside])}: {cause_of(problem)}")
    return "; ".join(lines)


def _variable(field: str) -> str:
    return field if field.isupper() else f"CREWDOCK_{field.upper()}"
