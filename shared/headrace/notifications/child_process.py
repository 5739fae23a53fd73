"""The process that sends: it answers each request on its input, until that is closed.

Apprise blocks, cannot be cancelled and takes 50 MB, so no service loads it.
"""

import errno
import os
import signal
import socket
import sys
from types import FrameType
from typing import Any

import httpx

from headrace.certificates import trusted_certificates
from headrace.notifications.apprise_services import plugin_for, send_through, service_for
from headrace.notifications.failure_causes import root_cause, without_secrets
from headrace.notifications.messages import Message, NotifyError, read_request, write_answer
from headrace.notifications.urls import LINK_LOCAL, is_link_local

WEBHOOK_TIMEOUT = 10.0


class OutOfTime(BaseException):
    """No Exception, or a library would take it for a failure of one step and try the next."""


def serve() -> None:
    signal.signal(signal.SIGALRM, interrupt)
    sys.addaudithook(refuse_link_local)
    for line in sys.stdin.buffer:
        os.write(sys.stdout.fileno(), write_answer(failure_of(*read_request(line))).encode())


def failure_of(url: str, message: Message | None, seconds: int) -> NotifyError | None:
    try:
        signal.alarm(seconds)
        if message:
            send(url.strip(), message)
        elif service := service_for(url.strip()):
            plugin_for(service)
    except OutOfTime:
        return NotifyError(f"it was not sent within {seconds} s")
    except NotifyError as error:
        return NotifyError(without_secrets(str(error), url), error.final)
    except Exception as error:
        return NotifyError(without_secrets(root_cause(error), url))
    finally:
        signal.alarm(0)
    return None


def send(url: str, message: Message) -> None:
    if service := service_for(url):
        send_through(service, message)
    else:
        post_webhook(url, message)


def interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise OutOfTime


def refuse_link_local(event: str, arguments: tuple[Any, ...]) -> None:
    """Refuse link-local addresses, where clouds hand out credentials.

    As an audit hook, it sees the address that any library dials, after look-ups and redirects.
    """
    if event not in ("socket.connect", "socket.sendto"):
        return
    link, address = arguments
    if link.family in (socket.AF_INET, socket.AF_INET6):
        found = socket.getaddrinfo(address[0], None, link.family)
        if any(is_link_local(str(each[4][0])) for each in found):
            raise PermissionError(errno.EACCES, f"the URL {LINK_LOCAL}")


def post_webhook(url: str, message: Message) -> None:
    """Post the message as JSON, to exactly the URL that was given."""
    if message.files:
        raise NotifyError("a webhook cannot take attachments. Use a notifier that sends mail")
    body = {"subject": message.subject, "text": message.text, **message.facts}
    trust = trusted_certificates()
    try:
        # The answer is never read: it may be endless, and may come from inside the network.
        with httpx.stream("POST", url, json=body, timeout=WEBHOOK_TIMEOUT, verify=trust) as answer:
            status = f"{answer.status_code} {answer.reason_phrase}".strip()
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise NotifyError("the URL is not a valid web address") from None
    if answer.has_redirect_location:
        raise NotifyError(f"the server answered {status}. Give the URL that it redirects to")
    if not answer.is_success:
        raise NotifyError(f"the server answered {status}")


if __name__ == "__main__":
    serve()
