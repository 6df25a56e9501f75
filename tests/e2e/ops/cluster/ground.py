"""The Kubernetes adapter in the test's own process, with the rights of the shipped role alone."""

import yaml

from crewdock_broker.sandbox.kubernetes import names
from tests.e2e.ops.cluster import kubectl as k
from tests.integration.sandbox.grounds import Ground
from tests.support import images
from tests.support.policies import allows

_CLAIM = "suite"
_PUBLIC = "203.0.113.7"


class ClusterGround(Ground):
    async def web_server(self):
        line = "echo welcome >/tmp/index.html; exec httpd -f -h /tmp"
        return await k.serve("web", {"image": images.BUSYBOX, "command": ["sh", "-c", line]}, 80)

    async def parts_of(self, box):
        mine = await k.get(
            "pods,networkpolicies", "-l", names.selector(self.owner, "sandbox", "proxy")
        )
        return [each for each in mine if names.id_in(each) == box.id]

    async def take_away(self, box):
        await k.kubectl("delete", "pod", names.name_of(box.id))

    async def gets_out(self, box):
        """This cluster enforces no policy, so they are read instead. Nothing is sent."""
        pod = await k.get("pod", names.name_of(box.id))
        return allows(await k.get("networkpolicies"), pod, _PUBLIC, 443)


async def cluster_ground(patch, **settings):
    folder = cluster_files()
    if not folder.exists():
        await _prepare()
    patch.setenv("KUBECONFIG", str(k.cluster_dir() / "broker.kubeconfig"))
    usual = {
        "sandboxes": "kubernetes",
        "pod_namespace": k.SANDBOXES,
        "pod_claim": _CLAIM,
        "pod_node": k.NODE,
        "pod_request_share": 0.01,
        "probe_image": images.BUSYBOX,
        "private_networks": [k.SERVICES],
    }
    return ClusterGround(folder, **usual | settings)


def cluster_files():
    return k.cluster_dir() / "volumes" / _CLAIM


async def _prepare():
    for file in ("namespaces.yaml", "role.yaml"):
        await k.kubectl("apply", "--filename", k.OVERLAY / file, namespace=None)
    await k.volume_for(_CLAIM)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    await k.apply(k.thing("PersistentVolumeClaim", _CLAIM, claim))
    await k.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "--timeout=3m", "pvc", _CLAIM)
    token, _ = await k.kubectl("create", "token", "broker", "--duration=2h")
    config = yaml.safe_load((k.cluster_dir() / "kubeconfig").read_text())
    config["users"][0]["user"] = {"token": token.strip()}
    (k.cluster_dir() / "broker.kubeconfig").write_text(yaml.safe_dump(config))
