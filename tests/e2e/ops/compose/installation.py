"""docker-compose.yml under a name of its own, so that all it makes can be found and removed."""

import json
import os
import secrets
import subprocess
from pathlib import Path

import docker
import httpx

from tests.e2e.ops.compose.stand_ins import build_stand_ins
from tests.support.engine import list_containers
from tests.support.images import PYTHON
from tests.support.missing import require_program

ROOT = Path(__file__).parents[4]
FILES = [ROOT / "docker-compose.yml", Path(__file__).with_name("override.yml")]


class Installation:
    def __init__(self, folder):
        self.name = f"crewdock-check-{secrets.token_hex(3)}"
        self.folder, self.host_dir = folder, folder / "host"
        self.repositories = folder / "repositories"
        self.repositories.mkdir()
        self.docker = docker.from_env(timeout=120)
        socket = os.environ["DOCKER_HOST"].removeprefix("unix://")
        kept = ("PATH", "HOME", "DOCKER_HOST", "DOCKER_BUILDKIT")
        self.environment = {name: os.environ[name] for name in kept if name in os.environ} | {
            "CREWDOCK_IMAGE": f"{self.name}/crewdock:1",
            "CREWDOCK_HOST_DIR": str(self.host_dir),
            "CREWDOCK_DOCKER_SOCKET": socket,
            "CREWDOCK_DOCKER_GID": str(Path(socket).stat().st_gid),
            "CREWDOCK_MODEL": "openai:scripted",
            "CREWDOCK_MODEL_BASE_URL": "http://model:8000",
            "OPENAI_API_KEY": f"for-the-engine-{secrets.token_hex(8)}",
            "REPOSITORIES": str(self.repositories),
            "SANDBOX_IMAGE": PYTHON,
        }

    def compose(self, *arguments, **options):
        files = [f"--file={file}" for file in FILES]
        command = [require_program("docker-compose"), "-p", self.name, "--env-file", os.devnull]
        options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL, **options}
        done = subprocess.run(
            [*command, *files, *arguments], env=self.environment, stderr=subprocess.PIPE, **options
        )
        output = (done.stdout or b"").decode()
        assert done.returncode == 0, f"{arguments}:\n{output[-4000:]}{done.stderr.decode()[-4000:]}"
        return output

    def build(self):
        if packages := os.environ.get("CREWDOCK_CHECK_PACKAGES"):
            self.environment |= build_stand_ins(Path(packages), self.folder, self.name)
        self.compose("build", "setup")

    def up(self, *options):
        self.compose("up", "--detach", "--no-build", "--wait", "--wait-timeout", "600", *options)

    def containers(self, service=None):
        labels = [f"com.docker.compose.project={self.name}"]
        labels += [f"com.docker.compose.service={service}"] if service else []
        return list_containers(self.docker, {"label": labels}, all=True)

    def secrets_of(self, service):
        lines = self.containers(service)[0].exec_run("cat /run/secrets/env").output.decode()
        return dict(line.split("=", 1) for line in lines.splitlines())

    def urls(self):
        ports = [api.ports["8700/tcp"][0]["HostPort"] for api in self.containers("api")]
        return [f"http://127.0.0.1:{port}" for port in ports]

    @property
    def token(self):
        return self.secrets_of("api")["CREWDOCK_OWNER_TOKEN"]

    def get(self, path, replica=0):
        url, headers = f"{self.urls()[replica]}/v1{path}", {"Authorization": f"Bearer {self.token}"}
        return (
            httpx.get(url, headers=headers, timeout=60, trust_env=False).raise_for_status().json()
        )

    def ask_prometheus(self, path):
        fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
        url = f"http://127.0.0.1:9090/api/v1/{path}"
        [prometheus] = self.containers("prometheus")
        # From a container in its network namespace, as Prometheus is not published.
        answer = self.docker.containers.run(
            PYTHON,
            ["python3", "-c", fetch, url],
            network_mode=f"container:{prometheus.id}",
            remove=True,
        )
        return json.loads(answer)["data"]

    def sandboxes(self):
        listed = self.docker.api.containers(all=True, filters={"label": "dev.crewdock.project"})
        inside = f"{self.host_dir}/"
        return [c for c in listed if any(m["Source"].startswith(inside) for m in c["Mounts"])]

    def down(self):
        """Takes the volumes and the broker's files too."""
        self.compose("--profile", "*", "down", "--volumes", "--timeout", "10")
        for sandbox in self.sandboxes():
            self.docker.api.remove_container(sandbox["Id"], force=True)
        # From a container, as they belong to the broker's user.
        empty = ["find", "/files", "-mindepth", "1", "-delete"]
        self.docker.containers.run(
            PYTHON, empty, volumes=[f"{self.host_dir}:/files"], network_mode="none", remove=True
        )

    def remove_images(self):
        """Also the earlier stages of the Dockerfile, which have no tag but descend from ours."""
        parents = {i["Id"]: i["ParentId"] for i in self.docker.api.images(all=True)}
        tagged = self.docker.api.images(f"{self.name}/*")
        ours = [image["Id"] for image in tagged if image["RepoTags"]]
        for image in ours:
            ours += [child for child, parent in parents.items() if parent == image]
        leaves = [image for image in dict.fromkeys(ours) if image not in parents.values()]
        for image in leaves:
            self.docker.api.remove_image(image, force=True)
        for image in self.docker.api.images(f"{self.name}/*"):
            self.docker.api.remove_image(image["RepoTags"][0])
