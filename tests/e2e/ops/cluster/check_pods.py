"""What only a cluster can do to a sandbox. `make cluster-check` runs this, on a real one."""

import asyncio
import contextlib
import json

import pytest

from crewdock_broker.sandbox.kubernetes import names
from crewdock_broker.sandbox.protocol import NotRunning, Reach
from crewdock_broker.shell import EffectFailed, SandboxLost
from tests.e2e.ops.cluster import kubectl as k
from tests.e2e.ops.cluster.ground import cluster_ground
from tests.support import images
from tests.support.waiting import eventually

KUBELET_PORT = 10250
SLEEPER = {"name": "idle", "image": images.BUSYBOX, "command": "sleep 600"}


@pytest.fixture
async def ground_with(monkeypatch):
    async with contextlib.AsyncExitStack() as grounds:

        async def make(**settings):
            ground = await cluster_ground(monkeypatch, **{"accept_open_network": True, **settings})
            return await grounds.enter_async_context(contextlib.aclosing(ground))

        yield make


@pytest.fixture
async def ground(ground_with):
    return await ground_with()


@contextlib.asynccontextmanager
async def meanwhile(do, undo):
    await k.kubectl(*do)
    try:
        yield
    finally:
        await k.kubectl(*undo)


def cordoned():
    return meanwhile(["cordon", k.NODE], ["uncordon", k.NODE])


async def waiting_start(box, why):
    starting = asyncio.create_task(box.start())
    await eventually(lambda: starting.done() or any(why in (w or "") for w in box.waits), why)
    assert not starting.done(), starting
    return starting


async def test_a_pod_that_cannot_be_scheduled_waits_and_says_why(ground):
    box = ground.box()
    async with cordoned():
        starting = await waiting_start(box, "cannot be scheduled: 0/1 nodes are available")

    assert (await starting).state == "running"
    assert box.waits[-1] is None


async def test_a_wait_that_takes_too_long_fails_by_name(ground_with):
    box = (await ground_with(pod_wait_seconds=10)).box()

    async with cordoned():
        with pytest.raises(EffectFailed, match=r"POD_WAIT_SECONDS\). Its pod cannot be scheduled"):
            await box.start()


async def test_a_spent_quota_is_waited_out(ground):
    first, second = await ground.started(), ground.box()
    async with meanwhile(["create", "quota", "few", "--hard=pods=1"], ["delete", "quota", "few"]):
        await k.kubectl("wait", "--for=jsonpath={.status.used.pods}=1", "--timeout=3m", "quota/few")
        starting = await waiting_start(second, "quota is spent: few, requested: pods=1")

        await first.sandbox.remove()

        assert (await starting).state == "running"


async def test_a_failed_pull_names_the_image(ground):
    """The registry's address is the cluster's own node, where nothing listens."""
    image = f"{k.NODE_ADDRESS}:5000/nothing:1"

    with pytest.raises(EffectFailed, match=f"Could not pull {image}"):
        await ground.started(services=[SLEEPER | {"image": image}])


async def test_an_eviction_is_named_and_the_work_goes_on_with_its_files(ground):
    box = await ground.started()
    name = names.name_of(box.id)
    running = await box.underway("echo once >>ledger; echo working; sleep 600")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{k.SANDBOXES}/pods/{name}/eviction"

    async with ground.adapter.deaths() as deaths:
        await k.kubectl("create", "--raw", path, "--filename=-", given=json.dumps(eviction))
        await anext(deaths)

    result = await running
    assert (result.exit_code, "Its pod was evicted" in result.output) == (137, True)
    await k.kubectl("wait", "--for=delete", "--timeout=3m", "pod", name)
    assert "Its pod was evicted" in (await box.sandbox.observe()).mishap
    with pytest.raises(NotRunning):
        await box.run("echo twice >>ledger")
    await box.start()
    assert await box.output("cat ledger") == "once\n"


async def test_a_command_whose_connection_breaks_is_killed_and_says_so(ground):
    box = await ground.started()
    running = await box.underway("echo once >>ledger; echo working; sleep 612")

    await k.run("ss", "--kill", "--tcp", "dport", "=", KUBELET_PORT)

    with pytest.raises(SandboxLost, match="It was not run again"):
        await running
    assert (await box.output("cat ledger"), await box.processes("sleep 612")) == ("once\n", [])


async def test_a_pod_that_is_deleted_while_it_waits_is_made_again(ground):
    box = ground.box()
    async with cordoned():
        starting = await waiting_start(box, "cannot be scheduled")
        [first] = await ground.parts_of(box)
        await k.kubectl("delete", "pod", first["metadata"]["name"], "--wait=false")

    assert (await starting).container_id != first["metadata"]["uid"]


async def test_a_service_that_is_killed_for_memory_is_named(ground):
    hog = SLEEPER | {"command": "exec tail /dev/zero", "ready": "false"}

    with pytest.raises(EffectFailed, match="The service idle ran out of memory at 48 MiB"):
        await ground.started(services=[hog], resources={"memory_mib": 48})


async def test_under_restricted_a_plain_sandbox_and_its_proxy_run_and_a_service_is_named(ground):
    label = ["label", "--overwrite", "namespace", k.SANDBOXES]
    level = "pod-security.kubernetes.io/enforce"
    async with meanwhile([*label, f"{level}=restricted"], [*label, f"{level}=baseline"]):
        box = await ground.started()
        await box.sandbox.set_reach(Reach(list_refused_hosts=True))

        assert (await box.output("echo $https_proxy")).endswith(":3128\n")
        with pytest.raises(EffectFailed, match="services need the `baseline` Pod Security level"):
            await ground.started(services=[SLEEPER])


async def test_a_runtime_class_is_used_and_a_missing_one_is_named(ground_with):
    ground = await ground_with(pod_runtime_class="walled")
    with pytest.raises(EffectFailed, match="CREWDOCK_POD_RUNTIME_CLASS must name one"):
        await ground.started()
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "walled"}}
    await k.apply(kind | {"handler": "runc"})

    [pod] = await ground.parts_of(await ground.started())

    assert pod["spec"]["runtimeClassName"] == "walled"


@pytest.mark.parametrize(
    ("asked", "namespace", "answer"),
    [
        ("create pods", k.SANDBOXES, "yes"),
        ("get secrets", k.SANDBOXES, "no"),
        ("create pods", "crewdock", "no"),
        ("delete networkpolicies", "crewdock", "no"),
        ("list nodes", None, "no"),
    ],
)
async def test_the_broker_may_manage_only_its_own_namespace(ground, asked, namespace, answer):
    broker = f"--as=system:serviceaccount:{k.SANDBOXES}:broker"

    said, _ = await k.kubectl(
        "auth", "can-i", *asked.split(), broker, namespace=namespace, codes=(0, 1)
    )

    assert said.strip() == answer


async def test_where_policies_are_ignored_no_sandbox_starts(ground_with):
    ground = await ground_with(accept_open_network=False)
    box = ground.box()

    with pytest.raises(EffectFailed, match="a connection went out of and into a pod") as refusal:
        await box.start()

    assert ground.adapter.condition().problem == str(refusal.value)
    assert await k.get("pods,networkpolicies", "-l", f"{names.BROKER}={ground.owner}") == []


async def test_where_policies_hold_the_probe_passes(ground_with):
    """The test plays the plugin: the node drops all between pods, but for the probe's grant."""
    rule = ["FORWARD", "--source", k.PODS, "--destination", k.PODS, "--jump", "DROP"]
    ground = await ground_with(accept_open_network=False)
    grant = ["networkpolicy", f"probe-{ground.owner}-walled", "--timeout=5m"]
    await k.run("iptables", "--wait", "--insert", *rule)
    try:
        starting = asyncio.create_task(ground.box().start())
        await k.kubectl("wait", "--for=create", *grant)
        await k.run("iptables", "--wait", "--delete", *rule)
        await k.kubectl("wait", "--for=delete", *grant)
        await k.run("iptables", "--wait", "--insert", *rule)

        assert (await starting).state == "running"
        condition = ground.adapter.condition()
        assert (condition.problem, condition.warning) == (None, None)
    finally:
        await k.run("iptables", "--wait", "--delete", *rule, codes=(0, 1))
