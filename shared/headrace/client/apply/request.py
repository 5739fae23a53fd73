"""Sends what was gathered to `/apply`."""

import json
from contextlib import ExitStack
from typing import Any, NamedTuple

from headrace.client.api import Api, Json
from headrace.client.apply.bundle import send_bundle
from headrace.client.apply.gather import Gathered
from headrace.client.apply.paths import File
from headrace.client.apply.sent_snapshots import snapshots_for
from headrace.client.apply.snapshot.folder import Snapshot
from headrace.client.apply.source import source_for
from headrace.client.author import author
from headrace.client.errors import HeadraceError, Invalid
from headrace.definitions.parsing.tree import LARGEST_TEXT


class Sent(NamedTuple):
    answer: Json
    query: Json
    snapshots: list[Snapshot]


def send_gathered(
    client: Api,
    gathered: Gathered,
    *,
    source: str | None = None,
    prune: bool = False,
    **options: Any,
) -> Sent:
    source = source_for(gathered.project, gathered.paths, source, prune=prune)
    query = options | {"source": source, "prune": prune, "author": author()}
    parts = parts_of(gathered)
    if gathered.problems:
        raise Invalid("\n".join(map(str, gathered.problems)))
    if not gathered.files:
        raise Invalid("there are no definitions in these files")
    with ExitStack() as opened:
        snapshots, of_project = snapshots_for(gathered, gathered.values_path, opened)
        query |= of_project
        if gathered.uploads or snapshots:
            answer = send_bundle(client, parts, gathered.uploads, snapshots, query)
        else:
            answer = client.send("POST", "apply", query, files=parts).json()
    return Sent(answer, query, snapshots)


def parts_of(gathered: Gathered) -> list[tuple[str, File]]:
    parts = [("file", file) for file in gathered.files]
    if gathered.values:
        parts.append(("values", gathered.values))
    if any(gathered.code):
        parts.append(("code", File("code", json.dumps(gathered.code, ensure_ascii=False).encode())))
    if variables := gathered.project and gathered.project.model.install_env:
        parts.append(("install_env", File("install_env", json.dumps(variables).encode())))
    if sum(len(file.data) for _, file in parts) > LARGEST_TEXT:
        raise HeadraceError(f"one apply takes at most {LARGEST_TEXT >> 20} MiB. Split it up")
    return parts
