"""What an adapter says of itself reaches the people who configure and use it."""

import pytest
import yaml

from crewdock_broker.sandbox.kubernetes.lacks import LACKS
from crewdock_broker.sandbox.kubernetes.proof import ACCEPTED
from crewdock_broker.sandbox.protocol import Condition
from tests.inprocess.commandline import CommandLine
from tests.support.crew import module, ok, refusal
from tests.support.model import Call
from tests.support.waiting import eventually
from tests.support.work import APP, FILES, does_as_briefed

BUILT = module("app", packages=["libpq-dev"])


@pytest.fixture
async def crew(private_crew):
    """Its broker describes itself as one with pods does."""
    crew = await private_crew()
    crew.stack.sandboxes.in_condition = Condition(warning=ACCEPTED, lacks=LACKS)

    async def is_heard():
        return any("lacks" in each for each in ok(await crew.http.get("/status"))["services"])

    await eventually(is_heard)
    return crew


async def test_a_person_is_refused_what_the_broker_lacks_with_the_way_round(crew):
    project = await crew.project(FILES | {"crewdock.yaml": yaml.safe_dump({"modules": [BUILT]})})
    session, few = await project.session(), module("app", resources={"processes": 64})
    mounted = {"name": "Shop", "mode": "mounted", "path": "/srv/shop"}

    answers = [
        await crew.http.put(f"{project.path}/architecture", json={"modules": [BUILT]}),
        await crew.http.put(f"{session.path}/architecture", json={"modules": [BUILT]}),
        await project.post("/sessions", brief="Do it", route="direct"),
        await crew.http.put(f"{project.path}/architecture", json={"modules": [few]}),
        await crew.http.post("/projects", json=mounted),
    ]

    assert {refusal(answer) for answer in answers} == {(422, "invalid")}
    assert [answer.json()["detail"] for answer in answers] == [
        *[f"module app: {LACKS['image_build']}"] * 3,
        f"module app: {LACKS['process_limit']}",
        f"mode: {LACKS['mounted']}",
    ]


async def test_the_architect_is_refused_too_and_can_mend_its_map(crew):
    session = await crew.session(files=FILES)
    modules = [{key: value for key, value in BUILT.items() if key != "image"}]
    crew.model.script("architect", Call("record_module_map", {"modules": modules}))
    await session.accept("architect")

    asked = await crew.model.until_request("architect", count=2)

    assert "push it to a registry" in asked.results[-1].text


async def test_a_runners_project_builds_on_its_own_docker(crew):
    project = await crew.project(mode="runner", modules=[BUILT])

    assert "libpq-dev" in str(await project.get("/architecture"))


@pytest.mark.slow
async def test_a_run_says_that_the_network_is_open_and_goes_on(crew, tmp_path):
    crew.model.answers(does_as_briefed)
    folder = (await (await crew.project(FILES, [APP])).get())["repository"]

    ended = await CommandLine(crew, tmp_path)("run", folder, "write a.txt", "--direct", "--json")

    assert ended.json["state"] == "delivered"
    assert ACCEPTED in " ".join(ended.err.split())
