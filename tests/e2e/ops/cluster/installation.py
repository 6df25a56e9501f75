"""The shipped manifests on the cluster, installed as the docs say, and all that they need."""

import asyncio
import contextlib
import os
import socket
import sys
from base64 import b64decode

import httpx
import uvicorn
import yaml

from crewdock_cli.scripted.server import ScriptedServer
from crewdock_contracts.subjects import SERVICES
from tests.e2e.ops.cluster import kubectl as k
from tests.e2e.ops.cluster.images import CREWDOCK, INSTALLED
from tests.support import images
from tests.support.waiting import eventually

REPLICAS = {"api": 2, "engine": 2, "outbox-relay": 2, "broker": 1}
NAMESPACES = ("crewdock", k.SANDBOXES)
_MODEL_PORT = 8000
# The manifests ask for more CPU than a small machine has.
_SMALL = (
    "- {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m}"
)


class Installation:
    def __init__(self, folder):
        self.folder, self.repositories = folder, folder / "repositories"
        self.repositories.mkdir()
        self._tag, self._settings = INSTALLED, {"CREWDOCK_PROBE_IMAGE": images.BUSYBOX}

    @contextlib.asynccontextmanager
    async def running(self, script):
        async with _model(script), _git_server(self.repositories):
            self.files = await k.volume_for("files-broker-0")
            await self._make_secrets()
            await self.apply()
            try:
                yield self
            finally:
                await self.http.aclose()

    async def apply(self, tag=None, **settings):
        """With an overlay on the shipped one. Returns once the new pods are all that answer."""
        self._tag, self._settings = tag or self._tag, self._settings | settings
        (self.folder / "kustomization.yaml").write_text(yaml.safe_dump(self._overlay()))
        await k.kubectl("delete", "job", "migrate", "--ignore-not-found", namespace="crewdock")
        await k.kubectl("apply", "--kustomize", self.folder, namespace=None)
        await self.until_settled()

    async def until_settled(self):
        for namespace in NAMESPACES:
            status = ["rollout", "status", "--timeout=15m", "deployment,statefulset"]
            await k.kubectl(*status, namespace=namespace)
        if not hasattr(self, "http"):
            await self._connect()
        await eventually(self._all_are_heard, "every replica, and no other")

    async def pods(self):
        ours = ["pods", "--all-namespaces", "--selector=app.kubernetes.io/name=crewdock"]
        return await k.get(*ours, namespace=None)

    async def status(self):
        return (await self.http.get("/status")).raise_for_status().json()

    async def crewdock(self, *arguments, codes=(0,)):
        settings = {
            "PATH": os.environ["PATH"],
            "CREWDOCK_DATA_DIR": str(self.folder / "client"),
            "CREWDOCK_URL": self.url,
            "CREWDOCK_TOKEN": self.token,
        }
        command = [sys.executable, "-m", "crewdock_cli", *arguments]
        return " ".join("".join(await k.run(*command, env=settings, codes=codes)).split())

    def _overlay(self):
        name, tag = images.NATS.split(":")
        broker = {"name": "broker", "namespace": k.SANDBOXES, "behavior": "merge"}
        settings = {**self._settings, "CREWDOCK_POD_REQUEST_SHARE": 0.02}
        return {
            "resources": [os.path.relpath(k.OVERLAY, self.folder)],
            "images": [
                {"name": "crewdock", "newName": CREWDOCK, "newTag": self._tag},
                {"name": "nats", "newName": name, "newTag": tag},
            ],
            "configMapGenerator": [
                broker | {"literals": [f"{n}={v}" for n, v in settings.items()]}
            ],
            "patches": [{"patch": _SMALL, "target": {"kind": "Deployment"}}],
        }

    async def _make_secrets(self):
        password = [{"name": "POSTGRES_PASSWORD", "value": "check"}]
        host = await k.serve("postgres", {"image": images.POSTGRES, "env": password}, 5432)
        url = {"CREWDOCK_DATABASE_URL": f"postgresql://postgres:check@{host}/postgres"}
        await k.kubectl("apply", "--filename", k.OVERLAY / "namespaces.yaml", namespace=None)
        secrets, _ = await k.run(k.OVERLAY / "make-secrets", env=os.environ | url)
        await k.kubectl("create", "--filename=-", given=secrets, namespace=None)
        model = [
            "--from-literal=CREWDOCK_MODEL=openai:scripted",
            f"--from-literal=CREWDOCK_MODEL_BASE_URL=http://{k.NODE_ADDRESS}:{_MODEL_PORT}",
        ]
        await k.kubectl("create", "secret", "generic", "model", *model, namespace="crewdock")

    async def _connect(self):
        secret = await k.get("secret", "api", namespace="crewdock")
        service = await k.get("service", "api", namespace="crewdock")
        self.token = b64decode(secret["data"]["CREWDOCK_OWNER_TOKEN"]).decode()
        self.url = f"http://{service['spec']['clusterIP']}:8700"
        self.http = httpx.AsyncClient(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {self.token}"},
            # A kept connection would lead to a replica that has been replaced since.
            limits=httpx.Limits(max_keepalive_connections=0),
            timeout=120,
            trust_env=False,
        )

    async def _all_are_heard(self):
        with contextlib.suppress(httpx.HTTPError):
            heard = [each["service"] for each in (await self.status())["services"]]
            if {name: heard.count(name) for name in SERVICES} == REPLICAS:
                return not any("deletionTimestamp" in p["metadata"] for p in await self.pods())
        return False


@contextlib.asynccontextmanager
async def _model(script):
    model = ScriptedServer(script)
    config = uvicorn.Config(model, interface="asgi3", lifespan="off", log_level="warning")
    server = uvicorn.Server(config)
    with socket.create_server((k.NODE_ADDRESS, _MODEL_PORT)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield
        finally:
            server.should_exit = server.force_exit = True
            await serving
    assert model.refusals == []


@contextlib.asynccontextmanager
async def _git_server(folder):
    options = ["--export-all", "--reuseaddr", f"--base-path={folder}", f"--listen={k.NODE_ADDRESS}"]
    programs, _ = await k.run("git", "--exec-path")
    daemon = await asyncio.create_subprocess_exec(f"{programs.strip()}/git-daemon", *options)
    try:
        yield
    finally:
        daemon.terminate()
        await daemon.wait()
