"""`headrace console`: the way into the web console."""

from headrace.client.server import find_server
from headrace.local_stack import sign_in_link


def command() -> None:
    """The link holds your token, so keep it to yourself."""
    server = find_server()
    print(sign_in_link(server.url, server.token))
