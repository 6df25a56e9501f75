"""Reads a request's body within the limits."""

import json
import re
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from crewdock_contracts.errors import Refusal
from crewdock_contracts.limits import JSON_DEPTH, MIB, REQUEST_BODY_BYTES
from crewdock_runtime.documents import BadDocument, read_document

M = TypeVar("M", bound=BaseModel)

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_LARGE = f"A request body is limited to {REQUEST_BODY_BYTES // MIB} MiB."
_TOO_DEEP = f"JSON may be nested {JSON_DEPTH} deep at most."


class LimitedRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            body = bytearray()
            try:
                async for chunk in self.stream():
                    body += chunk
                    if len(body) > REQUEST_BODY_BYTES:
                        raise Refusal("body_too_large", _TOO_LARGE)
            except ClientDisconnect as error:
                raise Refusal("bad_request", "The client left in mid-request.") from error
            self._body = bytes(body)
        return self._body

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            try:
                self._json = _storable(json.loads(await self.body()), depth=1)
            except RecursionError as error:
                raise Refusal("limit_exceeded", _TOO_DEEP) from error
            except ValueError as error:
                raise Refusal("invalid", f"The body is not JSON: {error}") from error
        return self._json


def _storable(value: Any, depth: int) -> Any:
    """JSON can spell a lone surrogate, which no UTF-8 text can hold."""
    if isinstance(value, str):
        return _LONE_SURROGATE.sub("\ufffd", value)
    if not isinstance(value, list | dict):
        return value
    if depth > JSON_DEPTH:
        raise Refusal("limit_exceeded", _TOO_DEEP)
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    return {_storable(key, depth): _storable(item, depth + 1) for key, item in value.items()}


async def document(request: Request, model: type[M], code: str | None = None) -> M:
    """A body that is a file which a person wrote, as JSON or YAML."""
    try:
        return read_document(await request.body(), model)
    except BadDocument as error:
        raise Refusal(code or error.code, str(error)) from error


def takes_document(model: type[BaseModel]) -> dict[str, Any]:
    schema = {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}
    content = {"application/json": schema, "application/yaml": schema}
    return {"requestBody": {"required": True, "content": content}}
