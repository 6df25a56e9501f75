"""Gates in a real sandbox, through a real broker."""

import asyncio
import secrets

import pytest

from crewdock_contracts import effects
from crewdock_contracts.evidence import GateReport, Suite
from tests.integration.repository.project import SESSION, branch_of
from tests.integration.sandbox.harness import BrokerProcess, Listener
from tests.support import images
from tests.support.git import new_repository, write
from tests.support.nats import NatsServer

FILES = {
    "app/sums.py": "def add(a, b):\n    return a - b\n",
    "app/test_sums.py": "from sums import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
    ".gitignore": "*.local\n",
}
PYTEST = Suite(module="app", path="app", test_command="python3 -m pytest -q app")


@pytest.fixture(scope="module")
async def broker(docker_client, tmp_path_factory):
    with NatsServer() as nats:
        listener = Listener(nats.url)
        async with listener.bus:
            await listener.listen()
            directory = tmp_path_factory.mktemp("gates")
            async with BrokerProcess(listener, directory, docker_client) as broker:
                yield broker


@pytest.fixture(scope="module")
async def project(broker):
    return await running(broker)


async def running(broker):
    source = new_repository(broker.directory / secrets.token_hex(4), FILES)
    project = broker.project(repository=str(source))
    await project.start(images.PYTHON)
    return project


def gate_of(*suites, commit="main", base=None):
    return effects.Gate(commit=commit, base=base, suites=suites, infra=False)


async def gate(project, *suites, **commits):
    return GateReport(**await project.perform(gate_of(*suites, **commits)))


async def prepare(project, task, *suites):
    effect = effects.PrepareCheckout(
        checkout=task, branch=branch_of(task), start_from=SESSION, suites=suites
    )
    return effects.CheckoutPrepared(**await project.perform(effect))


async def commit(project, task, files):
    write(project.files / "workspace" / task, files)
    effect = effects.Commit(checkout=task, branch=branch_of(task), message="Work", author="dev")
    return (await project.perform(effect))["commit"]


def statuses(report):
    return [(check.name, check.status) for check in report.checks]


async def test_the_tests_fail_at_the_base_and_pass_after_the_change(project):
    base = (await prepare(project, "fix")).base
    head = await commit(project, "fix", {"app/sums.py": "def add(a, b):\n    return a + b\n"})

    before, after = await asyncio.gather(
        gate(project, PYTEST, commit=base), gate(project, PYTEST, commit=head, base=base)
    )

    assert statuses(before) == [("tests", "failed")]
    assert "1 failed" in before.checks[0].output
    assert not before.checks[0].could_not_start
    assert statuses(after) == [("tests", "passed"), ("secrets", "passed")]
    assert not list((project.files / "workspace").glob("gate-*"))


async def test_the_agents_git_works_in_the_sandbox(project):
    await prepare(project, "look")

    output = await project.output("echo x >> app/sums.py; git status -sb", checkout="look")

    assert output == f"## {branch_of('look')}\n M app/sums.py\n"


async def test_a_gate_sees_only_what_was_committed_and_set_up(project):
    setup = Suite(module="app", setup_command="touch ~/installed")
    prepared = await prepare(project, "clean", setup)
    head = await commit(project, "clean", {"cheat.local": ""})
    needs = [Suite(module=n, test_command=f"test -e {n}") for n in ("cheat.local", "~/installed")]

    with_setup = await gate(project, setup, *needs, commit=head)
    without = await gate(project, *needs, commit=head)

    assert statuses(prepared) == [("setup", "passed")]
    assert [c.status for c in with_setup.checks] == ["passed", "untested", "failed", "passed"]
    assert [c.status for c in without.checks] == ["failed", "failed"]


async def test_a_failed_setup_leaves_the_tests_not_run(project):
    report = await gate(project, Suite(module="app", setup_command="exit 3", test_command="true"))

    assert statuses(report) == [("setup", "failed"), ("tests", "not_run")]


async def test_a_missing_runner_is_told_from_a_failing_test(project):
    missing = ["no-such-runner", "app/sums.py", "python3 -m no_such_runner"]
    commands = [*missing, "python3 -c 'import no_such_module'"]

    report = await gate(project, *(Suite(module=c, test_command=c) for c in commands))

    assert [check.could_not_start for check in report.failures] == [True, True, True, False]


async def test_a_module_with_no_files_yet_fails_nothing_until_it_has_had_some(project):
    new = Suite(module="web", path="web", setup_command="cd web", test_command="true")
    base = (await prepare(project, "empty")).base
    emptied = await commit(project, "empty", {"app/sums.py": None, "app/test_sums.py": None})

    assert statuses(await gate(project, new)) == [("setup", "not_run"), ("tests", "not_run")]
    assert (await gate(project, PYTEST, commit=emptied, base=base)).failures


async def test_doing_nothing_in_an_empty_module_does_not_pass_its_gate(project):
    new = Suite(module="web", path="web", test_command="cd web")
    existing = Suite(module="app", path="app", test_command="true")

    assert (await gate(project, new, base="main")).failures
    assert not (await gate(project, new, existing, base="main")).failures


async def test_a_stopped_gate_fails_and_gives_no_report(project):
    action = await project.send(gate_of(Suite(module="app", test_command="echo on; sleep 600")))
    await project.until_output(action, "on")

    await project.cancel(action)

    assert (await project.outcome(action)).status == "failed"


async def test_tests_need_a_running_sandbox(broker):
    assert "not running" in await broker.project().failure(gate_of(PYTEST))


async def test_a_gate_that_a_crash_cut_short_is_run_again_within_its_time_limit(broker):
    project = await running(broker)
    action = await project.send(gate_of(Suite(module="app", test_command="echo on; sleep 600")))
    await project.until_output(action, "on")

    await broker.kill()
    broker.environment["CREWDOCK_GATE_TIMEOUT_SECONDS"] = "1"
    await broker.start()
    await project.send(gate_of(Suite(module="app", test_command="echo on; sleep 600")), action)

    [failure] = GateReport(**(await project.outcome(action)).result).failures
    assert "CREWDOCK_GATE_TIMEOUT_SECONDS" in failure.output
    assert not list((project.files / "workspace").glob("gate-*"))
