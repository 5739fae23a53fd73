"""`headrace file`: files that jobs read."""

import sys
from http import HTTPStatus
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from rich.filesize import decimal
from typer import Argument, Option, Typer

from headrace.client.apply.paths import STDIN, unreadable
from headrace.client.errors import Misuse
from headrace.client.file_transfers import Upload, download, saving, upload
from headrace.definitions.kinds.file import NAMING, is_file_name
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Search, Workspace
from headrace_cli.terminal.text import say, say_json

command = Typer()

FileName = Annotated[str, Argument(metavar="NAME", help="NAME or GROUP/NAME.")]
VERSION: Layout = {
    "VERSION": "version",
    "SIZE": lambda file: decimal(file["size"]),
    "UPLOADED": "created_at",
    "BY": "created_by",
}


@command.command("put")
def put_file(
    path: Annotated[str, Argument(metavar="PATH", help="A file, or - for standard input.")],
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="NAME, GROUP/NAME or GROUP/. Default: the file's own."),
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Upload a file. If it has changed, that makes a new version."""
    if name is None or name.endswith("/"):
        if path == STDIN:
            raise Misuse("standard input needs a NAME")
        name = (name or "") + Path(path).name
    client, route = Client(workspace), route_of("files", name)
    try:
        source = sys.stdin.buffer if path == STDIN else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise unreadable(error) from None
    with source:
        answer = upload(client, "PUT", route, Upload(source, name), "application/octet-stream")
    file = answer.json()
    if as_json:
        say_json(file)
    elif answer.status_code == HTTPStatus.CREATED:
        say(f"Uploaded {name}, version {file['version']} ({decimal(file['size'])}).")
    else:
        say(f"Unchanged: {name} is still version {file['version']}.")


@command.command("get")
def get_file(
    name: FileName,
    path: Annotated[
        str, Argument(metavar="PATH", help="A file, a folder, or - for standard output.")
    ] = ".",
    version: Annotated[int | None, Option(metavar="N", min=1, help="Default: the newest.")] = None,
    force: Annotated[bool, Option("--force", help="Replace a file that is there.")] = False,
    workspace: Workspace = None,
) -> None:
    """Download a file."""
    client, route, query = Client(workspace), route_of("files", name), {"version": version}
    if path == STDIN:
        if sys.stdout.isatty():
            raise Misuse("a terminal would act on a file's bytes. Give a PATH, or use a pipe")
        download(client, route, query, sys.stdout.buffer, name)
        sys.stdout.buffer.flush()
        return
    is_folder = path.endswith("/") or Path(path).is_dir()
    target = Path(path, Path(name).name) if is_folder else Path(path)
    if not target.parent.is_dir():
        raise Misuse(f"there is no folder {target.parent}")
    if target.exists() and not (force and target.is_file()):
        raise Misuse(f"{target} exists. Give another PATH, or replace a file with --force")
    with saving(target) as file:
        download(client, route, query, file, name)
    say(f"Saved {target} ({decimal(target.stat().st_size)}).")


@command.command("list")
def list_files(
    group: Annotated[str | None, Argument(metavar="GROUP", help="Only this group's.")] = None,
    search: Search = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """List files."""
    client = Client(workspace)
    found = client.items("files", group=group and group.rstrip("/"), search=search)
    empty = f"No files yet. `{client.hint('file put PATH')}` uploads one."
    show_list(
        found, {"NAME": "name", **VERSION}, as_json, "No such group." if group else empty, search
    )


@command.command("versions")
def list_versions(name: FileName, as_json: AsJson = False, workspace: Workspace = None) -> None:
    """List a file's versions, newest first."""
    found = Client(workspace).items(route_of("file-versions", name))
    show_list(found, {**VERSION, "SHA-256": "sha256"}, as_json, "No versions.")


@command.command("delete")
def delete_file(name: FileName, workspace: Workspace = None) -> None:
    """Delete a file with all of its versions."""
    Client(workspace).send("DELETE", route_of("files", name))
    say(f"Deleted file {name}.")


def route_of(plural: str, name: str) -> str:
    if not is_file_name(name):
        raise Misuse(f'"{name}" cannot be a file\'s name. Give one: {NAMING}')
    return f"{plural}/{quote(name)}"
