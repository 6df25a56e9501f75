"""An installation without an engine, to which each test brings its own."""

import contextlib

import pytest

from crewdock_engine.main import working
from crewdock_engine.settings import EngineSettings
from tests.integration.turns.faults import FaultyBus
from tests.support.crew import Crew
from tests.support.stack import Stack


@pytest.fixture(scope="package")
async def bare_stack(docker_client, model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare-stack")
    async with Stack(folder, model_server.environment, engine=0, CREWDOCK_LEASE_SECONDS=6) as stack:
        yield stack


@pytest.fixture
async def bare_crew(bare_stack, model, tmp_path):
    crew, errors_before = Crew(bare_stack, model, tmp_path), bare_stack.errors()
    yield crew
    await crew.tidy()
    assert bare_stack.errors() == errors_before


@pytest.fixture
async def start_engine(bare_crew, model_server):
    """Runs the real engine in the test's process, and gives its bus."""
    async with contextlib.AsyncExitStack() as engines:

        async def start(provider="openai", **settings):
            bare_crew.model.name = f"{provider}:{bare_crew.model.bare_name}"
            chosen = EngineSettings(
                model=bare_crew.model.name,
                model_base_url=model_server.url,
                model_attempts=3,
                model_backoff_seconds=0.01,
                **settings,
            )
            bus = FaultyBus(bare_crew.stack.nats_url("engine"), "engine")
            await engines.enter_async_context(bus)
            await engines.enter_async_context(working(chosen, bus))
            return bus

        yield start


@pytest.fixture(params=["openai", "anthropic"])
async def wired_crew(request, bare_crew, start_engine):
    """Runs a test in both wire formats."""
    await start_engine(request.param)
    return bare_crew
