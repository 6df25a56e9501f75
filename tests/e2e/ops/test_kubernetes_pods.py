"""The overlay for pods, built and checked. `make cluster-check` runs it on a cluster."""

import base64

import pytest
from kubernetes_validate import validate
from kubernetes_validate.utils import all_versions

from tests.e2e.ops.test_kubernetes import COMPONENT, DATABASE, FOLDER, of_kind, printed_by
from tests.support.missing import require_program

OVERLAY = FOLDER.with_name("kubernetes-pods")
SANDBOXES = "crewdock-sandboxes"


@pytest.fixture(scope="module")
def built():
    secrets = printed_by(OVERLAY / "make-secrets", CREWDOCK_DATABASE_URL=DATABASE)
    return [*printed_by(require_program("kustomize"), "build", OVERLAY), *secrets]


def pods_in(built):
    templates = [each["spec"]["template"] for each in built if "template" in each.get("spec", {})]
    return {pod["metadata"]["labels"][COMPONENT]: pod["spec"] for pod in templates}


def test_every_manifest_fits_the_strict_schemas(built):
    assert all(validate(each, all_versions()[-1], strict=True) for each in built)


def test_nothing_mounts_the_node_and_only_the_broker_has_a_token(built):
    pods = pods_in(built)

    assert of_kind(built, "DaemonSet", "ClusterRole", "ClusterRoleBinding") == []
    assert [v for pod in pods.values() for v in pod.get("volumes", []) if "hostPath" in v] == []
    assert [n for n, pod in pods.items() if pod.get("automountServiceAccountToken", True)] == [
        "broker"
    ]


def test_the_broker_may_manage_only_pods_and_policies_beside_no_secret_but_its_own(built):
    [role] = of_kind(built, "Role")
    beside = [s for s in of_kind(built, "Secret") if s["metadata"]["namespace"] == SANDBOXES]
    resources = {name.partition("/")[0] for rule in role["rules"] for name in rule["resources"]}

    assert (role["metadata"]["namespace"], resources) == (SANDBOXES, {"pods", "networkpolicies"})
    assert [secret["metadata"]["name"] for secret in beside] == ["broker"]
    assert base64.b64decode(beside[0]["data"]["CREWDOCK_NATS_URL"]).endswith(
        b"@nats.crewdock.svc:4222"
    )


def test_the_broker_is_the_released_one_but_for_its_files(built):
    released = pods_in(printed_by(require_program("kustomize"), "build", FOLDER))["broker"]
    [theirs], [ours] = released["containers"], pods_in(built)["broker"]["containers"]

    assert ours.pop("envFrom")[1:] == theirs.pop("envFrom")[1:]
    assert ours | {"env": [], "volumeMounts": []} == theirs | {"env": [], "volumeMounts": []}
