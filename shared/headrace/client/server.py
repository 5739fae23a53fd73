"""Chooses the api that a command talks to, and its token."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from headrace.client.errors import Misuse
from headrace.client.saved_login import load_login
from headrace.local_stack import Stack, default_data, read_stack

LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    token: str = field(repr=False)
    is_local_stack: bool = False
    advice: str = "Check HEADRACE_TOKEN"
    """For when it refuses the token."""

    @property
    def on_loopback(self) -> bool:
        return urlsplit(self.url).hostname in LOOPBACK


def find_server(url: str | None = None, token: str | None = None) -> Server:
    """What is not given comes from the variables, the saved sign-in or the local stack."""
    if "" in (url, token):  # as from a variable that is not set, which means no other server
        raise Misuse("the url or the token is empty")
    named, advice = named_url(), "Check the token" if token else "Check HEADRACE_TOKEN"
    url = checked_url(url, "the URL") if url else named
    if token:
        token = checked_token(token, "the token")
    elif named in ("", url):  # HEADRACE_TOKEN is for no other address than HEADRACE_URL
        token = checked_token(os.environ.get("HEADRACE_TOKEN", ""), "HEADRACE_TOKEN")
    if url and token:
        return Server(url, token, advice=advice)
    # Like the stack's token, the kept one goes to its own address and to no other.
    login = None if token else load_login()
    if login and (url == login.url if url else not os.environ.get("HEADRACE_DATA")):
        return Server(*login, advice="Sign in again with `headrace login`")
    stack = local_stack()
    if stack and url in ("", stack["url"]):
        return Server(stack["url"], token or stack["token"], is_local_stack=True)
    if url != named:
        raise Misuse(f"give a token for {url}, or sign in there with `headrace login`")
    if url:
        raise Misuse(
            f"HEADRACE_URL is {url}, so set HEADRACE_TOKEN to a token for it, or `headrace login`"
        )
    raise Misuse(
        f"no Headrace is running in {default_data()}. Start one with `headrace up`,"
        " or set HEADRACE_URL and HEADRACE_TOKEN"
    )


def server_to_sign_in_to(given: str | None) -> Server:
    if url := checked_url(given, "the URL") if given else named_url():
        return Server(url, "")
    if login := load_login():
        return Server(login.url, "")
    if stack := local_stack():
        return Server(stack["url"], "", is_local_stack=True)
    raise Misuse("say where: headrace login https://HOST")


def named_url() -> str:
    return checked_url(os.environ.get("HEADRACE_URL", ""), "HEADRACE_URL")


def checked_url(text: str, what: str) -> str:
    url = text.strip().rstrip("/")
    if url and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s@?#]*)?", url):
        raise Misuse(f"{what} must look like https://host:port, with no user or password")
    return url


def checked_token(text: str, what: str) -> str:
    if not re.fullmatch(r"[ -~]*", text.strip()):
        raise Misuse(f"{what} holds a line break or another character that no token has")
    return text.strip()


def local_stack() -> Stack | None:
    try:
        return read_stack()
    except PermissionError:
        raise Misuse(
            f"the stack in {default_data()} is another user's. Set HEADRACE_URL and HEADRACE_TOKEN"
        ) from None
