"""A NATS server's configuration: a user for each service, allowed only what its contracts need."""

import json
from collections.abc import Mapping
from typing import Any

from crewdock_contracts.subjects import API, BROKER, CONTRACTS, RELAY, Service
from crewdock_runtime.bus import STREAM, delivery_subject
from crewdock_runtime.parts import PREFIX


def permissions(service: Service) -> dict[str, Any]:
    publish = set[str]()
    subscribe = {f"_INBOX.{service}.>", f"{PREFIX}.{service}.*"}
    for contract in CONTRACTS.values():
        asks = contract.delivery == "request"
        if service in contract.senders:
            publish.add(contract.subject())
            if contract.delivery == "at_least_once":
                publish.add(delivery_subject(contract))
            publish.update([f"{PREFIX}.{contract.receiver}.*"] if asks else [])
        # The api listens for a connected runner, under that runner's name.
        if service == contract.receiver or (service, contract.receiver) == (API, BROKER):
            durable = contract.delivery == "at_least_once"
            subscribe.add(delivery_subject(contract) if durable else contract.subject())
            publish.update(f"{PREFIX}.{sender}.*" for sender in contract.senders if asks)
    if service == RELAY:
        publish |= {
            f"$JS.API.STREAM.CREATE.{STREAM}",
            f"$JS.API.CONSUMER.CREATE.{STREAM}.>",
            f"$JS.API.CONSUMER.DURABLE.CREATE.{STREAM}.*",
        }
    return {
        "publish": {"allow": sorted(publish)},
        "subscribe": {"allow": sorted(subscribe)},
        "allow_responses": {"max": 1, "expires": "20m"},
    }


def server_config(passwords: Mapping[Service, str], listen: str, store_dir: str) -> str:
    """The text of a configuration file. Each user is named after its service."""
    users = [
        {"user": service, "password": password, "permissions": permissions(service)}
        for service, password in passwords.items()
    ]
    config = {
        "listen": listen,
        # A frozen replica swallows its share of the requests until the server drops it.
        "ping_interval": "10s",
        "jetstream": {"store_dir": store_dir},
        "authorization": {"users": users},
    }
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"
