"""`headrace logout`: ends the session that `login` keeps."""

from headrace.client.errors import HeadraceError
from headrace.client.saved_login import load_login
from headrace.client.server import Server
from headrace.private_paths import login_file
from headrace_cli.client import Client
from headrace_cli.terminal.text import remark, say


def command() -> None:
    if not (login := load_login()):
        remark("You are not signed in.")
        return
    login_file().unlink()
    try:
        Client(None, Server(*login, advice="It has ended already")).send("POST", "/logout")
    except HeadraceError as error:
        remark(f"The session is forgotten here, but the server did not end it: {error}")
    say(f"Signed out of {login.url}.")
