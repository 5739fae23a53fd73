"""Which queues exist. Both sides declare what they use, so a wiped broker mends itself."""

import secrets

from aio_pika.abc import AbstractChannel, AbstractQueue

REPORTS = "headrace.reports"
REPORT_TTL_MS = 60_000


def orders_name(pool: str, job_type: str) -> str:
    return f"headrace.orders.{pool[:56]}.{job_type}"  # a queue's name has at most 255 bytes


async def declare_reports(channel: AbstractChannel) -> AbstractQueue:
    # Reports are repeated until answered, so old ones need not pile up through an outage.
    return await channel.declare_queue(
        REPORTS, durable=True, arguments={"x-message-ttl": REPORT_TTL_MS}
    )


async def declare_orders(channel: AbstractChannel, pool: str, job_type: str) -> AbstractQueue:
    # An order says only that there is work, so one is as good as many.
    name = orders_name(pool, job_type)
    return await channel.declare_queue(name, durable=True, arguments={"x-max-length": 1})


async def declare_inbox(channel: AbstractChannel) -> AbstractQueue:
    """Where one executor gets replies. An empty message there asks it to report at once."""
    return await channel.declare_queue(f"headrace.inbox.{secrets.token_hex(16)}", exclusive=True)
