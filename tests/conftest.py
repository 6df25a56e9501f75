import gc

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    "tests.support.crew",
    "tests.support.disk",
    "tests.support.engine",
    "tests.support.internet",
    "tests.support.model",
    "tests.support.nats",
    "tests.support.postgres",
    "tests.support.receivers",
    "tests.support.registry",
    "tests.support.runner",
]

# The same examples on every run, however busy the machine is.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "docker_client" in item.fixturenames:
            item.add_marker("docker")


def pytest_collection_finish():
    """As the services do once they are loaded."""
    gc.freeze()
    gc.set_threshold(20_000)
