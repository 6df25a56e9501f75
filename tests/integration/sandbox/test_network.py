import functools
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crewdock_contracts import effects, queries, subjects
from tests.support import images
from tests.support.waiting import eventually

GRANT, REVOKE = effects.SetNetwork(connected=True), effects.SetNetwork(connected=False)
WHEEL = {
    "greeter.py": "def main(): print('hello')",
    "greeter-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1\n",
    "greeter-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greeter-1.dist-info/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
    "greeter-1.dist-info/RECORD": "",
}


@pytest.fixture
def package_server(docker_client, tmp_path):
    """The address of an index with one package, on the engine's own bridge."""
    (tmp_path / "greeter").mkdir()
    with zipfile.ZipFile(tmp_path / "greeter/greeter-1-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    [bridge, *_] = docker_client.networks.get("bridge").attrs["IPAM"]["Config"]
    host = bridge.get("Gateway") or bridge["Subnet"].replace(".0/", ".1/").partition("/")[0]
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    try:
        server = ThreadingHTTPServer((host, 0), handler)
    except OSError:
        pytest.skip("the engine's bridge is in a virtual machine")
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{host}:{server.server_port}"
        server.shutdown()


def connecting(address):
    host, port = address.split(":")
    return f"python3 -c \"import socket; socket.create_connection(('{host}', {port}), 2)\""


async def test_a_dependency_installs_after_the_grant_and_only_in_its_checkout(
    broker, package_server
):
    project = await broker.running(images.PYTHON)
    await project.output("mkdir ../one ../two; sleep 600 &")
    index = f"--index-url http://{package_server} --trusted-host {package_server}"
    install = f"pip install --retries 0 {index} greeter"
    assert (await project.run(install, checkout="one")).exit_code == 1

    await project.perform(GRANT)

    assert (await project.output(f"{install} && greet", checkout="one")).endswith("hello\n")
    assert (await project.run("greet", checkout="two")).exit_code == 127
    assert project.processes("sleep 600"), "the container was restarted"
    await project.perform(REVOKE)
    assert (await project.run(connecting(package_server))).exit_code == 1
    assert not project.networks()


async def test_checkouts_share_their_download_cache(broker):
    project = await broker.running(images.PYTHON)
    await project.output("mkdir ../one ../two")

    await project.output(
        'mkdir -p "$(pip cache dir)"; echo kept > "$(pip cache dir)/a"', checkout="one"
    )

    assert await project.output('cat "$(pip cache dir)/a"', checkout="two") == "kept\n"


async def test_discarding_a_checkout_ends_its_processes_and_its_environment(broker):
    project = await broker.running()
    await project.output("mkdir ../task; sleep 700 &")
    await project.output("touch ~/installed; setsid sleep 600 &", checkout="task")

    await project.ask(subjects.DISCARD, queries.Discard(site=project.site, checkout="task"))

    assert project.processes("sleep") == ["sleep 700"]
    assert not (project.files / "home/checkouts/task").exists()


async def test_sandboxes_with_the_network_cannot_reach_each_other(broker):
    one, other = await broker.running(images.PYTHON), await broker.running(images.PYTHON)
    await one.perform(GRANT)
    await other.perform(GRANT)
    [network] = other.containers()[0].attrs["NetworkSettings"]["Networks"].values()
    reach = connecting(f"{network['IPAddress']}:8000")
    await other.output("python3 -m http.server 8000 &")

    async def listens():
        return (await other.run(reach)).exit_code == 0

    await eventually(listens)

    assert (await one.run(reach)).exit_code == 1


async def test_a_grant_can_be_repeated_and_outlives_a_stop(broker):
    project = await broker.running()
    await project.perform(GRANT)
    await project.perform(GRANT)

    await project.perform(effects.StopContainer())
    assert (await project.start()).network

    await project.perform(effects.StopContainer())
    await project.perform(REVOKE)
    assert "not running" in await project.failure(GRANT)
    assert not (await project.start()).network
    assert "eth" not in await project.output("ls /sys/class/net")
