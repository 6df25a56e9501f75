from datetime import timedelta

import pytest

from crewdock_api.notices import courier, watching
from crewdock_api.notices.rules import occasions
from tests.inprocess.harness.stack import InProcessStack


@pytest.fixture(scope="package", autouse=True)
def without_waits():
    """Before the services start, which is when they read their intervals."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(occasions, "GRACE", timedelta(0))
        patch.setattr(watching, "INTERVAL_SECONDS", 0.1)
        patch.setattr(courier, "INTERVAL_SECONDS", 0.05)
        patch.setattr(courier, "RETRY_AFTER_SECONDS", (0, 0))
        yield


@pytest.fixture(scope="package")
async def sqlite_stack(without_waits, model_server, tmp_path_factory):
    """One of this folder's own, whose sweeps are the quick ones."""
    folder = tmp_path_factory.mktemp("notices")
    async with InProcessStack(folder, model_server.environment) as stack:
        yield stack
