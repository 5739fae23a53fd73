"""The process that sends: it answers each request on its input, until that is closed.

Apprise blocks, cannot be cancelled and takes 50 MB, so no service loads it.
"""

import os
import signal
import sys
from types import FrameType

from headrace.notifications.apprise_services import plugin_for, send_through, service_for
from headrace.notifications.failure_causes import root_cause, without_secrets
from headrace.notifications.link_local import refuse_link_local
from headrace.notifications.messages import Message, NotifyError, read_request, write_answer
from headrace.notifications.webhooks import post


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
        post(url, message)


def interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise OutOfTime


if __name__ == "__main__":
    serve()
