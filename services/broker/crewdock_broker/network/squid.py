"""Squid's configuration for one sandbox, and what its log says."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import quote

from crewdock_broker.network.outside import Upstream

Network = IPv4Network | IPv6Network

PORT = 3128
LOG = "/var/log/crewdock/refused.log"

# The ranges that start with zeros are spelled out, as Squid takes 0.0.0.0 to mean any address.
_NOT_PUBLIC = (
    "0.0.0.1-0.255.255.255 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 "
    "192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 "
    "::1 64:ff9b:1::/48 fc00::/7 fe80::/10 fec0::/10 ff00::/8"
)
_BASICS = f"""\
visible_hostname crewdock-proxy
pid_filename none
netdb_filename none
cache_log /dev/null
pinger_enable off
max_filedescriptors 4096
cache deny all
cache_mem 0
forwarded_for delete
httpd_suppress_version_string on
connect_timeout 20 seconds
dns_timeout 5 seconds
logformat refusal %Ss %>rd
acl forbidden http_status 403
access_log stdio:{LOG} logformat=refusal forbidden
acl not_public dst {_NOT_PUBLIC}
acl not_public dst 0.0.0.0/32 ::/128"""
_REFUSAL = re.compile(r"^TCP_DENIED\w* ([\w.:\[\]-]{1,253})$", re.ASCII | re.MULTILINE)


def configuration(
    hosts: Sequence[str],
    private_networks: Sequence[Network],
    upstream: Upstream | None,
    on_loopback: bool = True,
) -> str:
    """The name is judged before any address, so one that is not listed is never looked up."""
    lines = [
        f"http_port {'127.0.0.1:' if on_loopback else ''}{PORT}",
        _BASICS,
        "http_access deny manager",
    ]
    if hosts:
        lines += [f"acl listed dstdom_regex -n -i {_pattern(host)}" for host in hosts]
        lines += ["http_access deny !listed"]
        lines += [f"acl ours dst {network}" for network in private_networks]
        lines += ["http_access deny not_public" + (" !ours" if private_networks else "")]
        lines += ["http_access allow listed"]
    lines += ["http_access deny all", *(_through(upstream) if upstream else ())]
    return "\n".join(lines) + "\n"


def is_listed(name: str, hosts: Iterable[str]) -> bool:
    return any(re.search(_pattern(host), name, re.IGNORECASE) for host in hosts)


def refused_in(log: str) -> list[str]:
    """Each once. A 403 that a host itself sent is in the log too, and is no refusal."""
    return list(dict.fromkeys(name.lower() for name in _REFUSAL.findall(log)))


def _pattern(host: str) -> str:
    start = "" if host.startswith("*") else "^"
    return start + host.removeprefix("*").replace(".", r"\.") + "$"


def _through(upstream: Upstream) -> list[str]:
    login = f"{quote(upstream.user, safe='')}:{quote(upstream.password, safe='')}"
    options = (f" login={login}" if upstream.user else "") + (" tls" if upstream.tls else "")
    lines = [f"cache_peer {upstream.host} parent {upstream.port} 0 no-query no-digest{options}"]
    for index, rule in enumerate(filter(None, map(_direct, upstream.bypassed))):
        lines += [f"acl direct{index} {rule}", f"always_direct allow direct{index}"]
    return [*lines, "never_direct allow all"]


def _direct(entry: str) -> str | None:
    """An entry of NO_PROXY is a network, or a domain with all that is under it."""
    with contextlib.suppress(ValueError):
        return f"dst {ip_network(entry, strict=False)}"
    domain = entry.lstrip("*.").partition(":")[0]
    return f"dstdomain -n .{domain}" if re.fullmatch(r"[\w.-]+", domain, re.ASCII) else None
