"""Is a service ready?"""

import socket

from headrace_stack.ports import HOST

TIMEOUT = 2.0


def not_ready(port: int) -> str | None:
    """What its `/readyz` answers, unless that is 200."""
    # An HTTP client would stay in this process's memory for the sake of one fixed request.
    try:
        with socket.create_connection((HOST, port), TIMEOUT) as connection:
            connection.sendall(f"GET /readyz HTTP/1.0\r\nHost: {HOST}\r\n\r\n".encode())
            with connection.makefile(errors="replace") as answer:
                head, _, body = answer.read().partition("\n\n")
    except OSError:
        return "it does not answer yet"
    return None if head.split()[1:2] == ["200"] else body or "it gave an empty answer"
