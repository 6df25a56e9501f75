"""Real services, a real proxy and a real index, in every mode. The model is scripted."""

import asyncio
import json
import re
import shlex

import pytest

from tests.e2e.cli.harness import git, session_in
from tests.support import images, monorepo
from tests.support.crew import make_repository, module, ok
from tests.support.engine import list_containers
from tests.support.internet import fetch
from tests.support.kickoff import VIA_RUNNER
from tests.support.model import Call
from tests.support.work import writes

MODES = ["container", "mounted", "runner"]
TOKEN = "the-token-of-the-private-index"
MARK_THE_DATABASE = """
import os, psycopg2, redis
with psycopg2.connect(os.environ["DATABASE_URL"]) as db:
    db.cursor().execute("CREATE TABLE only_once (n int)")
print("visits:", redis.from_url(os.environ["REDIS_URL"]).incr("visits"))
"""
NEW_TEST = "def test_{}(catalog):\n    assert catalog.price_cents('none') is None\n"


@pytest.mark.parametrize("mode", MODES)
async def test_the_monorepo_goes_from_init_to_a_tested_branch(crew, cli, project_on, mode):
    folder = monorepo.make(crew.stack.mount_root / f"shop-{mode}")
    (folder / "crewdock.yaml").unlink()
    await cli.ok("init", folder)
    monorepo.take_offline(folder)
    assert git(folder, "status", "--short") == ""
    project, options = await project_on(crew, folder, mode), ("--yes", "--mode", mode)
    assert "with 5 tests" in await cli.ok("check", folder, *options)

    tasks = [{"title": name, "module": name, "description": name} for name in ("api", "web")]
    if mode == "runner":
        crew.model.script("infra", VIA_RUNNER)
        allowed = ["WriteFile()", "Terminal()", "ContainerStartViaRunner()"]
        await project.put("/permissions", allow=allowed)
    crew.model.script("dev-lead", Call("propose_execution_plan", {"tasks": tasks}))
    crew.model.script("dev-web", writes({"web/README.md": "The front end.\n"}))
    mark = Call("terminal", {"command": shlex.join(["python", "-c", MARK_THE_DATABASE])})
    both_have_marked = asyncio.Barrier(2)

    async def dev(asked):
        if asked.agent != "dev-api" or not asked.calls:
            return mark if asked.agent == "dev-api" else None
        await both_have_marked.wait()
        name = "direct" if "alone" in asked.user_texts[0] else "team"
        return writes({f"api/tests/test_{name}.py": NEW_TEST.format(name)})

    crew.model.answers(dev)
    team, _ = await asyncio.gather(
        cli.ok("run", folder, "Test more", *options),
        cli.ok("run", folder, "Test the api alone", "--direct", *options),
    )

    told = [result.text for asked in crew.model.requests_of("dev-api") for result in asked.results]
    assert told == ["Exit code 0.\nvisits: 1\n"] * 2
    assert "Evidence: 6 pass, 1 new" in team
    changed = git(folder, "diff", "--name-only", "main", f"crewdock/{session_in(team)}")
    assert changed.split() == ["api/tests/test_team.py", "web/README.md"]
    assert [r["evidence"]["verdict"] for r in await project.items("/pull-requests")] == [
        "passed"
    ] * 2


@pytest.mark.parametrize("mode", MODES)
async def test_setup_installs_from_one_host_with_a_secret_that_nothing_else_sees(
    private_crew, cli, project_on, internet, docker_client, monkeypatch, tmp_path, mode
):
    settings = {**internet.settings, "CREWDOCK_SECRET_TOKEN": TOKEN}
    for name, value in settings.items() if mode == "runner" else ():
        monkeypatch.setenv(name, value)
    crew, name = await private_crew(**settings), f"{mode}.test"
    index = internet.host(name, f"other.{name}", token=TOKEN)
    app = module(
        "app",
        images.PYTHON,
        setup_command=f"pip install -v --retries 0 --trusted-host {name} "
        f'-i "http://me:$TOKEN@{name}" greeter',
        test_command="python -c 'import greeter' && " + fetch("cache:8000") + " | grep 404",
        secrets=["TOKEN"],
        services=[
            {
                "name": "cache",
                "image": images.BUSYBOX,
                "command": "httpd -f -p 8000",
                "ready": "echo | nc localhost 8000",
            }
        ],
    )
    folder = make_repository(crew.stack.mount_root / "app", {"app.py": "\n"})
    project = await project_on(crew, folder, mode)
    file, options = tmp_path / "architecture.json", ("--mode", mode, "--allow-network")

    async def command(*words, **architecture):
        file.write_text(json.dumps({"modules": [app], **architecture}))
        return await cli(*words, "--architecture", file, *options)

    asked = await command("check", folder)
    ok(
        await crew.http.post(
            f"/actions/{re.search(r'approve (act_[0-9a-f]+)', asked.output)[1]}/approve"
        )
    )
    refused = await command("check", folder)
    assert f"allowed_hosts: [{name}]" in refused.output

    look = f"env; cat /proc/*/environ; {fetch(name, f'other.{name}', index.address)}"
    crew.model.script("dev-app", Call("terminal", {"command": look}))
    held = crew.model.hold("dev-app", writes({"app.py": "import greeter\n"}))
    run = ("run", folder, "Greet", "--direct")
    running = asyncio.create_task(command(*run, allowed_hosts=[name]))
    await asyncio.wait(
        [running, asyncio.create_task(held.reached.wait())], return_when="FIRST_COMPLETED"
    )
    ours = {"label": f"dev.crewdock.project={project.id}"}
    inspected = json.dumps([each.attrs for each in list_containers(docker_client, ours)])
    held.release()
    ended = await running

    assert ended.code == 0, ended.output
    assert images.PYTHON in inspected
    assert crew.model.requests[1].last_results[0].text.count("403") >= 2
    assert any("greeter-1" in request for request in index.requests())
    sessions = await project.items("/sessions")
    seen = [
        *(
            inspected,
            refused.output,
            ended.output,
            str([asked.body for asked in crew.model.requests]),
        ),
        *(process.log() for process in crew.stack.processes),
        *[
            (await crew.http.get(f"/sessions/{s['id']}/{part}")).text
            for s in sessions
            for part in ("events", "actions")
        ],
    ]
    assert not [text for text in seen if TOKEN in text]


@pytest.mark.parametrize("mode", MODES)
async def test_work_runs_in_the_image_that_the_bases_dockerfile_builds(crew, cli, project_on, mode):
    app = module("app", test_command="grep built /made", dockerfile="Dockerfile")
    del app["image"]
    dockerfile = f"FROM {images.BUSYBOX}\nRUN echo built > /made\n"
    files = {"Dockerfile": dockerfile, "crewdock.yaml": json.dumps({"modules": [app]})}
    folder = make_repository(crew.stack.mount_root / f"built-{mode}", files)
    await project_on(crew, folder, mode)
    crew.model.script("dev-app", writes({"Dockerfile": dockerfile.replace("built", "changed")}))

    said = await cli.ok("run", folder, "Change the image", "--direct", "--yes", "--mode", mode)

    assert "Flagged: Dockerfile changed. The test command exits 0" in said
