"""The pods that the broker asks for. No option comes from a caller."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crewdock_broker.folders import Owner
from crewdock_broker.network import outside, squid
from crewdock_broker.sandbox.common.scripts import KEEPER
from crewdock_broker.sandbox.common.services import TO_LEAVE_ROOT, plain_words
from crewdock_broker.sandbox.common.way_out import LOG_BYTES, PROXY_MEMORY_MIB, ProxyFiles
from crewdock_broker.sandbox.kubernetes import names
from crewdock_broker.sandbox.kubernetes.names import MAIN, Json
from crewdock_broker.sandbox.protocol import Mount, SandboxId, Spec
from crewdock_broker.sandbox.spec import FINGERPRINT
from crewdock_broker.settings import BrokerSettings
from crewdock_contracts.architecture import Resources, Service

PROBE_PORT = 8080
SQUID_FILE = "squid.conf"
_SERVICES = "dev.crewdock.services"
_HOSTS = "dev.crewdock.hosts"
_NOBODY = (65534, 65534)
# A pod has no init. A shell that waits collects orphans too, and this one ends when it is told to.
_INIT = """trap 'exit 143' TERM; exec 3<&0; sh -c 'eval "$CREWDOCK_KEEPER"' <&3 3<&- & wait $!"""
_SQUID = f"ulimit -f {LOG_BYTES // 512}; exec squid -N -d 1 -f /etc/squid.conf"
_LISTEN = f"trap exit TERM; httpd -f -p {PROBE_PORT} -h /tmp & wait $!"


@dataclass(frozen=True)
class Specs:
    owner: str
    settings: BrokerSettings

    def sandbox(self, sandbox: SandboxId, spec: Spec, bundle: Path | None) -> Json:
        mounts = [*spec.mounts, *([Mount(bundle, outside.CA_BUNDLE, True)] if bundle else [])]
        variables = {"HOME": spec.home, "USER": "crewdock", "LOGNAME": "crewdock", "TMPDIR": "/tmp"}
        main = self._script(spec.image, _INIT, (spec.uid, spec.gid), spec.resources) | {
            "stdin": True,
            "workingDir": "/workspace",
            "env": _variables({**variables, "CREWDOCK_KEEPER": KEEPER}),
            "volumeMounts": self._mounts(mounts),
        }
        beside = [self._service(n, each, spec.resources) for n, each in enumerate(spec.services)]
        metadata = names.metadata(names.name_of(sandbox), self.owner, "sandbox", sandbox)
        metadata["annotations"][FINGERPRINT] = spec.fingerprint
        pod = self._with_files(self._pod(metadata, [main, *beside]))
        return _with_names(pod, [service.name for service in spec.services]) if beside else pod

    def proxy(self, sandbox: SandboxId, files: ProxyFiles, user: Owner, fingerprint: str) -> Json:
        """Its configuration is on the claim, because that may hold the password of a proxy."""
        resources = Resources(cpus=1, memory_mib=PROXY_MEMORY_MIB)
        configuration = Mount(files.folder / SQUID_FILE, "/etc/squid.conf", read_only=True)
        container = self._script(self.settings.proxy_image, _SQUID, user, resources) | {
            "startupProbe": _listening(squid.PORT),
            "volumeMounts": self._mounts([configuration, Mount(files.log, squid.LOG)]),
        }
        metadata = names.metadata(names.proxy_of(sandbox), self.owner, "proxy", sandbox)
        metadata["annotations"][FINGERPRINT] = fingerprint
        return self._with_files(self._pod(metadata, [container]))

    def probe(self, name: str) -> Json:
        resources = Resources(cpus=0.5, memory_mib=128)
        container = self._script(self.settings.probe_image, _LISTEN, _NOBODY, resources)
        container["startupProbe"] = _listening(PROBE_PORT)
        pod = self._pod(names.metadata(name, self.owner, "probe"), [container])
        # It ends by itself if the broker never comes back for it.
        pod["spec"]["activeDeadlineSeconds"] = math.ceil(self.settings.pull_seconds) + 600
        return pod

    def _pod(self, metadata: Json, containers: list[Json]) -> Json:
        spec: Json = {
            "containers": containers,
            "hostname": "sandbox",
            # A container that came back by itself would hide that its processes were lost.
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "seccompProfile": {"type": "RuntimeDefault"},
                # As in Docker: anyone may listen on port 80.
                "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
            },
        }
        if self.settings.pod_runtime_class:
            spec["runtimeClassName"] = self.settings.pod_runtime_class
        if self.settings.pod_node:
            spec["affinity"] = _only_on(self.settings.pod_node)
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def _with_files(self, pod: Json) -> Json:
        claim = {"claimName": self.settings.pod_claim}
        pod["spec"]["volumes"] = [{"name": "files", "persistentVolumeClaim": claim}]
        return pod

    def _mounts(self, mounts: Iterable[Mount]) -> list[Json]:
        """Each is one folder or file of the claim, which the broker has as its data directory."""
        root = self.settings.data_dir.expanduser().resolve()
        return [
            {
                "name": "files",
                "subPath": str((m.source.parent.resolve() / m.source.name).relative_to(root)),
                "mountPath": m.target,
                "readOnly": m.read_only,
            }
            for m in mounts
        ]

    def _script(self, image: str, script: str, user: Owner, resources: Resources) -> Json:
        container = self._container(MAIN, image, resources)
        container["securityContext"] |= {
            "runAsNonRoot": True,
            "runAsUser": user[0],
            "runAsGroup": user[1],
            "readOnlyRootFilesystem": True,
        }
        return container | {"command": _verbatim(["sh", "-c", script])}

    def _service(self, number: int, service: Service, resources: Resources) -> Json:
        """The cluster does not say who an image starts as. Only root can use these capabilities."""
        container = self._container(container_of(number), service.image, resources)
        container["securityContext"]["capabilities"]["add"] = TO_LEAVE_ROOT
        container["env"] = _variables(service.env)
        if words := plain_words(service.command or ""):
            container["args"] = _verbatim(words)
        elif service.command:
            container["command"] = _verbatim(["sh", "-c", service.command])
        return container

    def _container(self, name: str, image: str, resources: Resources) -> Json:
        def amounts(share: float) -> dict[str, str]:
            cpu, memory = resources.cpus * 1000 * share, resources.memory_mib * share
            return {"cpu": f"{max(round(cpu), 1)}m", "memory": f"{max(round(memory), 1)}Mi"}

        share = self.settings.pod_request_share
        return {
            "name": name,
            "image": image,
            "imagePullPolicy": "IfNotPresent",
            "resources": {"limits": amounts(1), "requests": amounts(share)},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            },
        }


def container_of(service_number: int) -> str:
    return f"service-{service_number}"


def services_in(pod: Json) -> dict[str, str]:
    """Their names, by container."""
    listed = json.loads(pod["metadata"]["annotations"].get(_SERVICES, "[]"))
    return {container_of(number): name for number, name in enumerate(listed)}


def has_bundle(pod: Json) -> bool:
    [main] = [each for each in pod["spec"]["containers"] if each["name"] == MAIN]
    return any(mount["mountPath"] == outside.CA_BUNDLE for mount in main["volumeMounts"])


def _with_names(pod: Json, services: Sequence[str]) -> Json:
    """By a hosts file of our own, since `hostAliases` refuses a name such as `my_db`."""
    hosts = f"127.0.0.1 localhost sandbox {' '.join(services)}\n::1 localhost\n"
    pod["metadata"]["annotations"] |= {_SERVICES: json.dumps(services), _HOSTS: hosts}
    file = {"path": "hosts", "fieldRef": {"fieldPath": f"metadata.annotations['{_HOSTS}']"}}
    pod["spec"]["volumes"].append({"name": "hosts", "downwardAPI": {"items": [file]}})
    for container in pod["spec"]["containers"]:
        mount = {"name": "hosts", "subPath": "hosts", "mountPath": "/etc/hosts", "readOnly": True}
        container.setdefault("volumeMounts", []).append(mount)
    return pod


def _only_on(node: str) -> Json:
    """Not `nodeName`, which would skip the scheduler, and so fail where this waits for room."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {"nodeSelectorTerms": [term]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def _listening(port: int) -> Json:
    return {"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 60}


def _variables(variables: Mapping[str, str]) -> list[Json]:
    pairs = zip(variables, _verbatim(variables.values()), strict=True)
    return [{"name": name, "value": value} for name, value in pairs]


def _verbatim(texts: Iterable[str]) -> list[str]:
    """The kubelet would expand `$(NAME)`, and halve `$$`."""
    return [text.replace("$", "$$") for text in texts]
