"""The executor's Prometheus metrics."""

from prometheus_client import Gauge, Histogram

from headrace_executor.attempts.slots import Slots
from headrace_executor.jobs import TYPES

SLOTS = Gauge("headrace_executor_slots", "This executor's slots.", ["pool"])
USED = Gauge("headrace_executor_slots_used", "Those that attempts hold.", ["pool"])
LANDLOCK = Gauge(
    "headrace_executor_landlock_abi", "The version that confines its jobs, or 0.", ["pool"]
)
SECONDS = Histogram(
    "headrace_attempt_seconds",
    "How long attempts held a slot.",
    ["pool", "type"],
    buckets=(0.01, 0.1, 1, 10, 60, 300, 900, 3600, 6 * 3600),
)


def measure(slots: Slots, pool: str, landlock_abi: int) -> None:
    def freed(job_type: str, seconds: float) -> None:
        if job_type in TYPES:
            SECONDS.labels(pool, job_type).observe(seconds)

    LANDLOCK.labels(pool).set(landlock_abi)
    SLOTS.labels(pool).set(slots.size)
    USED.labels(pool).set_function(lambda: slots.taken)
    slots.freed = freed
