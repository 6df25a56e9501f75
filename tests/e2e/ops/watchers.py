"""What watches an installation: a real Prometheus, and a receiver of OTLP traces on loopback."""

import asyncio
import contextlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.missing import require_program
from tests.support.server import free_port

OBSERVABILITY = Path(__file__).parents[3] / "deploy" / "observability"


@contextlib.asynccontextmanager
async def prometheus_of(stack, folder):
    """Has the shipped rules, and labels targets as the shipped configuration does."""
    targets = [
        {"targets": [f"127.0.0.1:{each.health_port}"], "labels": {"service": each.service}}
        for each in stack.processes
    ]
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": [str(OBSERVABILITY / "alerts.yml")],
        "scrape_configs": [{"job_name": "crewdock", "static_configs": targets}],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [require_program("prometheus"), "--config.file=prometheus.yml", "--log.level=warn"]
    options = [f"--web.listen-address={address}", "--storage.tsdb.path=series"]
    process = await asyncio.create_subprocess_exec(*command, *options, cwd=folder)
    try:
        async with httpx.AsyncClient(base_url=f"http://{address}", timeout=60) as http:
            yield Prometheus(http)
    finally:
        process.kill()
        await process.wait()


class Prometheus:
    def __init__(self, http):
        self._http = http

    async def values(self, query):
        """Without NaN, which is no data. Empty while Prometheus is starting."""
        try:
            response = await self._http.get("/api/v1/query", params={"query": query})
        except httpx.ConnectError:
            return []
        if response.status_code == 503:
            return []
        assert response.is_success, f"{query}: {response.text}"
        found = [series["value"][1] for series in response.json()["data"]["result"]]
        return [float(value) for value in found if value != "NaN"]


@dataclass(frozen=True)
class Span:
    service: str
    name: str
    trace_id: str
    id: str
    parent_id: str


class _Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            origin = {each.key: each.value.string_value for each in batch.resource.attributes}
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                self.server.spans.append(Span(origin["service.name"], span.name, *ids))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def trace_receiver():
    """Its address, and the list that it adds spans to."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiving) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.spans
        finally:
            server.shutdown()
