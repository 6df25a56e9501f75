"""The settings of a broker, and of a runner."""

from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, HttpUrl, SecretStr
from pydantic_settings import NoDecode

from crewdock_contracts import limits
from crewdock_contracts.architecture import Image
from crewdock_contracts.mcp import Address
from crewdock_runtime.settings import Settings

_COMMAS = BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)


class BrokerSettings(Settings):
    sandboxes: Literal["docker", "kubernetes"] = "docker"
    """What runs them. A runner always uses Docker."""
    mount_root: Path | None = None
    """The folder under which `mounted` projects may lie. Without it, that mode is refused."""
    pull_seconds: float = Field(210, gt=0)
    """How long a start waits for its image. The pull itself goes on."""
    container_sweep_seconds: float = Field(30, gt=0)
    """How often containers are looked at, in case Docker's event stream missed something."""
    max_sandboxes: int = Field(16, ge=2)
    """Of tasks and gates, at once. A quarter of the places, and at least one, are for gates."""
    sandbox_idle_seconds: float = Field(300, ge=0)
    """A task's sandbox that was idle so long gives its place to work that waits."""
    sandbox_disk_mib: int = Field(20480, ge=1)
    """For a sandbox whose module sets no limit, and for each download cache."""
    service_ready_seconds: float = Field(120, gt=0)
    gate_timeout_seconds: int = Field(900, ge=1, le=limits.COMMAND_SECONDS)
    """For each setup command and each test command."""
    build_seconds: float = Field(1800, gt=0)
    proxy_image: Image = "ubuntu/squid:6.6-24.04_beta"
    relay_image: Image = "haproxy:3.2-alpine"
    proxy_network: str = "bridge"
    """The Docker network through which the proxy for allowed hosts goes out."""
    private_networks: Annotated[list[IPv4Network | IPv6Network], NoDecode, _COMMAS] = []
    """Private or link-local ranges that an allowed host's name may resolve to."""
    pod_namespace: str | None = None
    pod_claim: str | None = None
    """The volume claim in that namespace which the broker has mounted as its data directory."""
    pod_node: str | None = None
    """The one node on which that claim can be mounted, if it is not on shared storage."""
    pod_runtime_class: str | None = None
    pod_request_share: float = Field(0.1, gt=0, le=1)
    """How much of its limits the scheduler sets aside for a container."""
    pod_wait_seconds: float = Field(1800, gt=0)
    """How long a task or a gate waits for room in the cluster, or in the quota."""
    probe_image: Image = "busybox:1.37"
    accept_open_network: bool = False
    """Starts pods without proof that the cluster enforces network policies."""
    mcp_tokens: dict[Address, SecretStr] = {}
    """By origin: the bearer token that a remote MCP server gets."""
    forge_url: HttpUrl | None = None
    """The one origin that may see the token."""
    forge_token: SecretStr = SecretStr("")
    forge_app_id: str = ""
    """Of a GitHub App, which then takes the token's place."""
    forge_app_key: SecretStr = SecretStr("")
    """The App's private key in PEM form, or a path to it."""
