"""A user's mail server."""

import asyncio
import email
import email.policy
import socket
import threading

from aiosmtpd.smtp import SMTP


class MailServer:
    """It refuses connections until it is opened, on a port that is its own from the start."""

    def __init__(self):
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.received = []
        self.recipients = []
        self.refusals = {}
        """By recipient: an answer such as "550 unknown", or "hang"."""
        self.waiting = 0
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._runner.close()
        self._socket.close()

    def open(self):
        server = self._loop.create_server(
            lambda: SMTP(self, hostname="mail.test", loop=self._loop), sock=self._socket
        )
        asyncio.run_coroutine_threadsafe(server, self._loop).result()

    def url(self, to="team@example.com"):
        return f"mailto://127.0.0.1:{self.port}?from=headrace@example.com&to={to}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address) == "hang":
            self.waiting += 1
            try:
                await asyncio.Event().wait()  # cancelled when the client leaves
            finally:
                self.waiting -= 1
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"


def receiving():
    with MailServer() as server:
        server.open()
        yield server


def text_of(message):
    return message.get_body().get_content().replace("\r\n", "\n").removesuffix("\n")


def files_of(message):
    return {
        part.get_filename(): part.get_payload(decode=True).decode()
        for part in message.iter_attachments()
    }
