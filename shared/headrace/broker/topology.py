"""The queues and exchanges. Each side declares what it uses, so a wiped broker recovers.

All that belongs to a pool has the pool's prefix, to which its broker user is limited. Its reports
go through an exchange of its own, so the broker vouches for the pool that each comes from.
"""

import hashlib
import re
import secrets

from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel, AbstractExchange, AbstractQueue

REPORTS = "headrace.reports"
EVENTS = "headrace.events"
OUTCOMES = "headrace.outcomes"
EVENT_DELIVERIES = 2**31 - 1
REPORT_TTL_MS = 60_000
PLAIN = re.compile(r"[A-Za-z0-9_-]{1,64}")


def segment(name: str) -> str:
    """A name as part of a queue's name, where only ASCII is allowed and a dot ends a prefix."""
    return name if PLAIN.fullmatch(name) else f":{hashlib.sha256(name.encode()).hexdigest()[:32]}"


def pool_prefix(pool: str) -> str:
    return f"headrace.pool.{segment(pool)}."


def reports_exchange(pool: str) -> str:
    return f"{pool_prefix(pool)}reports"


def orders_name(pool: str, job_type: str) -> str:
    return f"{pool_prefix(pool)}orders.{segment(job_type)}"


def new_executor_id(pool: str) -> str:
    """It names its pool, so that no other pool can report under it."""
    return f"{secrets.token_hex(16)}@{pool}"


def keeps_to_pool(pool: str, exchange: str | None, executor: str, inbox: str) -> bool:
    """Whether a report came from the pool that it names, and speaks for nothing outside it."""
    return (
        exchange == reports_exchange(pool)
        and executor.partition("@")[2] == pool
        and inbox.startswith(pool_prefix(pool))
    )


async def declare_reports_exchange(channel: AbstractChannel, pool: str) -> None:
    """Only a supervisor declares the queue behind it: whoever may do that may also delete it."""
    name = reports_exchange(pool)
    await channel.declare_exchange(name, ExchangeType.FANOUT, durable=True)
    await (await channel.get_queue(REPORTS, ensure=False)).bind(name, "")


async def declare_reports(channel: AbstractChannel) -> AbstractQueue:
    # Reports are repeated until answered, so old ones need not pile up through an outage.
    return await channel.declare_queue(
        REPORTS, durable=True, arguments={"x-message-ttl": REPORT_TTL_MS}
    )


async def declare_orders(channel: AbstractChannel, pool: str, job_type: str) -> AbstractQueue:
    # An order says only that there is work, so one is as good as many.
    name = orders_name(pool, job_type)
    return await channel.declare_queue(name, durable=True, arguments={"x-max-length": 1})


async def declare_inbox(channel: AbstractChannel, pool: str) -> AbstractQueue:
    """Where one executor gets replies. An empty message there asks it to report at once."""
    name = f"{pool_prefix(pool)}inbox.{secrets.token_hex(16)}"
    return await channel.declare_queue(name, exclusive=True)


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
