"""What every adapter of the `Sandbox` protocol does.

`make test` runs this on Docker, and `make cluster-check` on a cluster.
"""

import asyncio
import contextlib
import os

import pytest

from crewdock_broker.sandbox.protocol import NotRunning, Reach, mark
from crewdock_broker.shell import EffectFailed
from crewdock_contracts.limits import COMMAND_BYTES, STORED_OUTPUT_BYTES
from tests.e2e.ops.cluster.ground import cluster_ground
from tests.integration.sandbox.grounds import Box, DockerGround
from tests.support import images
from tests.support.internet import fetch, tunnel
from tests.support.waiting import eventually

pytestmark = pytest.mark.docker

DEBIAN = images.PYTHON_WITH_CLIENTS
ESCAPERS = "setsid sleep 601 & (setsid sleep 602 >/dev/null 2>&1 &); (env -i sleep 603 &); "
POSTGRES = {
    "name": "my_db",
    "image": images.POSTGRES,
    "env": {"POSTGRES_PASSWORD": "$(HOME) $$"},
    "command": "postgres -c max_connections=17",
    "ready": "pg_isready -h localhost",
}
QUERY = """python3 -c "
import os, psycopg2
for host in 'localhost', 'my_db':
    cursor = psycopg2.connect(host=host, user='postgres').cursor()
    cursor.execute('show max_connections')
    print(*cursor.fetchone())"
"""


@pytest.fixture(scope="module")
async def shared_ground(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            patch.delenv(name, raising=False)
        patch.setenv("CREWDOCK_SANDBOX_PROXY", "none")
        if os.environ.get("CREWDOCK_TEST_SANDBOXES") == "kubernetes":
            ground = await cluster_ground(patch, accept_open_network=True)
        else:
            needs = map(request.getfixturevalue, ("docker_client", "internet"))
            ground = DockerGround(tmp_path_factory.mktemp("ground"), *needs)
        async with contextlib.aclosing(ground):
            yield ground


@pytest.fixture
async def ground(shared_ground):
    yield shared_ground
    await shared_ground.clear()


@contextlib.asynccontextmanager
async def lasting(ground, image):
    box = Box(ground, image)
    try:
        await box.start()
        yield box
    finally:
        await box.sandbox.remove()


@pytest.fixture(scope="module")
async def busybox(shared_ground):
    async with lasting(shared_ground, images.BUSYBOX) as box:
        yield box


@pytest.fixture(scope="module")
async def debian(shared_ground):
    async with lasting(shared_ground, DEBIAN) as box:
        yield box


@pytest.fixture(params=["busybox", "debian"])
def box(request, busybox, debian):
    return {"busybox": busybox, "debian": debian}[request.param]


async def test_a_command_gives_its_exit_code_and_both_streams_in_order(box):
    result = await box.run("pwd; echo two >&2; cat; printf three; exit 7")

    assert (result.exit_code, result.output) == (7, "/workspace\ntwo\nthree")


async def test_a_line_at_the_limit_and_its_variables_arrive_verbatim(box):
    text = "$é\\n\u2081%" * ((COMMAND_BYTES - 40) // 9)
    value = "it's\n$(touch ran) `touch ran` \\c \\0101 \x01\u2081\n"

    output = await box.output(f"printf %s '{text}' \"$ODD\"", variables={"ODD": value})

    assert output == text + value
    assert not (box.files / "ran").exists()
    assert await box.output('echo "${ODD:-unset}"') == "unset\n"


async def test_input_reaches_a_command_that_asks_for_it(box):
    given = asyncio.Queue()
    given.put_nowait(b"one\n")
    running = await box.underway('read a; echo "$a"; read b; echo "$b"', input=given)

    given.put_nowait(b"two\n")

    assert (await running).output == "one\ntwo\n"


async def test_long_output_keeps_its_head_and_tail(busybox):
    result = await busybox.run("echo head; head -c 20000000 /dev/zero; echo tail")

    assert (result.output[:5], result.output[-5:]) == ("head\n", "tail\n")
    assert result.dropped_bytes == 20_000_010 - STORED_OUTPUT_BYTES


async def test_a_background_process_outlasts_its_command_and_can_go_on_writing(box):
    server = "until [ -e go ]; do sleep 0.1; done; head -c 5000000 /dev/zero && touch logged"
    assert await box.output(f"({server}) & echo started") == "started\n"

    (box.files / "go").touch()

    await eventually((box.files / "logged").exists)


async def test_a_timeout_kills_the_whole_tree_and_spares_others(busybox):
    await busybox.output("sleep 700 &")

    result = await busybox.run(f"{ESCAPERS} sleep 604", timeout_s=1)

    assert (result.timed_out, result.exit_code) == (True, 124)
    assert await busybox.processes(("sleep 60", "sleep 70")) == ["sleep 700"]


async def test_a_stop_kills_the_whole_tree_and_keeps_the_output_so_far(busybox):
    stop = asyncio.Event()
    running = await busybox.underway(f"{ESCAPERS} trap '' TERM; echo so far; sleep 604", stop=stop)

    stop.set()

    result = await running
    assert (result.interrupted, result.exit_code, result.output) == (True, 137, "so far\n")
    assert await busybox.processes("sleep 60") == []


async def test_marked_processes_are_killed_and_leave_no_zombie(box):
    marked = mark("action", "a1")
    pid = int(await box.output("sleep 609 & echo $!", marks=marked))

    await box.sandbox.kill(marked)

    async def is_gone():
        return (await box.run(f"test -e /proc/{pid}")).exit_code == 1

    await eventually(is_gone, "the orphan to be collected")


async def test_a_sandbox_is_not_root_has_no_privilege_and_writes_only_its_own_folders(busybox):
    facts = await busybox.output(
        "id -un; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; "
        "for each in / /etc /workspace /tmp $HOME; do touch $each/x 2>/dev/null; echo $?; done; "
        "test -e /var/run/secrets || echo no-token"
    )

    assert facts.split() == [
        *("crewdock", "CapBnd:", "0" * 16, "NoNewPrivs:", "1"),
        *("1", "1", "0", "0", "0", "no-token"),
    ]


async def test_a_kill_for_memory_is_named_with_the_limit(ground):
    box = await ground.started(resources={"memory_mib": 48})

    result = await box.run("head -c 200000000 /dev/zero | tail")

    assert result.exit_code == 137
    assert "48 MiB" in result.output
    assert "resources.memory_mib" in result.output


async def test_a_second_start_adopts_the_sandbox_also_in_a_new_process(ground):
    box = ground.box()
    first = await box.start()
    await box.output("sleep 610 &")

    successor = ground.new_adapter()

    again, found = await successor.sandbox(box.id).start(box.spec), await successor.existing()

    await successor.close()
    assert box.id in found
    assert (again.state, again.container_id) == ("running", first.container_id)
    assert (again.image, again.fingerprint) == (images.BUSYBOX, box.spec.fingerprint)
    assert await box.processes("sleep 610")


async def test_a_stop_keeps_the_files_and_the_grant_and_a_removal_only_the_files(ground):
    box = await ground.started()
    await box.output("echo kept >note; sleep 611 &")
    await box.sandbox.set_reach(Reach(everything=True))

    await box.sandbox.stop()

    assert (await box.sandbox.observe()).state == "exited"
    with pytest.raises(NotRunning):
        await box.run("touch ran")
    assert (await box.start()).network
    assert (await box.output("cat note; ls"), await box.processes("sleep 611")) == (
        "kept\nnote\n",
        [],
    )

    await box.sandbox.remove()

    assert (await box.sandbox.observe()).state == "missing"
    assert await ground.parts_of(box) == []
    assert box.id not in await ground.adapter.existing()
    assert (box.files / "note").read_text() == "kept\n"


async def test_a_sandbox_that_is_taken_away_is_noticed_and_its_command_not_run_again(ground):
    box = await ground.started()
    running = await box.underway("echo once >>ledger; echo working; sleep 600")

    async with ground.adapter.deaths() as deaths:
        await ground.take_away(box)
        await anext(each async for each in deaths if each == box.id)

    assert (await running).exit_code == 137
    assert (await box.until_ended()).cause
    await box.start()
    assert await box.output("cat ledger") == "once\n"


async def test_a_database_is_waited_for_and_answers_on_localhost_and_by_name(ground):
    box = await ground.started(DEBIAN, services=[POSTGRES])
    password = {"PGPASSWORD": POSTGRES["env"]["POSTGRES_PASSWORD"]}

    assert await box.output(QUERY, variables=password) == "17\n17\n"


async def test_a_service_gets_its_text_verbatim_and_is_named_with_its_log_when_it_dies(ground):
    line = "echo \"$WORD\" '$(WORD) $$'; nc -l -p 80; exit 3"
    service = {"name": "web", "image": images.BUSYBOX, "command": line, "env": {"WORD": "$$"}}
    box = await ground.started(services=[service | {"ready": "netstat -ltn | grep -q :80"}])
    await box.run("echo | nc 127.0.0.1 80")

    async def trouble():
        return (await box.sandbox.observe()).trouble

    said = await eventually(trouble)
    assert "The service web exited with code 3. The end of its log:\n$$ $(WORD) $$" in said
    await box.start()
    assert await trouble() is None


async def test_a_service_that_cannot_be_waited_for_fails_the_start_by_name(ground):
    service = {
        "name": "web",
        "image": images.BUSYBOX,
        "command": "sleep 600",
        "ready": "pg_isready",
    }

    with pytest.raises(EffectFailed, match="web cannot be waited for: `pg_isready` could not run"):
        await ground.started(services=[service])


async def test_the_network_is_closed_until_granted_and_again_once_revoked(ground):
    box = await ground.started()
    seen = [await ground.gets_out(box)]

    for reach in (Reach(everything=True), Reach()):
        await box.sandbox.set_reach(reach)
        seen.append(await ground.gets_out(box))
        assert (await box.sandbox.observe()).network == reach.everything

    assert seen == [False, True, False]


async def test_allowed_hosts_answer_through_the_proxy_and_another_is_named(ground):
    host, box = await ground.web_server(), await ground.started(DEBIAN)
    await box.sandbox.set_reach(Reach(hosts=frozenset([host])))

    result = await box.run(f"{fetch(host, 'other.test')}; {tunnel(host)}")

    assert (result.output.split(), result.refused_hosts) == (["200", "403", "200"], ["other.test"])
    assert not await ground.gets_out(box)
    await box.sandbox.set_reach(Reach())
    assert len(await ground.parts_of(box)) == 1
    assert await box.output('echo "${https_proxy:-none}"') == "none\n"
