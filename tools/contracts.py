"""Writes the OpenAPI and AsyncAPI documents into a folder: `python tools/contracts.py FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any

from faststream.nats import NatsBroker
from faststream.specification import AsyncAPI

from crewdock_api.http.app import create_app
from crewdock_contracts.errors import Problem
from crewdock_contracts.subjects import CONTRACTS, Contract
from crewdock_runtime.carriers import declare_publisher
from crewdock_runtime.service import VERSION

Json = dict[str, Any]

_ABOUT_THE_BUS = (
    "What Crewdock's services say to each other over NATS. Each operation is written from the side "
    "of its `x-receiver`, and only its `x-senders` may publish to it. `x-delivery` is `request` "
    "(one replica answers), `at_least_once`, `at_most_once` or `broadcast` (a hint to every "
    "replica). A refusal is a `Problem`, marked by the header `Crewdock-Problem`."
)
_WHICH = {
    "broker": "The broker that has the project.",
    "engine": "The first 16 hex digits of the SHA-256 of the engine's name.",
}


def documents() -> dict[str, str]:
    """The text of each document, by file name."""
    described = {"openapi.json": create_app().openapi(), "asyncapi.json": describe_bus()}
    return {
        name: json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        for name, document in described.items()
    }


def describe_bus() -> Json:
    """FastStream describes the publishers. It has no words for a reply, or for who may send."""
    contracts, broker = [CONTRACTS[name] for name in sorted(CONTRACTS)], NatsBroker()
    broker.publisher("_INBOX", title="problem", schema=Problem)
    for contract in contracts:
        declare_publisher(broker, contract)
        broker.publisher("_INBOX", title=f"{contract.name}.reply", schema=contract.reply)
    generator = AsyncAPI(broker, title="Crewdock bus", version=VERSION, description=_ABOUT_THE_BUS)
    generated: Json = generator.to_specification().to_jsonable()
    return {
        **{key: generated[key] for key in ("asyncapi", "info", "defaultContentType")},
        "channels": {k: v for c in contracts for k, v in _channels(c, generated).items()},
        "operations": {contract.name: _operation(contract) for contract in contracts},
        "components": {"schemas": dict(sorted(generated["components"]["schemas"].items()))},
    }


def _channels(contract: Contract[Any, Any], generated: Json) -> Json:
    def message(title: str) -> Json:
        return {"payload": generated["components"]["messages"][f"{title}:Message"]["payload"]}

    name, reply = contract.name, f"{contract.name}.reply"
    channel = {key: generated["channels"][name][key] for key in ("address", "description")}
    channel["messages"] = {"message": message(name)}
    if f"{{{contract.receiver}}}" in channel["address"]:
        channel["parameters"] = {contract.receiver: {"description": _WHICH[contract.receiver]}}
    if contract.delivery != "request":
        return {name: channel}
    # A null address is one that is known only at run time: the sender's inbox.
    answers = {"answer": message(reply), "problem": message("problem")}
    return {name: channel, reply: {"address": None, "messages": answers}}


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
