"""What network policies allow, by the rules of Kubernetes, for where nothing enforces them.

An end of a connection is a pod of the policies' namespace, or an address outside the cluster.
"""

from ipaddress import ip_address, ip_network


def allows(policies, source, target, port):
    return _lets(policies, source, "Egress", target, port) and _lets(
        policies, target, "Ingress", source, port
    )


def selects(selector, pod):
    labels, expressions = pod["metadata"]["labels"], selector.get("matchExpressions", [])
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        each["key"] in labels
        if each["operator"] == "Exists"
        else labels.get(each["key"]) in each["values"]
        for each in expressions
    )


def _lets(policies, end, direction, other, port):
    if isinstance(end, str):
        return True
    specs = [policy["spec"] for policy in policies if direction in policy["spec"]["policyTypes"]]
    own = [spec for spec in specs if selects(spec["podSelector"], end)]
    rules = [rule for spec in own for rule in spec.get(direction.lower(), [])]
    return not own or any(_fits(rule, other, port) for rule in rules)


def _fits(rule, other, port):
    peers, ports = rule.get("to") or rule.get("from"), [p["port"] for p in rule.get("ports", [])]
    return (not ports or port in ports) and (not peers or any(_is(peer, other) for peer in peers))


def _is(peer, end):
    if not isinstance(end, str):
        return peer.keys() == {"podSelector"} and selects(peer["podSelector"], end)
    if "ipBlock" not in peer:
        return False
    block, address = peer["ipBlock"], ip_address(end)
    is_left_out = any(address in ip_network(each) for each in block.get("except", []))
    return address in ip_network(block["cidr"]) and not is_left_out
