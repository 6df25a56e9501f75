import pytest

from crewdock_broker.forge import limits
from tests.integration.forges.watched import Watched
from tests.support.forges import KINDS, open_forge


@pytest.fixture(scope="package")
def gitea():
    with open_forge("gitea", page_size=3) as forge:
        yield forge


@pytest.fixture
def github(monkeypatch):
    # A later server may get the same port, and must not inherit a limit with it.
    monkeypatch.setattr(limits, "_limits", {})
    with open_forge("github") as forge:
        yield forge


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """Gives a new repository on a forge, and the broker that forge's token."""

    def watched(forge, **options):
        for name, value in {**forge.environment, "CREWDOCK_DATA_DIR": tmp_path / "data"}.items():
            monkeypatch.setenv(name, str(value))
        repo = forge.new_repository({"app.py": "one\n"}, **options)
        return repo, Watched(tmp_path, repo)

    return watched


@pytest.fixture(params=KINDS)
def forge(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def watching(forge, watch):
    return watch(forge)


@pytest.fixture
def repo(watching):
    return watching[0]


@pytest.fixture
def project(watching):
    return watching[1]
