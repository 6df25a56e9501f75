"""Writes the OpenAPI and AsyncAPI documents into a folder: `python tools/contracts.py FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from crewdock_api.http.app import create_app
from crewdock_contracts.errors import Problem
from crewdock_contracts.subjects import CONTRACTS, Contract
from crewdock_runtime.service import VERSION

Json = dict[str, Any]

_ABOUT_THE_BUS = (
    "What Crewdock's services say to each other over NATS. Each operation is written from the side "
    "of its `x-receiver`, and only its `x-senders` may publish to it. `x-delivery` is `request` "
    "(one replica answers), `at_least_once`, `at_most_once` or `broadcast` (a hint to every "
    "replica). A refusal is a `Problem`, marked by the header `Crewdock-Problem`."
)


def documents() -> dict[str, str]:
    """The text of each document, by file name."""
    described = {"openapi.json": create_app().openapi(), "asyncapi.json": describe_bus()}
    return {
        name: json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        for name, document in described.items()
    }


def describe_bus() -> Json:
    contracts = [CONTRACTS[name] for name in sorted(CONTRACTS)]
    models = [Problem, *(model for c in contracts for model in (c.message, c.reply))]
    refs, schemas = models_json_schema(
        [(model, "validation") for model in dict.fromkeys(models)],
        ref_template="#/components/schemas/{model}",
    )
    payloads = {model: {"payload": ref} for (model, _), ref in refs.items()}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Crewdock bus", "version": VERSION, "description": _ABOUT_THE_BUS},
        "defaultContentType": "application/json",
        "channels": {k: v for c in contracts for k, v in _channels(c, payloads).items()},
        "operations": {contract.name: _operation(contract) for contract in contracts},
        "components": {"schemas": schemas["$defs"]},
    }


def _channels(contract: Contract[Any, Any], payloads: dict[Any, Json]) -> Json:
    address = contract.subject("{broker}")
    channel: Json = {"address": address, "messages": {"message": payloads[contract.message]}}
    if "{broker}" in address:
        channel["parameters"] = {"broker": {"description": "The broker that has the project."}}
    if contract.delivery != "request":
        return {contract.name: channel}
    answers = {"answer": payloads[contract.reply], "problem": payloads[Problem]}
    # A null address is one that is known only at run time: the sender's inbox.
    inbox = {"address": None, "messages": answers}
    return {contract.name: channel, f"{contract.name}.reply": inbox}


def _operation(contract: Contract[Any, Any]) -> Json:
    operation: Json = {
        "action": "receive",
        "summary": contract.summary,
        "channel": {"$ref": f"#/channels/{contract.name}"},
        "x-senders": list(contract.senders),
        "x-receiver": contract.receiver,
        "x-delivery": contract.delivery,
    }
    if contract.delivery == "request":
        operation["x-timeout-seconds"] = contract.timeout_s
        operation["reply"] = {"channel": {"$ref": f"#/channels/{contract.name}.reply"}}
    return operation


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in documents().items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
