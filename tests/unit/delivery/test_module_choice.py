import pytest

from crewdock_api.delivery.rules import module_for
from crewdock_contracts.architecture import Architecture
from tests.support.crew import module

SHOP = Architecture(modules=[module("api"), module("web", path="front"), module("worker")])


@pytest.mark.parametrize(
    ("brief", "named", "chosen"),
    [
        ("Mend the web page", "worker", "worker"),
        ("Let the worker call the api", None, "worker"),
        ("Mend front/index.html", None, "web"),
        ("Mend the webhook", None, "api"),
    ],
)
def test_a_direct_task_goes_to_the_module_named_or_first_mentioned_or_first(brief, named, chosen):
    assert module_for(SHOP, brief, named) == chosen
