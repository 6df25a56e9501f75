"""The OpenAPI document, with the schemas that no route's signature names."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import models_json_schema

from crewdock_api.http.problems import PROBLEM_JSON
from crewdock_contracts import actions, effects, events
from crewdock_contracts.architecture import Architecture
from crewdock_contracts.errors import Problem
from crewdock_contracts.policy import Permissions
from crewdock_contracts.queries import Progress
from crewdock_contracts.turns import TextDelta

_PROBLEM = {
    "description": "A refusal, with a `code`.",
    "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def describe_api(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=app.title,
        version=app.version,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    for path in document["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = _PROBLEM
    schemas = _other_schemas() | document["components"]["schemas"]
    document["components"] = {
        "schemas": {name: schemas[name] for name in sorted(schemas) if "Validation" not in name},
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return document


def _other_schemas() -> dict[str, Any]:
    models: list[type[BaseModel]] = [
        _by_type("EventPayloads", events.PAYLOADS),
        _by_type("ActionPayloads", actions.PAYLOADS),
        Architecture,
        Permissions,
        Problem,
        Progress,
        TextDelta,
        effects.CommandResult,
    ]
    _, schema = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    return dict(schema["$defs"])


def _by_type(name: str, payloads: dict[Any, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        type.replace(".", "_"): (payload, Field(alias=type)) for type, payload in payloads.items()
    }
    return create_model(name, **fields)
