"""Network policies. One closes every sandbox, and each grant is another that opens a way."""

from collections.abc import Sequence

from crewdock_broker.network import squid
from crewdock_broker.sandbox.kubernetes import names
from crewdock_broker.sandbox.kubernetes.names import WALLED, Json
from crewdock_broker.sandbox.protocol import SandboxId

_EVERYTHING = "dev.crewdock.whole-network"
# Where the cluster itself, its nodes and a cloud's metadata service are.
_NOT_PUBLIC = {
    "0.0.0.0/0": [
        *("10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
    ],
    "::/0": ["64:ff9b:1::/48", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8"],
}
# To any address, because clusters keep their resolver in a pod, on the node or outside.
_DNS = {"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]}


def closed() -> Json:
    """It is there before any pod that it selects, so that none starts with an open network."""
    walled = {"matchExpressions": [{"key": WALLED, "operator": "Exists"}]}
    return _policy({"name": "sandboxes-closed"}, walled)


def whole_network(sandbox: SandboxId, owner: str, private: Sequence[squid.Network]) -> Json:
    metadata = names.metadata(names.name_of(sandbox), owner, "sandbox", sandbox)
    metadata["annotations"][_EVERYTHING] = "true"
    return _opening(metadata, egress=_out(private))


def is_whole_network(policy: Json | None) -> bool:
    return policy is not None and _EVERYTHING in policy["metadata"].get("annotations", {})


def through_proxy(
    sandbox: SandboxId, owner: str, private: Sequence[squid.Network], upstream_port: int | None
) -> list[Json]:
    """A policy knows no host names. So the sandbox reaches its proxy alone, which judges them."""
    own, proxy, port = names.name_of(sandbox), names.proxy_of(sandbox), _tcp(squid.PORT)
    upstream = [{"ports": _tcp(upstream_port)}] if upstream_port else []
    return [
        _opening(
            names.metadata(own, owner, "sandbox", sandbox),
            egress=[{"to": _peer(proxy), "ports": port}],
        ),
        _opening(
            names.metadata(proxy, owner, "proxy", sandbox),
            ingress=[{"from": _peer(own), "ports": port}],
            egress=[*_out(private), *upstream],
        ),
    ]


def between_probes(name: str, other: str, owner: str) -> Json:
    peer = _peer(other)
    metadata = names.metadata(name, owner, "probe")
    return _opening(metadata, ingress=[{"from": peer}], egress=[{"to": peer}])


def _out(private: Sequence[squid.Network]) -> list[Json]:
    public = [{"cidr": everything, "except": but} for everything, but in _NOT_PUBLIC.items()]
    blocks = [*public, *({"cidr": str(network)} for network in private)]
    return [{"to": [{"ipBlock": block} for block in blocks]}, _DNS]


def _opening(metadata: Json, **rules: list[Json]) -> Json:
    return _policy(metadata, {"matchLabels": {WALLED: metadata["name"]}}, **rules)


def _policy(metadata: Json, selector: Json, **rules: list[Json]) -> Json:
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": metadata,
        "spec": {"podSelector": selector, "policyTypes": ["Ingress", "Egress"], **rules},
    }


def _peer(name: str) -> list[Json]:
    return [{"podSelector": {"matchLabels": {WALLED: name}}}]


def _tcp(port: int) -> list[Json]:
    return [{"protocol": "TCP", "port": port}]
