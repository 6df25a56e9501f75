"""The Grafana dashboards. `python deploy/observability/dashboards.py` writes them as JSON.

Every api replica reports the same gauges of the record, so those are joined with `max`.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("dashboards")
SOURCE = {"type": "prometheus", "uid": "${source}"}


@dataclass(frozen=True)
class Panel:
    title: str
    query: str
    unit: str = "short"
    look: str = "timeseries"


def total(series: str, by: str) -> str:
    """Over the time that the dashboard shows."""
    return f"sum by ({by}) (round(increase({series}[$__range])))"


def per_minute(series: str, by: str) -> str:
    return f"60 * sum by ({by}) (rate({series}[$__rate_interval]))"


def p95(histogram: str, by: str, labels: str = "") -> str:
    buckets = f"{histogram}_bucket{labels}[$__rate_interval]"
    return f"histogram_quantile(0.95, sum by (le, {by}) (rate({buckets})))"


def bars(title: str, query: str, unit: str = "short") -> Panel:
    return Panel(title, query, unit, "bargauge")


OFFERED = 'crewdock_handoffs_total{stage="offered"}'
ACCEPTED = 'crewdock_handoffs_total{stage="accepted"}'
ENDED = "crewdock_actions_ended_total"

DASHBOARDS = {
    "Handoff funnel": [
        bars("Offered", total(OFFERED, "to_agent") + " > 0"),
        bars("Accepted", total(ACCEPTED, "to_agent") + " > 0"),
        bars(
            "Share of offers accepted",
            f"{total(ACCEPTED, 'to_agent')} / ({total(OFFERED, 'to_agent')} > 0)",
            "percentunit",
        ),
        bars(
            "Containers, plans and pull requests",
            total(
                ENDED + '{status="executed", type=~"container_start.*|.*_plan|open_.*pr"}', "type"
            ),
        ),
    ],
    "Turns and models": [
        Panel("Live turns", "max by (state) (crewdock_turns)"),
        Panel("Turns held by each engine", "sum by (instance) (crewdock_live_turns)"),
        Panel("Turns ended a minute", per_minute("crewdock_turns_ended_total", "outcome")),
        Panel("Agent errors a minute", per_minute("crewdock_agent_errors_total", "origin, reason")),
        Panel("Model calls, 95th percentile", p95("crewdock_model_call_seconds", "model"), "s"),
        Panel("Failed attempts a minute", per_minute("crewdock_model_failures_total", "reason")),
        Panel("Tokens a minute", per_minute("crewdock_model_tokens_total", "model, kind")),
        bars(
            "Cost of calls with a known price",
            "sum by (model) (increase(crewdock_model_cost_usd_total[$__range]))",
            "currencyUSD",
        ),
    ],
    "Approvals": [
        Panel("Waiting", "max(crewdock_approvals_waiting)"),
        Panel("Age of the oldest", "max(crewdock_approval_age_seconds)", "s"),
        Panel("Agents that wait for one", 'max(crewdock_turns{state="suspended"})'),
        bars("How actions ended", total(ENDED, "status")),
    ],
    "Containers": [
        Panel("Recorded states", "max by (status) (crewdock_containers)"),
        Panel("Projects whose broker is away", "max(crewdock_stranded_projects)"),
        bars("Starts", total(ENDED + '{type=~"container_start.*"}', "status")),
        Panel("Effects, 95th percentile", p95("crewdock_effect_seconds", "kind"), "s"),
    ],
    "Sandboxes and verdicts": [
        Panel("Sandboxes", "sum by (kind, state) (crewdock_sandboxes)"),
        Panel(
            "Share of each broker's places taken",
            'sum by (instance) (crewdock_sandboxes{state="running"})'
            " / sum by (instance) (crewdock_sandbox_places)",
            "percentunit",
        ),
        Panel("Longest wait for a place", "max by (instance) (crewdock_sandbox_wait_seconds)", "s"),
        bars("Verdicts on changes", total('crewdock_verdicts_total{stage!="base"}', "verdict")),
        bars("Failed gates", total('crewdock_verdicts_total{verdict="failed"}', "stage")),
        bars(
            "Gates that could not run", total(ENDED + '{type="run_gate", status="failed"}', "type")
        ),
        bars("Waivers", total('crewdock_events_total{type="gate.waived"}', "type")),
    ],
    "Forges and notices": [
        Panel("Polls a minute", per_minute("crewdock_forge_polls_total", "outcome")),
        Panel("Projects by their last poll", "max by (state) (crewdock_forges)"),
        Panel("Delay of the most overdue poll", "max(crewdock_forge_poll_lag_seconds)", "s"),
        Panel("Notices to people a minute", per_minute("crewdock_notices_total", "kind, outcome")),
        Panel("Notices that have not arrived", "max by (state) (crewdock_notices_waiting)"),
    ],
    "Outbox": [
        Panel("Rows not sent", "max by (state) (crewdock_outbox)"),
        Panel("Age of the oldest waiting row", "max(crewdock_outbox_lag_seconds)", "s"),
        Panel("Rows relayed a minute", per_minute("crewdock_outbox_rows_total", "contract, state")),
        Panel(
            "Handling a message, 95th percentile",
            p95("crewdock_bus_handled_seconds", "service", '{contract!~".*await.*"}'),
            "s",
        ),
        bars("Container notices received", total("crewdock_container_notices_total", "consumer")),
        bars(
            "Notices that the sweep made up for",
            total("crewdock_notices_made_up_total", "consumer"),
        ),
    ],
    "Services": [
        Panel("Processes", "max by (kind) (crewdock_processes)"),
        Panel("Processes with a problem", "max by (kind) (crewdock_problems)"),
        Panel("Requests a minute", per_minute("crewdock_http_request_seconds_count", "status")),
        Panel("Requests, 95th percentile", p95("crewdock_http_request_seconds", "method"), "s"),
        Panel(
            "Memory", 'max by (service) (process_resident_memory_bytes{job="crewdock"})', "bytes"
        ),
        Panel(
            "CPU cores",
            'sum by (service) (rate(process_cpu_seconds_total{job="crewdock"}[$__rate_interval]))',
        ),
    ],
}


def panel_of(panel: Panel, index: int) -> dict[str, Any]:
    instant = panel.look == "bargauge"
    target = {"refId": "A", "expr": panel.query, "instant": instant, "range": not instant}
    return {
        "id": index + 1,
        "title": panel.title,
        "type": panel.look,
        "datasource": SOURCE,
        "gridPos": {"x": index % 2 * 12, "y": index // 2 * 8, "w": 12, "h": 8},
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0}, "overrides": []},
        "options": {"orientation": "horizontal"} if instant else {},
        "targets": [{**target, "legendFormat": "__auto"}],
    }


def files() -> dict[str, str]:
    made = {}
    for title, panels in DASHBOARDS.items():
        name = title.lower().replace(" ", "-")
        dashboard = {
            "uid": f"crewdock-{name}",
            "title": title,
            "tags": ["crewdock"],
            "schemaVersion": 39,
            "refresh": "30s",
            "time": {"from": "now-6h", "to": "now"},
            "templating": {
                "list": [{"name": "source", "type": "datasource", "query": "prometheus"}]
            },
            "panels": [panel_of(panel, index) for index, panel in enumerate(panels)],
        }
        made[f"{name}.json"] = json.dumps(dashboard, indent=1) + "\n"
    return made


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text)
