"""What the Kubernetes adapter asks of a cluster, and what it makes of the answers."""

import asyncio
import re
import subprocess
import sys
from ipaddress import ip_network

import pytest
from kubernetes_validate import validate
from kubernetes_validate.utils import all_versions

from crewdock_broker.main import adapter_for
from crewdock_broker.sandbox import spec
from crewdock_broker.sandbox.common.way_out import ProxyFiles
from crewdock_broker.sandbox.kubernetes import channel, failures, names, policies, specs
from crewdock_broker.sandbox.kubernetes.pods import Waiting
from crewdock_broker.sandbox.kubernetes.proof import NotEnforced, Proof
from crewdock_broker.sandbox.own_folders import OwnFolders
from crewdock_broker.sandbox.protocol import SandboxId, Unusable
from crewdock_broker.settings import BrokerSettings
from crewdock_broker.shell import EffectFailed
from crewdock_broker.storage import Storage
from crewdock_contracts.effects import ProjectRef
from crewdock_contracts.environment import Environment
from tests.support.policies import allows

PROJECT = ProjectRef(installation="ins_1", project_id="prj_1", mode="container")
TASK, OTHER = SandboxId.of(PROJECT, "tsk_1"), SandboxId.of(PROJECT, "tsk_2")
PODS = {"sandboxes": "kubernetes", "pod_namespace": "sandboxes", "pod_claim": "files"}
DATABASE = {"name": "my_db", "image": "postgres:16"}
PUBLIC, PRIVATE, MIRROR = "203.0.113.7", "10.0.0.1", "10.2.0.5"
OURS = [ip_network("10.2.0.0/16")]


@pytest.fixture
def pod_of(tmp_path):
    def make(sandbox=TASK, settings=None, **fields):
        folders = Storage(tmp_path / "broker").folders_of(PROJECT)
        environment = Environment(image="python:3.12", **fields)
        made = specs.Specs("me", BrokerSettings(data_dir=tmp_path, **PODS, **settings or {}))
        wanted = spec.of_own(OwnFolders(folders, sandbox.checkout), environment)
        return made.sandbox(sandbox, wanted, bundle=None)

    return make


@pytest.fixture
def proxy(tmp_path):
    made = specs.Specs("me", BrokerSettings(data_dir=tmp_path, **PODS))
    return made.proxy(TASK, ProxyFiles(tmp_path / "broker/proxies/a"), (1, 1), "print")


@pytest.mark.slow
def test_every_pod_and_policy_fits_the_strict_schemas(pod_of, proxy):
    placed = {"pod_node": "node", "pod_runtime_class": "gvisor"}
    asked = [
        pod_of(settings=placed, services=[DATABASE]),
        proxy,
        specs.Specs("me", BrokerSettings(**PODS)).probe("probe"),
        policies.closed(),
        policies.whole_network(TASK, "me", OURS),
        *policies.through_proxy(TASK, "me", OURS, 8080),
        policies.between_probes("one", "other", "me"),
    ]

    assert all(validate(each, all_versions()[-1], strict=True) for each in asked)


def test_a_sandbox_has_its_limits_no_token_and_only_its_own_folders_of_the_claim(pod_of):
    pod = pod_of(resources={"cpus": 0.5, "memory_mib": 1000})["spec"]
    [container] = pod["containers"]

    assert container["resources"] == {
        "limits": {"cpu": "500m", "memory": "1000Mi"},
        "requests": {"cpu": "50m", "memory": "100Mi"},
    }
    assert (pod["automountServiceAccountToken"], pod["enableServiceLinks"]) == (False, False)
    assert pod["volumes"] == [{"name": "files", "persistentVolumeClaim": {"claimName": "files"}}]
    assert [
        m["subPath"].removeprefix("broker/projects/prj_1/") for m in container["volumeMounts"]
    ] == [
        *("sandboxes/tsk_1/workspace", "sandboxes/tsk_1/home", "caches/tasks"),
        *("sandboxes/tsk_1/tmp", "sandboxes/tsk_1/passwd"),
    ]


def test_a_service_sees_none_of_the_claim(pod_of):
    _, service = pod_of(services=[DATABASE])["spec"]["containers"]

    assert [mount["mountPath"] for mount in service["volumeMounts"]] == ["/etc/hosts"]


def test_only_a_claim_on_one_node_ties_sandboxes_to_it(pod_of):
    assert "affinity" not in pod_of()["spec"]
    assert "'values': ['seven']" in str(pod_of(settings={"pod_node": "seven"})["spec"]["affinity"])


@pytest.mark.parametrize("checkout", ["_", "-a_", "x" * 80, "gate-1", None])
def test_any_id_gives_a_valid_name_and_is_found_again(checkout):
    sandbox = SandboxId("i" * 80, "_p" * 40, checkout)
    metadata = names.metadata(names.proxy_of(sandbox), "me", "proxy", sandbox)

    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,61}[a-z0-9]", metadata["name"])
    assert names.id_in({"metadata": metadata}) == sandbox


def test_with_no_grant_nothing_goes_in_or_out(pod_of):
    rules, pod = [policies.closed()], pod_of()

    assert not any(allows(rules, pod, end, port) for end in (PUBLIC, PRIVATE) for port in (53, 443))
    assert not allows(rules, PRIVATE, pod, 80)


def test_a_full_grant_opens_the_internet_and_named_networks_but_no_other_sandbox(pod_of):
    pod, other = pod_of(), pod_of(OTHER)
    rules = [policies.closed(), *(policies.whole_network(s, "me", OURS) for s in (TASK, OTHER))]
    ends = (PUBLIC, "2001:db8::1", MIRROR, PRIVATE, "169.254.0.1", "fd00::1")

    assert [allows(rules, pod, end, 443) for end in ends] == [True] * 3 + [False] * 3
    assert allows(rules, pod, PRIVATE, 53)
    assert not any(allows(rules, pod, other, port) for port in (53, 80))
    assert not allows(rules, PUBLIC, pod, 80)


def test_allowed_hosts_open_only_the_way_to_the_sandboxs_own_proxy(pod_of, proxy):
    rules = [policies.closed(), *policies.through_proxy(TASK, "me", [], upstream_port=8080)]
    rules.append(policies.whole_network(OTHER, "me", []))
    pod = pod_of()

    assert allows(rules, pod, proxy, 3128)
    assert not any(allows(rules, pod, PUBLIC, port) for port in (53, 443, 3128))
    assert not allows(rules, pod_of(OTHER), proxy, 3128)
    assert [allows(rules, proxy, PRIVATE, port) for port in (8080, 443)] == [True, False]
    assert allows(rules, proxy, PUBLIC, 443)


def with_status(pod, state=None, **status):
    containers = [{"name": names.MAIN, "ready": False, "state": state}] if state else []
    return {**pod, "status": {"containerStatuses": containers, **status}}


DISRUPTION = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        ({"state": {"running": {}}}, None),
        ({"conditions": [DISRUPTION]}, None),
        (
            {"phase": "Failed", "conditions": [DISRUPTION]},
            "Its pod was evicted: PreemptionByScheduler",
        ),
        (
            {"phase": "Failed", "reason": "Evicted", "message": "The node was low on memory. "},
            "Its pod was evicted: The node was low on memory.",
        ),
        ({"phase": "Failed", "reason": "OutOfcpu"}, "Its node turned the pod away: OutOfcpu"),
        ({"phase": "Failed", "reason": "DeadlineExceeded"}, "It was stopped."),
        ({"state": {"terminated": {"exitCode": 3}}}, "It exited with code 3."),
    ],
)
def test_each_end_of_a_pod_has_a_name(pod_of, status, cause):
    assert failures.ended(with_status(pod_of(), **status)) == cause


@pytest.mark.parametrize(("limit", "told"), [("4Gi", "4096 MiB"), ("48Mi", "48 MiB")])
def test_a_kill_for_memory_names_the_limit(pod_of, limit, told):
    pod = with_status(pod_of(), {"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
    pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = limit

    assert failures.ended(pod).startswith(f"It ran out of memory at {told}. To raise the limit")


def test_a_failed_pull_ends_the_wait_unless_the_kubelet_only_held_it_back(pod_of):
    def after(message):
        state = {"waiting": {"reason": "ErrImagePull", "message": message}}
        return failures.cannot_start(with_status(pod_of(), state))

    assert after("not found").startswith("Could not pull python:3.12. not found")
    assert after("pull QPS exceeded") is None


def test_only_a_spent_quota_is_worth_waiting_for():
    spent = 'pods "a" is forbidden: exceeded quota: few, used: pods=1'

    assert failures.spent_quota(spent) == "The namespace's quota is spent: few, used: pods=1."
    assert failures.spent_quota('pods "a" is forbidden: failed quota: few: must specify') is None


@pytest.mark.parametrize(("cut", "printed"), [(None, "it's\n$(é)\\c"), (-1, "")])
def test_an_order_runs_verbatim_and_only_if_all_of_it_arrived(cut, printed):
    order = channel.order_of(["sh", "-c", 'printf %s "$A"'], {"A": "it's\n$(é)\\c"}, False)

    done = subprocess.run(["sh", "-c", channel.TAKE_ORDER], input=order[:cut], capture_output=True)

    assert done.stdout.decode() == f"crewdock{printed}"


def probe_that_ends(*endings):
    left = iter(endings)

    async def probe():
        if ending := next(left):
            raise ending

    return probe


async def test_a_verdict_outlasts_a_probe_that_cannot_run():
    no_room = EffectFailed("No room.")
    proof, problems = Proof(probe_that_ends(no_room, None, no_room, NotEnforced("a"), no_room)), []

    for _ in range(5):
        await proof.look()
        problems.append(proof.problem and proof.problem[:12])

    assert problems == ["No sandbox s", None, None, "This cluster", "This cluster"]


async def test_without_a_verdict_each_start_waits_for_another_probe():
    proof = Proof(probe_that_ends(EffectFailed("No room."), None))
    keeping = asyncio.create_task(proof.keep_current())

    with pytest.raises(EffectFailed, match=r"could not run\. No room"):
        await proof.require(Waiting())
    await proof.require(Waiting())

    keeping.cancel()
    assert proof.problem is None


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"sandboxes": "kubernetes"}, "needs CREWDOCK_POD_NAMESPACE, and CREWDOCK_POD_CLAIM"),
        (PODS | {"mount_root": "/srv"}, "CREWDOCK_MOUNT_ROOT cannot be used.*`runner` mode"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(tmp_path, settings, told):
    with pytest.raises(Unusable, match=told):
        adapter_for("me", tmp_path, BrokerSettings(**settings))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "client"), [({}, "docker"), (PODS, "kubernetes_asyncio")], ids=["docker", "pods"]
)
def test_only_the_chosen_adapters_client_is_imported(tmp_path, settings, client):
    program = (
        "import pathlib, sys; from crewdock_broker import main; "
        f"main.adapter_for('me', pathlib.Path(), main.BrokerSettings(**{settings})); "
        "print(*{'docker', 'kubernetes_asyncio'} & sys.modules.keys())"
    )

    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == client
