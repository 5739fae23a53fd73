"""`headrace member`: who is in the workspace, with which role and grants."""

from typing import Annotated

from typer import Argument, Option, Typer

from headrace.access.rights import DEFAULT_POOL, Rights
from headrace.access.roles import Role
from headrace.client.api import Json, identity_path, without_nulls
from headrace.client.errors import Misuse
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Search, Workspace
from headrace_cli.terminal.text import say

command = Typer()

Member = Annotated[str, Argument(metavar="NAME", help="A user or a service.")]
Grants = Annotated[
    list[str], Argument(metavar="GRANT", help="Such as connection/warehouse, or 'secret/sales_*'.")
]
OnlyGrants = Annotated[
    list[str] | None,
    Option(
        "--grant",
        metavar="GRANT",
        help="Their jobs may use only these. Repeatable. A new member's default: '*'.",
    ),
]
Service = Annotated[bool, Option("--service", help="Create an identity for programs and `run_as`.")]
LAYOUT: Layout = {
    "NAME": "name",
    "KIND": lambda member: member["kind"] + ", disabled" * member["disabled"],
    "ROLE": lambda member: member["role"] + ", by groups" * member["from_groups"],
    "GRANTS": "grants",
}


@command.command("list")
def list_members(
    search: Search = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """List the members."""
    client = Client(workspace)
    empty = f"No members yet. `{client.hint('member add NAME --role editor')}` adds one."
    show_list(client.items("members", search=search), LAYOUT, as_json, empty, search)


@command.command("add")
def add_member(
    name: Member,
    role: Annotated[Role, Option(help="What they may do.")] = Role.VIEWER,
    grant: OnlyGrants = None,
    service: Service = False,
    workspace: Workspace = None,
) -> None:
    """Add a member. Someone who is one already is refused."""
    client = Client(workspace)
    tell(client, client.post("members", name=name, role=role, grants=grant, service=service))


@command.command("set")
def set_member(
    name: Member,
    role: Annotated[Role | None, Option(help="Default: it stays, or is viewer.")] = None,
    grant: OnlyGrants = None,
    service: Service = False,
    workspace: Workspace = None,
) -> None:
    """Change a member, or add one. What is not given stays as it is."""
    put(Client(workspace), name, role=role, grants=grant or None, service=service)


@command.command("grant")
def add_grants(name: Member, grants: Grants, workspace: Workspace = None) -> None:
    """Let a member's jobs use more."""
    client = Client(workspace)
    held = client.get(route_of(name))["grants"]
    if any(each.startswith("pool/") for each in grants):  # naming one would end the default
        held = Rights(name, held, None).held
    put(client, name, grants=["*"] if "*" in held else [*held, *grants])


@command.command("revoke")
def revoke_grants(name: Member, grants: Grants, workspace: Workspace = None) -> None:
    """Take grants away."""
    client = Client(workspace)
    held = client.get(route_of(name))["grants"]
    if unknown := [each for each in grants if each not in held]:
        raise Misuse(f"{unknown[0]} is not among the grants of {name}: {in_words(held)}")
    left = [each for each in held if each not in grants]
    if any(each.startswith("pool/") for each in grants) and not any(
        each == "*" or each.startswith("pool/") for each in left
    ):
        raise Misuse(
            f"a member with no pool has {DEFAULT_POOL}. Grant {name} another first, "
            "or state all their grants with `headrace member set --grant`"
        )
    put(client, name, grants=left)


@command.command("remove")
def remove_member(name: Member, workspace: Workspace = None) -> None:
    """Remove a member, and revoke their tokens here."""
    client = Client(workspace)
    warning = client.get(route_of(name)).get("if_removed")
    client.send("DELETE", route_of(name))
    say(f"Removed {name}. {warning or 'No job starts that runs as them.'}")


def put(client: Client, name: str, **body: object) -> None:
    tell(client, client.send("PUT", route_of(name), json=without_nulls(body)).json())


def tell(client: Client, member: Json) -> None:
    grants = in_words(member["grants"])
    say(f"{member['name']} is {member['role']} in {client.workspace}. Grants: {grants}.")


def in_words(grants: list[str]) -> str:
    return "* (all of the workspace)" if "*" in grants else ", ".join(grants) or "none"


def route_of(name: str) -> str:
    return f"members/{identity_path(name)}"
