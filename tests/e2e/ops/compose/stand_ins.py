"""Stand-ins for the images that an engine with no route out cannot pull.

Each is Debian 12 with this machine's copy of the program, and with the packages that the Dockerfile
will ask for. pip and npm are pointed at those, so the Dockerfile itself runs unchanged.
"""

import shutil
import subprocess
from pathlib import Path

from tests.support import images
from tests.support.missing import require_program

_PYTHON = """
COPY wheels /wheels
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
"""
_NODE = """
COPY root /
COPY cache /npm-cache
RUN ln -s /usr/local/lib/npm/bin/npm-cli.js /usr/local/bin/npm
ENV npm_config_cache=/npm-cache npm_config_offline=true npm_config_registry={registry}
"""
_PROMETHEUS = """
COPY root /
RUN install -d -o nobody /prometheus
USER nobody
ENTRYPOINT ["prometheus"]
"""


def build_stand_ins(packages, folder, prefix, names=("python", "node", "prometheus")):
    """The variables that make docker-compose.yml and the Dockerfile use them."""
    shutil.copytree(packages / "wheels", folder / "python/wheels")
    shutil.copytree(packages / "npm", folder / "node/cache")
    npm = Path(require_program("npm")).resolve().parents[1]
    shutil.copytree(npm, folder / "node/root/usr/local/lib/npm")
    for program in set(names) - {"python"}:
        _copy_program(program, folder / program / "root")
    # npm's cache is keyed by address.
    registry = _output("npm", "config", "get", "registry").strip()
    steps = {"python": _PYTHON, "node": _NODE.format(registry=registry), "prometheus": _PROMETHEUS}
    for name in names:
        (folder / name / "Dockerfile").write_text(f"FROM {images.PYTHON}{steps[name]}")
        _output("docker", "build", "--force-rm", "--tag", f"{prefix}/{name}:1", folder / name)
    built = {f"{name.upper()}_IMAGE": f"{prefix}/{name}:1" for name in names}
    return {**built, "POSTGRES_IMAGE": images.POSTGRES, "NATS_IMAGE": images.NATS}


def _copy_program(name, root):
    program = require_program(name)
    (root / "usr/local/bin").mkdir(parents=True)
    shutil.copy(program, root / "usr/local/bin")
    linked = subprocess.run(["ldd", program], capture_output=True, text=True).stdout.split()
    for library in (
        Path(word).resolve().parent / Path(word).name for word in linked if word[0] == "/"
    ):
        target = root / library.relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, target)


def _output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
