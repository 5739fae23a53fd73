"""Which Headrace does a command talk to, and with which token?"""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from headrace_cli.errors import Misuse
from headrace_stack.location import Stack, default_data, read_stack

LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    token: str = field(repr=False)
    is_local_stack: bool = False

    @property
    def on_loopback(self) -> bool:
        return urlsplit(self.url).hostname in LOOPBACK


def find_server() -> Server:
    url = os.environ.get("HEADRACE_URL", "").strip().rstrip("/")
    token = os.environ.get("HEADRACE_TOKEN", "").strip()
    if url and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s@?#]*)?", url):
        raise Misuse("HEADRACE_URL must look like https://host:port, with no user or password")
    if not re.fullmatch(r"[ -~]*", token):
        raise Misuse("HEADRACE_TOKEN holds a line break or another character that no token has")
    if url and token:
        return Server(url, token)
    stack = local_stack()
    # The stack's token goes to the stack's own address, and to no other.
    if stack and url in ("", stack["url"]):
        return Server(stack["url"], token or stack["token"], is_local_stack=True)
    if url:
        raise Misuse(f"HEADRACE_URL is {url}, so set HEADRACE_TOKEN to a token for it")
    raise Misuse(
        f"no Headrace is running in {default_data()}. Start one with `headrace up`,"
        " or set HEADRACE_URL and HEADRACE_TOKEN"
    )


def local_stack() -> Stack | None:
    try:
        return read_stack()
    except PermissionError:
        raise Misuse(
            f"the stack in {default_data()} is another user's. Set HEADRACE_URL and HEADRACE_TOKEN"
        ) from None
