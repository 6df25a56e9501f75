"""The real Dockerfile and compose file, in the order of an operator's day. The model is scripted.

`make compose-check` runs this. It takes minutes, so its name keeps it out of `make test`.
"""

import os
import shutil
import subprocess
import sys
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from crewdock_cli.demo.script import brief_for
from crewdock_contracts.subjects import SERVICES
from tests.e2e.ops.compose.installation import Installation
from tests.support.crew import git, make_repository
from tests.support.images import PYTHON
from tests.support.missing import require_chromium
from tests.support.waiting import eventually

REPLICAS = {"api": 2, "engine": 2, "outbox-relay": 2, "broker": 1}


@pytest.fixture(scope="module")
def installation(docker_client, tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("compose"))
    try:
        installation.build()
        installation.up(*(f"--scale={name}={count}" for name, count in REPLICAS.items()))
        yield installation
    finally:
        print(installation.compose("logs", "--tail", "20"))
        installation.down()
        installation.remove_images()


@pytest.fixture(scope="module")
def pull_request(installation):
    """The demo's work, given to `crewdock run`, from the Architect on."""
    sample = installation.repositories / "sample"
    shutil.copytree(files("crewdock_cli.demo") / "sample-repository", sample)
    make_repository(sample, {})
    settings = {
        "PATH": os.environ["PATH"],
        "CREWDOCK_DATA_DIR": str(installation.folder / "client"),
        "CREWDOCK_URL": installation.urls()[0],
        "CREWDOCK_TOKEN": installation.token,
    }
    run = [sys.executable, "-m", "crewdock_cli", "run", "--yes", sample, brief_for(PYTHON)]
    subprocess.run(run, env=settings, stdin=subprocess.DEVNULL, check=True)
    [project] = installation.get("/projects")["items"]
    opened = installation.get(f"/projects/{project['id']}/pull-requests", replica=1)["items"]
    return next(each for each in opened if each["kind"] == "code")


def fetch_branch(installation, pull_request, folder):
    url = f"{installation.urls()[0]}/v1/projects/{pull_request['project_id']}/git"
    git(folder, "init")
    git(folder, "fetch", url.replace("//", f"//me:{installation.token}@"), pull_request["branch"])
    return git(folder, "rev-parse", "FETCH_HEAD")


async def test_every_replica_is_heard_and_has_no_problem(installation):
    def heard():
        present = installation.get("/status")["services"]
        return len(present) == sum(REPLICAS.values()) and present

    present = await eventually(heard, "every replica")

    assert {name: sum(p["service"] == name for p in present) for name in SERVICES} == REPLICAS
    assert [problem for p in present for problem in p["problems"]] == []


def test_only_the_api_is_published_and_only_the_broker_has_docker(installation):
    published, with_socket = set(), set()
    for container in installation.containers():
        service = container.labels["com.docker.compose.service"]
        bindings = [each for port in container.ports.values() for each in port or []]
        published |= {(service, binding["HostIp"]) for binding in bindings}
        if any(mount["Source"].endswith(".sock") for mount in container.attrs["Mounts"]):
            with_socket.add(service)

    assert published == {("api", "127.0.0.1")}
    assert with_socket == {"broker"}


def test_no_service_is_root_and_each_sees_only_its_own_secrets(installation):
    held = {service: installation.secrets_of(service) for service in SERVICES}
    urls = [urlsplit(value) for own in held.values() for value in own.values() if "://" in value]

    assert {service: sorted(own) for service, own in held.items()} == {
        "api": ["CREWDOCK_DATABASE_URL", "CREWDOCK_NATS_URL", "CREWDOCK_OWNER_TOKEN"],
        "outbox-relay": ["CREWDOCK_DATABASE_URL", "CREWDOCK_NATS_URL"],
        "engine": ["CREWDOCK_NATS_URL"],
        "broker": ["CREWDOCK_NATS_URL"],
    }
    assert len({url.password for url in urls}) == len(urls)
    for service in SERVICES:
        container = installation.containers(service)[0]
        assert container.exec_run("id -u").output == b"10001\n"
        assert (b"OPENAI_API_KEY" in container.exec_run("env").output) == (service == "engine")


def test_the_relays_database_role_reaches_only_the_outbox(installation):
    query = "SELECT DISTINCT table_name FROM information_schema.table_privileges WHERE grantee = "
    psql = ["psql", "--username=crewdock", "--no-align", "--tuples-only", "--command"]

    assert installation.compose("exec", "-T", "postgres", *psql, query + "'relay'") == "outbox\n"


def test_a_brief_becomes_a_tested_branch(installation, pull_request, tmp_path):
    checks = pull_request["evidence"]["head"]["checks"]

    assert {check["status"] for check in checks if check["name"] == "tests"} == {"passed"}
    assert fetch_branch(installation, pull_request, tmp_path) == pull_request["commit"]
    assert [sandbox["State"] for sandbox in installation.sandboxes()] == ["running"]
    assert '"level": "error"' not in installation.compose("logs")


async def test_the_web_app_opens_from_a_login_link_and_shows_the_work(installation, pull_request):
    link = urlsplit(installation.compose("exec", "-T", "api", "crewdock", "login-link").strip())
    origin = installation.urls()[0]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=require_chromium())
        page = await browser.new_page()

        await page.goto(f"{origin}{link.path}#{link.fragment}")
        await expect(page.get_by_role("navigation", name="Main")).to_be_visible(timeout=90_000)
        await page.goto(
            f"{origin}/projects/{pull_request['project_id']}/pulls/{pull_request['id']}"
        )

        await expect(page.get_by_text("tabsplit/bill.py").first).to_be_visible(timeout=90_000)
        await browser.close()


async def test_the_monitoring_profiles_prometheus_finds_every_replica(installation):
    installation.compose("up", "--detach", "prometheus")

    def scraped():
        if "Server is ready" not in installation.containers("prometheus")[0].logs().decode():
            return None
        targets = installation.ask_prometheus("targets")["activeTargets"]
        up = [target["labels"]["service"] for target in targets if target["health"] == "up"]
        return {name: up.count(name) for name in SERVICES} == REPLICAS

    await eventually(scraped, "Prometheus to scrape every replica", deadline_s=180)
    assert installation.ask_prometheus("rules")["groups"]


def test_a_backup_brings_the_work_back_after_all_is_lost(installation, pull_request, tmp_path):
    backup = installation.folder / "backup.tar.gz"
    with backup.open("wb") as file:
        installation.compose("run", "--rm", "-T", "admin", "backup", "-", stdout=file)

    installation.down()
    with backup.open("rb") as file:
        installation.compose("run", "--rm", "-T", "admin", "restore", "-", stdin=file)
    installation.up()

    assert fetch_branch(installation, pull_request, tmp_path) == pull_request["commit"]
