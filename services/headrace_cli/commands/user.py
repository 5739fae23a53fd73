"""`headrace user`: the installation's users."""

from typing import Annotated

from typer import Argument, Option, Typer

from headrace.client.api import Json, identity_path
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Search
from headrace_cli.terminal.password_prompt import hidden_input
from headrace_cli.terminal.text import remark, say

command = Typer()

UserName = Annotated[str, Argument(metavar="NAME")]
Ask = Annotated[
    bool,
    Option("--ask", help="Ask for the password, or read standard input. Default: make one up."),
]
LAYOUT: Layout = {
    "NAME": "name",
    "KIND": "kind",
    "STATUS": lambda user: ",".join(key for key in ("administrator", "disabled") if user[key]),
    "SIGNED IN": "signed_in_at",
}


@command.command("list")
def list_users(search: Search = None, as_json: AsJson = False) -> None:
    """List the users."""
    empty = "No users yet. `headrace user create NAME` adds one."
    show_list(Client(None).items("/users", search=search), LAYOUT, as_json, empty, search)


@command.command("create")
def create_user(
    name: UserName,
    administrator: Annotated[
        bool, Option("--administrator", help="May do everything, in every workspace.")
    ] = False,
    ask: Ask = False,
) -> None:
    """Create a user who signs in with a password."""
    user = Client(None).post("/users", name=name, administrator=administrator, password=asked(ask))
    advice = "" if administrator else f" Give them a role: headrace member add {name} --role editor"
    tell(user, f"Created user {name}.{advice}")


@command.command("password")
def change_password() -> None:
    """Change your own password."""
    body = {"current": hidden_input("Current password"), "new": asked(True)}
    Client(None).send("PUT", "/me/password", json=body)
    say("Changed your password, and ended your other sessions.")


@command.command("reset")
def reset_password(name: UserName, ask: Ask = False) -> None:
    """Give a user a new password, and end their sessions and tokens."""
    user = Client(None).post(f"/users/{identity_path(name)}/password", password=asked(ask))
    tell(user, f"Reset the password of {name}.")


@command.command("disable")
def disable_user(name: UserName) -> None:
    """End a user's sessions and tokens, and refuse their sign-ins."""
    change(name, f"Disabled {name}. No job starts that runs as them.", disabled=True)


@command.command("enable")
def enable_user(name: UserName) -> None:
    """Let a disabled user sign in again."""
    change(name, f"Enabled {name}.", disabled=False)


@command.command("promote")
def promote_user(name: UserName) -> None:
    """Make a user an administrator of the installation."""
    change(name, f"{name} is an administrator.", administrator=True)


@command.command("demote")
def demote_user(name: UserName) -> None:
    """Leave an administrator with only their roles in workspaces."""
    change(name, f"{name} is no administrator.", administrator=False)


def asked(ask: bool) -> str | None:
    return hidden_input("New password", twice=True) if ask else None


def tell(user: Json, done: str) -> None:
    """A password that was made up is all of standard output."""
    if user["password"]:
        remark(f"{done}\nTheir password, which is not shown again:")
    say(user["password"] or done)


def change(name: str, done: str, **values: bool) -> None:
    Client(None).send("PATCH", f"/users/{identity_path(name)}", json=values)
    say(done)
