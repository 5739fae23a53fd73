"""Which queues exist. Both sides declare what they use, so a wiped broker mends itself."""

import secrets

from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel, AbstractExchange, AbstractQueue

REPORTS = "headrace.reports"
EVENTS = "headrace.events"
OUTCOMES = "headrace.outcomes"
EVENT_DELIVERIES = 2**31 - 1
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


async def declare_exchange(channel: AbstractChannel, name: str) -> AbstractExchange:
    return await channel.declare_exchange(name, ExchangeType.TOPIC, durable=True)


async def declare_events(channel: AbstractChannel) -> AbstractQueue:
    """Events exist nowhere else until they are acked, so theirs is the one replicated queue."""
    # By default RabbitMQ 4 drops a message after 20 deliveries, which a crash loop would reach.
    queue = await channel.declare_queue(
        f"{EVENTS}.scheduler",
        durable=True,
        arguments={"x-queue-type": "quorum", "x-delivery-limit": EVENT_DELIVERIES},
    )
    await queue.bind(await declare_exchange(channel, EVENTS), "#")
    return queue
