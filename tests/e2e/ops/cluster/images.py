"""Builds the Dockerfile, and saves all that the cluster runs, since that can pull nothing."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.ops.compose.stand_ins import build_stand_ins
from tests.support import images

ROOT = Path(__file__).parents[4]
CREWDOCK = "crewdock-local/crewdock"
INSTALLED, UPGRADED = "installed", "upgraded"
_PAUSE = "crewdock-local/pause:1"
_OTHERS = (images.BUSYBOX, images.NATS, images.POSTGRES, images.SQUID, images.PYTHON_WITH_CLIENTS)


def _docker(*arguments, given=None):
    subprocess.run(["docker", *arguments], input=given, text=True, check=True)


def _build_crewdock(tag):
    bases = {}
    if packages := os.environ.get("CREWDOCK_CHECK_PACKAGES"):
        with tempfile.TemporaryDirectory() as folder:
            bases = build_stand_ins(Path(packages), Path(folder), CREWDOCK, ("python", "node"))
    options = [f"--build-arg={name}={image}" for name, image in bases.items()]
    _docker("build", "--quiet", "--force-rm", "--tag", tag, *options, ROOT)


def save(archive):
    installed, upgraded = f"{CREWDOCK}:{INSTALLED}", f"{CREWDOCK}:{UPGRADED}"
    _build_crewdock(installed)
    derived = {
        upgraded: f"FROM {installed}\nLABEL dev.crewdock.check={UPGRADED}",
        _PAUSE: f'FROM {images.BUSYBOX}\nCMD ["sleep", "86400"]',
    }
    for tag, dockerfile in derived.items():
        _docker("build", "--quiet", "--force-rm", "--tag", tag, "-", given=dockerfile)
    _docker("save", "--output", archive, installed, *derived, *_OTHERS)


if __name__ == "__main__":
    save(sys.argv[1])
