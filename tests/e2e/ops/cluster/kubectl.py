"""The cluster of `tools/with-cluster`, as its operator sees it."""

import asyncio
import json
import os
from pathlib import Path
from subprocess import PIPE

ROOT = Path(__file__).parents[4]
OVERLAY = ROOT / "deploy/kubernetes-pods"
SANDBOXES = "crewdock-sandboxes"
NODE, NODE_ADDRESS = "node", "10.90.0.1"
PODS, SERVICES = "10.91.0.0/24", "10.92.0.0/24"


def cluster_dir():
    return Path(os.environ["CREWDOCK_CLUSTER_DIR"])


async def run(*command, given=None, codes=(0,), **options):
    """Both output streams."""
    process = await asyncio.create_subprocess_exec(
        *map(str, command), stdin=PIPE, stdout=PIPE, stderr=PIPE, **options
    )
    out, err = (each.decode() for each in await process.communicate((given or "").encode()))
    assert process.returncode in codes, f"{command}:\n{out[-4000:]}{err[-4000:]}"
    return out, err


async def kubectl(*arguments, namespace=SANDBOXES, **options):
    scope = ["--namespace", namespace] if namespace else []
    config = cluster_dir() / "kubeconfig"
    return await run("kubectl", "--kubeconfig", config, *scope, *arguments, **options)


async def get(*what, namespace=SANDBOXES):
    out, _ = await kubectl("get", *what, "--output=json", namespace=namespace)
    found = json.loads(out)
    return found.get("items", found)


async def apply(*objects, namespace=SANDBOXES):
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    await kubectl("apply", "--filename=-", given=json.dumps(listed), namespace=namespace)


def thing(kind, name, spec, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


async def volume_for(claim):
    """A folder of the node in a provisioner's place, kept for that claim."""
    folder = cluster_dir() / "volumes" / claim
    folder.mkdir(parents=True, exist_ok=True)
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "100Gi"},
        "claimRef": {"namespace": SANDBOXES, "name": claim},
        "local": {"path": str(folder)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    await apply(thing("PersistentVolume", claim, spec))
    return folder


async def serve(name, container, port):
    """A pod and its Service in the default namespace. Gives its host name once it is ready."""
    container = {"name": name, "readinessProbe": {"tcpSocket": {"port": port}}, **container}
    container["readinessProbe"]["periodSeconds"] = 2
    await apply(
        thing("Pod", name, {"containers": [container]}, labels={"app": name}),
        thing("Service", name, {"selector": {"app": name}, "ports": [{"port": port}]}),
        namespace="default",
    )
    await kubectl("wait", "--for=condition=Ready", "--timeout=5m", "pod", name, namespace="default")
    return f"{name}.default.svc.cluster.local"
