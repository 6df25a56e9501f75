"""Requests that schemathesis makes up from the OpenAPI document, valid and not."""

import json
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode

from tests.support.images import BUSYBOX
from tests.support.routes import answer_to, document, real_ids, routes

EXAMPLES = 6
OUTWARD_KEYS = {"repository", "forge", "models", "network", "notify", "url"}


def kept_local(value):
    """Nothing made up may become an address to clone from, pull from or connect to."""
    if isinstance(value, list):
        return [kept_local(item) for item in value]
    if not isinstance(value, dict):
        return {"container_network": "container_stop", "mounted": "container"}.get(value, value)
    return {
        key: BUSYBOX if key == "image" and item else kept_local(item)
        for key, item in value.items()
        if key not in OUTWARD_KEYS
    }


def cases_of(operation, mode):
    cases = []

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        derandomize=False,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def collect(case):
        cases.append(case)

    collect()
    return cases


@pytest.fixture(scope="module")
def generated():
    schema = schemathesis.openapi.from_dict(document())
    found = []
    for route in routes():
        operation = schema[route.path][route.method]
        found += [(route, case) for case in cases_of(operation, GenerationMode.POSITIVE)]
        if operation.body or operation.query:
            found += [(route, case) for case in cases_of(operation, GenerationMode.NEGATIVE)]
    return found


def request_of(case):
    query = {key: str(value).encode(errors="replace").decode() for key, value in case.query.items()}
    if not isinstance(case.body, dict | list | str | int | float | None):
        return {"params": query}
    headers = {"Content-Type": "application/json"}
    return {"params": query, "content": json.dumps(kept_local(case.body)), "headers": headers}


async def test_no_generated_request_makes_the_api_fail(crew_on_both, generated):
    crew = crew_on_both
    ids, made, failures, succeeded = await real_ids(crew), [], [], set()

    for number, (route, case) in enumerate(generated):
        made_up = {key: quote(str(value), safe="%") for key, value in case.path_parameters.items()}
        path = route.path.format(**(ids if number % 4 else ids | made_up | {"control": "stop"}))
        answer = await answer_to(crew.http, route.method, path, **request_of(case))
        if answer.is_server_error:
            failures.append((route.method, path, request_of(case), answer.text))
        if answer.is_success:
            succeeded.add(route)
        if answer.status_code == 201 and path in ("/v1/users", "/v1/projects"):
            made.append(f"{path}/{answer.json()['id']}")

    for path in made:
        await answer_to(crew.http, "DELETE", path)
    assert not failures
    assert len(succeeded) > len(routes()) * 0.7, set(routes()) - succeeded
