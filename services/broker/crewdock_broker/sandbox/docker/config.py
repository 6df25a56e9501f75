"""Docker's options for a sandbox. None comes from a caller."""

import functools
from typing import Any

from crewdock_broker.sandbox.common.scripts import KEEPER
from crewdock_broker.sandbox.protocol import Spec
from crewdock_broker.sandbox.spec import FINGERPRINT
from crewdock_contracts.architecture import Resources
from crewdock_contracts.limits import MIB


def of_sandbox(spec: Spec, labels: dict[str, str], host_cpus: int) -> dict[str, Any]:
    return {
        "Image": spec.image,
        "Entrypoint": ["sh", "-c", 'eval "$CREWDOCK_KEEPER"'],
        "Cmd": ["crewdock"],
        "User": f"{spec.uid}:{spec.gid}",
        "Hostname": "sandbox",
        "WorkingDir": "/workspace",
        "Env": [
            f"HOME={spec.home}",
            "USER=crewdock",
            "LOGNAME=crewdock",
            "TMPDIR=/tmp",
            f"CREWDOCK_KEEPER={KEEPER}",
        ],
        "OpenStdin": True,
        "StopSignal": "SIGKILL",
        "Healthcheck": {"Test": ["NONE"]},
        "Labels": {**labels, FINGERPRINT: spec.fingerprint},
        "HostConfig": {
            **confined(spec.resources, host_cpus),
            "ReadonlyRootfs": True,
            "NetworkMode": "none",
            "ExtraHosts": [f"{service.name}:127.0.0.1" for service in spec.services],
            "Mounts": [
                {
                    "Type": "bind",
                    "Source": str(m.source),
                    "Target": m.target,
                    "ReadOnly": m.read_only,
                }
                for m in spec.mounts
            ],
        },
    }


def confined(resources: Resources, host_cpus: int) -> dict[str, Any]:
    return {
        "Init": True,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "IpcMode": "private",
        # Docker refuses a limit above the host's count, which could not be reached anyway.
        "NanoCpus": round(min(resources.cpus, host_cpus) * 1e9),
        "Memory": resources.memory_mib * MIB,
        "MemorySwap": resources.memory_mib * MIB,
        "PidsLimit": resources.processes,
        "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m"}},
    }


@functools.cache
def host_cpus(api: Any) -> int:
    """Asked once: the engine runs several programs to answer `info`."""
    return int(api.info()["NCPU"])
