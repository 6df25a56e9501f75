import pytest

from tests.integration.repository.project import Project
from tests.support.git import new_repository

FILES = {
    "app.py": "one\ntwo\nthree\n",
    "tests/test_app.py": "def test_app():\n    assert True\n",
    ".gitignore": "*.log\n/build/\n",
}


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("CREWDOCK_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.delenv("CREWDOCK_FORGE_URL", raising=False)
    monkeypatch.delenv("CREWDOCK_FORGE_TOKEN", raising=False)


@pytest.fixture
def source(tmp_path):
    return new_repository(tmp_path / "source", FILES)


@pytest.fixture
async def project(tmp_path, source):
    project = Project(tmp_path, repository=str(source))
    await project.ensure()
    return project
