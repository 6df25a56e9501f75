"""What the engine reports on `/metrics`."""

from prometheus_client import Counter, Gauge, Histogram

LIVE_TURNS = Gauge("crewdock_live_turns", "Turns that this engine holds.")
CONTAINER_NOTICES = Counter(
    "crewdock_container_notices", "Notices of a running container, as received.", ["consumer"]
)
MODEL_SECONDS = Histogram(
    "crewdock_model_call_seconds",
    "Time taken by a model call that was answered, retries included.",
    ["model"],
    buckets=(0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300),
)
MODEL_TOKENS = Counter("crewdock_model_tokens", "Tokens used.", ["model", "kind"])
MODEL_COST = Counter("crewdock_model_cost_usd", "Cost of calls with a known price.", ["model"])
MODEL_FAILURES = Counter("crewdock_model_failures", "Failed attempts at a call.", ["reason"])
