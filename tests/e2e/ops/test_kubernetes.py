"""The manifests, built and checked against Kubernetes's schemas. No cluster is involved."""

import base64
import os
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from kubernetes_validate import ValidationError, validate
from kubernetes_validate.utils import all_versions

from crewdock_contracts.subjects import SERVICES
from tests.support.missing import require_program
from tests.support.policies import selects

FOLDER = Path(__file__).parents[3] / "deploy" / "kubernetes"
DATABASE = "postgresql://crewdock:it's=odd%20@db/crewdock"
COMPONENT = "app.kubernetes.io/component"


def printed_by(*command, **environment):
    output = subprocess.check_output(command, env={**os.environ, **environment})
    return list(yaml.safe_load_all(output))


@pytest.fixture(scope="module")
def built():
    secrets = printed_by(FOLDER / "make-secrets", CREWDOCK_DATABASE_URL=DATABASE)
    return [*printed_by(require_program("kustomize"), "build", FOLDER), *secrets]


@pytest.fixture(scope="module")
def pods(built):
    templates = [each["spec"]["template"] for each in built if "template" in each.get("spec", {})]
    return {pod["metadata"]["labels"][COMPONENT]: pod for pod in templates}


def of_kind(built, *kinds):
    return [each for each in built if each["kind"] in kinds]


@pytest.mark.parametrize("release", [all_versions()[0], all_versions()[-1]])
def test_every_manifest_fits_the_strict_schemas(built, release):
    assert {validate(each, release, strict=True) for each in built} == {release.removesuffix(".0")}


def test_the_schemas_catch_a_misspelt_field(built):
    deployment = of_kind(built, "Deployment")[0]
    misspelt = {**deployment, "spec": {**deployment["spec"], "replica": 2}}

    with pytest.raises(ValidationError):
        validate(misspelt, all_versions()[-1], strict=True)


def test_each_service_is_this_release_with_probes_and_resources_and_is_not_root(pods):
    for service in SERVICES:
        [container] = pods[service]["spec"]["containers"]
        probed = {
            container[f"{kind}Probe"]["httpGet"]["port"] for kind in ("liveness", "readiness")
        }

        assert container["image"] == f"crewdock:{version('crewdock')}"
        assert container["args"] == ["serve", service]
        assert probed <= {port["name"] for port in container["ports"]}
        assert container["resources"].keys() == {"requests", "limits"}
        assert pods[service]["spec"]["securityContext"]["runAsNonRoot"]


def test_only_the_broker_mounts_the_node_and_at_the_same_paths(pods):
    on_the_node = {
        name: {v["name"]: v["hostPath"]["path"] for v in volumes if "hostPath" in v}
        for name, pod in pods.items()
        if (volumes := pod["spec"].get("volumes"))
    }
    mounts = pods["broker"]["spec"]["containers"][0]["volumeMounts"]

    assert [name for name, paths in on_the_node.items() if paths] == ["broker"]
    assert on_the_node["broker"].items() <= {m["name"]: m["mountPath"] for m in mounts}.items()


def test_each_deployment_has_a_disruption_budget(built, pods):
    selectors = [budget["spec"]["selector"] for budget in of_kind(built, "PodDisruptionBudget")]
    covered = {name for name, pod in pods.items() if any(selects(s, pod) for s in selectors)}

    assert covered == {each["metadata"]["name"] for each in of_kind(built, "Deployment")}


def test_the_api_may_send_notices_by_https_and_mail(built, pods):
    policies = [each["spec"] for each in of_kind(built, "NetworkPolicy")]
    own = [policy for policy in policies if selects(policy["podSelector"], pods["api"])]
    anywhere = [rule for each in own for rule in each.get("egress", []) if "to" not in rule]

    assert {443, 465, 587} <= {port["port"] for rule in anywhere for port in rule["ports"]}


def test_only_those_with_the_databases_password_may_reach_it(built, pods):
    secrets = {each["metadata"]["name"]: each["data"] for each in of_kind(built, "Secret")}
    policies = [each["spec"] for each in of_kind(built, "NetworkPolicy")]
    holding, reaching = set(), set()
    for name, pod in pods.items():
        own = [policy for policy in policies if selects(policy["podSelector"], pod)]
        assert {kind for policy in own for kind in policy["policyTypes"]} == {"Ingress", "Egress"}
        ports = {
            p["port"] for each in own for rule in each.get("egress", []) for p in rule["ports"]
        }
        reaching |= {name} if 5432 in ports else set()
        if url := secrets[name].get("CREWDOCK_DATABASE_URL"):
            assert base64.b64decode(url).decode() == DATABASE
            holding.add(name)

    assert holding == reaching == {"api", "outbox-relay", "migrate"}
