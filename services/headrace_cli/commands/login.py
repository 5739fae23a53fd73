"""`headrace login`: signs in, and keeps the session for later commands."""

import sys
from typing import Annotated

from typer import Argument, Option, prompt

from headrace.client.errors import Misuse
from headrace.client.saved_login import Login, save_login
from headrace.client.server import Server, checked_token, server_to_sign_in_to
from headrace_cli.client import Client
from headrace_cli.terminal.password_prompt import hidden_input
from headrace_cli.terminal.text import remark, say


def command(
    url: Annotated[
        str | None,
        Argument(metavar="URL", help="Default: HEADRACE_URL, the last one, or the local stack."),
    ] = None,
    user: Annotated[
        str | None, Option("--user", "-u", metavar="NAME", help="Sign in with a password.")
    ] = None,
    token: Annotated[bool, Option("--token", help="Keep a token that you have.")] = False,
) -> None:
    """With neither option it uses single sign-on, where there is one.

    A password or token is asked for, or read from standard input.
    """
    if user and token:
        raise Misuse("give either --user or --token")
    server = server_to_sign_in_to(url)
    if server.url.startswith("http:") and not server.on_loopback:
        remark(f"{server.url} is not https, so others on the network can read what is sent.")
    secret = checked_token(hidden_input("Token") if token else session(server, user), "the token")
    me = Client(None, Server(server.url, secret, advice="Check what you pasted")).get("/me")
    save_login(Login(server.url, secret))
    say(f"Signed in to {server.url} as {me['name']}. Commands go there until `headrace logout`.")


def session(server: Server, user: str | None) -> str:
    client = Client(None, server)
    if not user and (sso := client.get("/login")["sso"]):
        remark(f"Open this in a browser, and sign in:\n\n  {server.url}{sso['url']}?command=true\n")
        return hidden_input("Then paste what it shows")
    if not user and not sys.stdin.isatty():
        raise Misuse("give --user NAME, with the password on standard input")
    name = user or prompt("Name", err=True)
    token: str = client.post("/login", name=name, password=hidden_input("Password"))["token"]
    return token
