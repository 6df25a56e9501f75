"""Against the stand-in for GitHub. The model is scripted."""

import pytest

from tests.inprocess.harness.stack import InProcessStack
from tests.support.forges import open_forge
from tests.support.triggers import SECRET, Watched


@pytest.fixture(scope="package")
def forge():
    with open_forge("github") as forge, pytest.MonkeyPatch.context() as patch:
        for name, value in forge.environment.items():
            patch.setenv(name, value)
        yield forge


@pytest.fixture(scope="package")
async def stack(forge, model_server, tmp_path_factory):
    settings = {"CREWDOCK_FORGE_POLL_SECONDS": 1, "CREWDOCK_FORGE_WEBHOOK_SECRET": SECRET}
    folder = tmp_path_factory.mktemp("forges")
    async with InProcessStack(folder, model_server.environment, **settings) as stack:
        yield stack


@pytest.fixture
async def watched(crew, forge):
    return await Watched.make(crew, forge)
