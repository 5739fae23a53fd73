"""Keeps the process that sends from link-local addresses, where clouds hand out credentials."""

import errno
import socket
from typing import Any

from headrace.notifications.urls import LINK_LOCAL, is_link_local


def refuse_link_local(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. It sees the address that any library dials, after look-ups and redirects."""
    if event not in ("socket.connect", "socket.sendto"):
        return
    link, address = arguments
    if link.family in (socket.AF_INET, socket.AF_INET6):
        found = socket.getaddrinfo(address[0], None, link.family)
        if any(is_link_local(str(each[4][0])) for each in found):
            raise PermissionError(errno.EACCES, f"the URL {LINK_LOCAL}")
