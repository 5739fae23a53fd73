"""`headrace console`: the way into the web console."""

from headrace_cli.api.server import find_server
from headrace_stack.location import sign_in_link


def command() -> None:
    """The link holds your token, so keep it to yourself."""
    server = find_server()
    print(sign_in_link(server.url, server.token))
