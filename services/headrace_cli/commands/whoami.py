"""`headrace whoami`: the identity that commands use, and its roles."""

from headrace.client.server import find_server
from headrace_cli.client import Client
from headrace_cli.lists import show_list
from headrace_cli.options import AsJson
from headrace_cli.terminal.text import say, say_json
from headrace_cli.terminal.times import moment


def command(as_json: AsJson = False) -> None:
    server = find_server()
    me = Client(None, server).get("/me")
    if as_json:
        say_json({**me, "url": server.url})
        return
    facts = (
        f"{me['name']} at {server.url}",
        me["administrator"] and "an administrator",
        me["workflow"] and f"only to start {me['workflow']}",
        me["expires_at"] and f"until {moment(me['expires_at'])}",
    )
    say(", ".join(filter(None, facts)))
    layout = {"WORKSPACE": "name", "ROLE": "role", "GRANTS": "grants"}
    show_list(me["workspaces"], layout, False, "In no workspace yet. Its admin can add you.")
