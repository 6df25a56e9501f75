import pytest

from crewdock_runtime import text


@pytest.fixture(autouse=True)
def no_secrets_held(monkeypatch):
    monkeypatch.setattr(text, "_held", set())
