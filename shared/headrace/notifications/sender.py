"""Starts couriers when there are messages, and ends them when there have been none for a while."""

import asyncio
import contextlib
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Self

from headrace.notifications.messages import Message, NotifyError, check_answer, write_request

COURIER = (sys.executable, "-P", "-m", "headrace.notifications.child_process")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
INTERPRETER = ("LD_LIBRARY_PATH", "PYTHONPATH", "TZ")
TIME_TO_START = 15
IDLE = 20.0  # a start costs half a second of CPU, and alerts come in bursts


def courier_environment() -> dict[str, str]:
    """None of the service's secrets, and none of the logins in its ~/.netrc."""
    wanted = (*PROXIES, *CERTIFICATES, *INTERPRETER)
    inherited = {name: text for name, text in os.environ.items() if name.upper() in wanted}
    return inherited | {"NETRC": os.devnull}


class Sender:
    """Any number of messages can be under way, each in a courier of its own."""

    def __init__(self) -> None:
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(self._dismiss(courier).wait() for courier in list(self._idle)))

    async def send(self, url: str, message: Message | None, seconds: int) -> None:
        """Raises NotifyError, at the latest after `seconds` and TIME_TO_START.

        Without a message it sends nothing, and only finds out whether Apprise takes the URL.
        """
        courier = self._rested() or await start_courier()
        assert courier.stdin and courier.stdout
        answer = b""
        try:
            async with asyncio.timeout(seconds + TIME_TO_START):
                courier.stdin.write(write_request(url, message, seconds).encode())
                answer = await courier.stdout.readline()
        except TimeoutError:
            raise NotifyError(f"it was not sent within {seconds} s") from None
        finally:
            if answer:
                loop = asyncio.get_running_loop()
                self._idle[courier] = loop.call_later(IDLE, self._dismiss, courier)
            else:
                await self._dismiss(courier).wait()
        check_answer(answer)

    def _rested(self) -> Process | None:
        """The one that was used last, so that the others run out."""
        while self._idle:
            courier, timer = self._idle.popitem()
            timer.cancel()
            if courier.returncode is None:
                return courier
        return None

    def _dismiss(self, courier: Process) -> Process:
        if timer := self._idle.pop(courier, None):
            timer.cancel()
        with contextlib.suppress(ProcessLookupError):
            courier.kill()
        return courier


async def start_courier() -> Process:
    try:
        return await asyncio.create_subprocess_exec(
            *COURIER,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,  # a library's complaint could quote the URL
            env=courier_environment(),
            start_new_session=True,
        )
    except OSError as error:
        raise NotifyError(f"cannot start the process that sends: {error.strerror}") from None
