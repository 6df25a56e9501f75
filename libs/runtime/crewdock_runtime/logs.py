"""One JSON object a line on standard error, libraries' logs included."""

import logging
from typing import Any

import structlog
from structlog.typing import EventDict

from crewdock_runtime.text import without_credentials
from crewdock_runtime.tracing import trace_id

log: structlog.stdlib.BoundLogger = structlog.get_logger()


def configure_logs(service: str, level: str) -> None:
    def add_origin(_logger: Any, _method: str, entry: EventDict) -> EventDict:
        trace = trace_id()
        return {**entry, "service": service, **({"trace_id": trace} if trace else {})}

    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.add_log_level,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.TimeStamper(fmt="iso"),
            add_origin,
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(ensure_ascii=False),
            lambda _logger, _method, line: without_credentials(str(line)),
        ]
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("crewdock").setLevel(level.upper())
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=lambda *_: logging.getLogger("crewdock"),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
