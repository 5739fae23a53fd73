"""Checks that RabbitMQ takes a message. Under an alarm it accepts only connections."""

import asyncio
import logging
from contextlib import suppress

import aio_pika

from headrace_cli.doctor.findings import Finding

TIMEOUT = 5.0
NOWHERE = "headrace.doctor"  # no queue has this name


async def at_broker(url: str) -> Finding:
    logging.disable()  # the client logs what it raises
    try:
        async with asyncio.timeout(TIMEOUT):
            connection = await aio_pika.connect(url)
            channel = await connection.channel(publisher_confirms=True)
    except (OSError, ValueError, aio_pika.AMQPException) as error:
        text = f"cannot reach it: {str(error) or 'it does not answer'}"
        advice = "Start it, or read its log. Check HEADRACE_BROKER_URL."
        return Finding("problem", "RabbitMQ", text, advice)
    assert connection.transport
    version = str(connection.transport.connection.server_properties.get("version"))
    try:
        async with asyncio.timeout(TIMEOUT):
            for _ in range(2):  # it blocks a connection only once that has published
                await channel.default_exchange.publish(
                    aio_pika.Message(b"?"), NOWHERE, mandatory=False
                )
    except TimeoutError:
        text = "it takes no messages, as under a memory or disk alarm, so no job starts or ends"
        advice = "Free memory or disk on its machine: its log says which."
        return Finding("problem", "RabbitMQ", text, advice)
    except aio_pika.AMQPException:
        text = f"version {version}; alarms are not checked, since this user is a pool's"
        return Finding("note", "RabbitMQ", text)
    finally:
        with suppress(TimeoutError, aio_pika.AMQPException):
            await asyncio.wait_for(connection.close(), 1)
    return Finding("ok", "RabbitMQ", f"version {version}, with no alarm")
