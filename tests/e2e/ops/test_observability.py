"""Dashboards, alerts, traces and logs, against one real run. The model is scripted."""

import json
import re
import runpy
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from tests.e2e.ops.watchers import OBSERVABILITY, prometheus_of, trace_receiver
from tests.fixtures.work import APP, finish_a_chain, until_the_plan_waits
from tests.support.crew import Crew, ok
from tests.support.missing import require_program
from tests.support.model import Status
from tests.support.stack import Stack
from tests.support.waiting import eventually

[ALERTS] = [
    g["rules"] for g in yaml.safe_load((OBSERVABILITY / "alerts.yml").read_text())["groups"]
]
DASHBOARDS = {file.name: file.read_text() for file in (OBSERVABILITY / "dashboards").iterdir()}
PASSED = 'crewdock_verdicts_total{stage="task", verdict="passed"}'
TRACE_ID, CALLER_ID = "ab" * 16, "cd" * 8


def dashboard_queries():
    panels = [panel for text in DASHBOARDS.values() for panel in json.loads(text)["panels"]]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    return [re.sub(r"\$__(range|rate_interval)", "15m", query) for query in queries]


def alert_measures():
    return [re.fullmatch(r"(.*) [<>] [\d.]+", alert["expr"])[1] for alert in ALERTS]


@pytest.fixture(scope="module")
async def watched(docker_client, model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    with trace_receiver() as (endpoint, spans):
        settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_BSP_SCHEDULE_DELAY": 500}
        async with (
            Stack(folder, model_server.environment, CREWDOCK_SWEEP_SECONDS=2, **settings) as stack,
            prometheus_of(stack, folder) as prometheus,
        ):
            yield SimpleNamespace(stack=stack, prometheus=prometheus, spans=spans)


@pytest.fixture
def crew(watched, model, tmp_path):
    return Crew(watched.stack, model, tmp_path)


def test_promtool_accepts_the_rules_and_the_configuration():
    command = [require_program("promtool"), "check", "config", OBSERVABILITY / "prometheus.yml"]

    assert f"{len(ALERTS)} rules found" in subprocess.check_output(command, text=True)


def test_the_committed_dashboards_are_what_their_code_makes():
    assert runpy.run_path(OBSERVABILITY / "dashboards.py")["files"]() == DASHBOARDS


def test_each_alert_leads_to_its_runbook_entry():
    runbook = (OBSERVABILITY.parents[1] / "docs" / "runbook.md").read_text()

    assert re.findall(r"^## (\w+)$", runbook, re.M) == [alert["alert"] for alert in ALERTS]
    for alert in ALERTS:
        assert alert["annotations"]["runbook"] == f"docs/runbook.md#{alert['alert'].lower()}"


async def test_one_trace_leads_from_a_request_through_the_outbox_to_the_broker(watched, crew):
    session = await crew.session(modules=[APP])
    path = f"/handoffs/{(await session.offer('infra'))['id']}/accept"

    ok(await crew.http.post(path, headers={"traceparent": f"00-{TRACE_ID}-{CALLER_ID}-01"}))

    def from_request_to_effect():
        spans = {span.id: span for span in list(watched.spans) if span.trace_id == TRACE_ID}
        chain = [span for span in spans.values() if span.name == "effect start_container"]
        while chain and chain[0].parent_id in spans:
            chain.insert(0, spans[chain[0].parent_id])
        return chain and chain[0].parent_id == CALLER_ID and chain

    chain = await eventually(from_request_to_effect, "the whole trace")
    assert (chain[0].name[:18], chain[1].name) == ("POST /v1/handoffs/", "outbox.send")
    services = [span.service.removeprefix("crewdock-") for span in chain]
    assert list(dict.fromkeys(services)) == ["api", "outbox-relay", "engine", "broker"]

    logs = [json.loads(line) for each in crew.stack.processes for line in each.log().splitlines()]
    assert all(line.keys() >= {"timestamp", "level", "service", "event"} for line in logs)
    traced = [
        (line["service"], line.get("kind")) for line in logs if line.get("trace_id") == TRACE_ID
    ]
    assert ("broker", "start_container") in traced


async def lose_a_notice(crew, prometheus):
    """With no relay, only the sweep can tell the dev agents that their container runs."""
    await crew.stack.relay.kill()
    session = await crew.session(modules=[APP])
    await session.plan(("Anything", "app"))
    await session.start_container()
    made_up = 'increase(crewdock_notices_made_up_total{consumer="dev-wake"}[15m]) > 0'
    await eventually(lambda: prometheus.values(made_up), "the sweep to be counted")


async def test_every_dashboard_and_alert_query_returns_data(watched, crew):
    prometheus = watched.prometheus
    scraped_twice = "count(rate(process_cpu_seconds_total[15m])) == 4"
    await eventually(lambda: prometheus.values(scraped_twice), "the first scrapes")
    crew.model.script("infra", Status(503), Status(401))
    await finish_a_chain(crew, "Finished")
    # A rate needs a series to have been scraped before it grows.
    await eventually(lambda: prometheus.values("crewdock_model_failures_total"), "a scrape")
    await until_the_plan_waits(crew, "Waiting")
    empty = [*dashboard_queries(), *alert_measures()]

    async def all_have_data():
        empty[:] = [query for query in empty if not await prometheus.values(query)]
        return not empty

    await eventually(all_have_data, empty)
    await eventually(lambda: prometheus.values("max(crewdock_approvals_waiting) == 1"), "approval")
    await eventually(lambda: prometheus.values(PASSED + " == 1"), "the verdict")
    assert await prometheus.values('ALERTS{alertname="CrewdockApiDown"}') == []

    await lose_a_notice(crew, prometheus)

    missing = 'ALERTS{alertname="CrewdockServiceMissing", kind="outbox-relay"}'
    await eventually(lambda: prometheus.values(missing), "the alert on the relay")
