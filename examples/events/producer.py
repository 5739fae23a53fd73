"""Says that a file has landed: python producer.py BROKER_URL WORKSPACE PATH"""

import asyncio
import json
import sys

import aio_pika


async def announce(url: str, workspace: str, path: str) -> None:
    body = json.dumps({"region": "eu", "path": path}).encode()
    # With the path as its id, a file that is announced twice is loaded once.
    message = aio_pika.Message(body, message_id=path, delivery_mode=2)
    async with await aio_pika.connect(url) as connection:
        exchange = await (await connection.channel()).get_exchange("headrace.events")
        await exchange.publish(message, f"{workspace}.orders.landed")


asyncio.run(announce(*sys.argv[1:]))
