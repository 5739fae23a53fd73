"""`headrace snapshot`: the project's files that a run or a version has."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from rich.filesize import decimal
from typer import Argument, Option, Typer

from headrace.client.apply.snapshot.archives import read_archive, save_archive
from headrace.client.errors import Misuse, NotFound
from headrace.client.file_transfers import download
from headrace.client.lookup import find_definition, find_run, title_of
from headrace.snapshots import SHA256
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.text import counted, one_line, say, say_exactly

command = Typer()

Which = Annotated[
    str,
    Argument(metavar="RUN", help="A run's id, a workflow's name for its latest run, or a digest."),
]
Version = Annotated[
    str | None,
    Option(metavar="N", help="Of the workflow, in place of a run: a number, `latest` or `draft`."),
]
LAYOUT: Layout = {
    "PATH": lambda file: one_line(file["path"]),
    "SIZE": lambda file: decimal(file["size"]),
    "MODE": lambda file: "executable" * file["executable"],
}


@command.command("list")
def list_files(
    run: Which, version: Version = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """List the files."""
    client = Client(workspace)
    files = client.get(f"snapshots/{find_snapshot(client, run, version)}")["files"]
    show_list(files, LAYOUT, as_json, "The snapshot has no files.")


@command.command("show")
def show_file(
    run: Which,
    path: Annotated[str, Argument(metavar="PATH", help="From the project's folder.")],
    version: Version = None,
    workspace: Workspace = None,
) -> None:
    """Print one file."""
    client = Client(workspace)
    if ".." in Path(path).parts:
        raise Misuse(f'"{path}" is no path within a project')
    name = quote(str(Path(path)), errors="replace")
    route = f"snapshots/{find_snapshot(client, run, version)}/files/{name}"
    if sys.stdout.isatty():
        say_exactly(client.send("GET", route).content.decode(errors="backslashreplace"))
    else:
        download(client, route, {}, sys.stdout.buffer, path)
        sys.stdout.buffer.flush()


@command.command("get")
def get_files(
    run: Which,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new or empty one.")],
    version: Version = None,
    workspace: Workspace = None,
) -> None:
    """Download all the files."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Misuse(f"{folder} is not an empty folder. Name a new one")
    client = Client(workspace)
    digest = find_snapshot(client, run, version)
    with ExitStack() as opened:
        archive = Path(opened.enter_context(tempfile.TemporaryDirectory()), "snapshot.tar")
        save_archive(client, digest, archive)
        snapshot = read_archive(archive, digest, opened)
        folder.mkdir(parents=True, exist_ok=True)
        for file in snapshot.files:
            (target := folder / file.path).parent.mkdir(parents=True, exist_ok=True)
            target.touch(0o777 if file.executable else 0o666, exist_ok=False)
            target.write_bytes(snapshot.read(file.path))
    say(f"Saved {counted(len(snapshot.files), 'file')} in {folder}.")


def find_snapshot(client: Client, named: str, version: str | None) -> str:
    if version is None and SHA256.fullmatch(named):
        return named
    if version is None:
        found = client.get(find_run(client, named))
        what = f"run {found['id']}"
    else:
        route, found = find_definition(client, named)
        what = f"version {version} of {title_of(found)}"
        if version == "draft" and not found["has_draft"]:
            raise NotFound(f"{title_of(found)} has no draft")
        if version == "draft":
            found = client.get(route, draft=True)
        elif version.isdecimal():
            found = client.get(f"{route}/versions/{int(version)}")
        elif version != "latest":
            raise Misuse(f'"{version}" is not a version. Give a number, latest or draft')
    if not found.get("snapshot"):
        why = "it runs none of its project's code" if found.get("project") else "it has no project"
        raise NotFound(f"{what} has no snapshot, since {why}")
    return str(found["snapshot"])
