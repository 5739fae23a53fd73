"""Services log one JSON object to a line, their libraries included."""

import logging
import sys

import structlog
from structlog.typing import Processor


def configure_logs(service: str, level: str) -> None:
    steps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        lambda _logger, _method, event: {"service": service, **event},
        structlog.processors.format_exc_info,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=steps)
    )
    # Never below warnings: httpx would log the URLs of users' requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for repeats_our_own in ("aiormq", "aio_pika"):
        logging.getLogger(repeats_our_own).setLevel(logging.CRITICAL)
