"""Sends messages through child processes, which it starts on demand and ends when they are idle."""

import asyncio
import contextlib
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Self

from headrace.notifications.messages import Message, NotifyError, check_answer, write_request

CHILD_COMMAND = (sys.executable, "-P", "-m", "headrace.notifications.child_process")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
INTERPRETER = ("LD_LIBRARY_PATH", "PYTHONPATH", "TZ")
TIME_TO_START = 15
IDLE = 20.0  # a start costs half a second of CPU, and alerts come in bursts


def child_environment() -> dict[str, str]:
    """None of the service's secrets, and none of the logins in its ~/.netrc."""
    wanted = (*PROXIES, *CERTIFICATES, *INTERPRETER)
    inherited = {name: text for name, text in os.environ.items() if name.upper() in wanted}
    return inherited | {"NETRC": os.devnull}


class Sender:
    """Any number of messages can be under way, each in a process of its own."""

    def __init__(self) -> None:
        self._idle: dict[Process, asyncio.TimerHandle] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(self._kill(child).wait() for child in list(self._idle)))

    async def send(self, url: str, message: Message | None, seconds: int) -> None:
        """Raises NotifyError, at the latest after `seconds` and TIME_TO_START.

        Without a message it sends nothing, and only finds out whether Apprise takes the URL.
        """
        child = self._take_idle() or await start_child()
        assert child.stdin and child.stdout
        answer = b""
        try:
            async with asyncio.timeout(seconds + TIME_TO_START):
                child.stdin.write(write_request(url, message, seconds).encode())
                answer = await child.stdout.readline()
        except TimeoutError:
            raise NotifyError(f"it was not sent within {seconds} s") from None
        finally:
            if answer:
                loop = asyncio.get_running_loop()
                self._idle[child] = loop.call_later(IDLE, self._kill, child)
            else:
                await self._kill(child).wait()
        check_answer(answer)

    def _take_idle(self) -> Process | None:
        """Take the process that was used last, so that the others time out."""
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if child.returncode is None:
                return child
        return None

    def _kill(self, child: Process) -> Process:
        if timer := self._idle.pop(child, None):
            timer.cancel()
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        return child


async def start_child() -> Process:
    try:
        return await asyncio.create_subprocess_exec(
            *CHILD_COMMAND,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,  # a library's complaint could quote the URL
            env=child_environment(),
            start_new_session=True,
        )
    except OSError as error:
        raise NotifyError(f"cannot start the process that sends: {error.strerror}") from None
