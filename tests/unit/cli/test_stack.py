import pytest

from crewdock_api.settings import ApiSettings
from crewdock_broker.settings import BrokerSettings
from crewdock_cli.errors import CannotContinue
from crewdock_cli.stack.children import next_backoff_s
from crewdock_cli.stack.claim import claimed, publish_url, published_url
from crewdock_cli.stack.environments import environment_of
from crewdock_contracts.subjects import SERVICES
from crewdock_engine.settings import EngineSettings
from crewdock_relay.main import RelaySettings

SET_BY_UP = {"nats_url", "health_host", "health_port"}


@pytest.mark.parametrize(
    ("name", "receivers"),
    [
        ("ANTHROPIC_API_KEY", ["engine"]),
        ("CREWDOCK_MODEL_BASE_URL", ["engine"]),
        ("CREWDOCK_DATABASE_URL", ["api", "outbox-relay"]),
        ("PGPASSWORD", ["api", "outbox-relay"]),
        ("CREWDOCK_OWNER_TOKEN", ["api"]),
        ("CREWDOCK_FORGE_TOKEN", ["broker"]),
        ("CREWDOCK_FORGE_APP_KEY", ["broker"]),
        ("SSH_AUTH_SOCK", ["broker"]),
        ("HTTPS_PROXY", ["api", "engine", "broker"]),
        ("DOCKER_HOST", ["broker"]),
        ("CREWDOCK_TOKEN", []),
        ("CREWDOCK_NATS_API_PASSWORD", []),
        ("GITHUB_TOKEN", []),
        ("CREWDOCK_SECRET_INDEX_TOKEN", ["broker"]),
        ("PIP_INDEX_URL", ["broker"]),
        ("AWS_PROFILE", ["engine", "broker"]),
        ("AWS_BEARER_TOKEN_BEDROCK", ["engine"]),
        ("AZURE_OPENAI_API_KEY", ["engine"]),
        ("DBUS_SESSION_BUS_ADDRESS", ["broker"]),
        ("CREWDOCK_LOG_LEVEL", list(SERVICES)),
    ],
)
def test_a_variable_reaches_only_the_services_that_need_it(name, receivers):
    assert [each for each in SERVICES if name in environment_of(each, {name: "x"})] == receivers


@pytest.mark.parametrize(
    ("service", "settings"),
    [
        ("api", ApiSettings),
        ("engine", EngineSettings),
        ("broker", BrokerSettings),
        ("outbox-relay", RelaySettings),
    ],
)
def test_every_setting_of_a_service_reaches_it(service, settings):
    aliases = {f: field.validation_alias for f, field in settings.model_fields.items()}
    names = {
        name
        for f in aliases.keys() - SET_BY_UP
        for name in getattr(aliases[f], "choices", [aliases[f] or f"CREWDOCK_{f.upper()}"])
    }

    assert names - environment_of(service, dict.fromkeys(names, "x")).keys() == set()


def test_restarts_slow_down_while_a_child_keeps_dying_and_recover_once_it_has_lived():
    waits = [0]
    for _ in range(9):
        waits.append(next_backoff_s(waits[-1], lived_s=1))

    assert waits[1:] == [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30]
    assert next_backoff_s(30, lived_s=60) == 0.25


def test_a_data_directory_has_one_set_of_services(tmp_path):
    with claimed(tmp_path):
        publish_url(tmp_path, "http://127.0.0.1:1")

        assert published_url(tmp_path) == "http://127.0.0.1:1"
        with pytest.raises(CannotContinue, match="already running"), claimed(tmp_path):
            pass


def test_a_url_that_a_killed_up_left_behind_is_ignored(tmp_path):
    with claimed(tmp_path):
        pass
    publish_url(tmp_path, "http://127.0.0.1:1")

    assert published_url(tmp_path) is None
