"""Applies definitions together with the files that they declare, as one tar archive."""

import io
import json
import tarfile
import tempfile
from pathlib import Path

from headrace.client.api import Json
from headrace.client.file_transfers import Upload, upload
from headrace.definitions.kinds.file import BUNDLE, composed
from headrace_cli.apply.declared_files import measure
from headrace_cli.apply.paths import File
from headrace_cli.client import Client


def send_bundle(
    client: Client, parts: list[tuple[str, File]], uploads: dict[str, Path], query: Json
) -> Json:
    """A dry run comes first: it says which files have changed, or refuses before any is sent."""
    texts = [(f"{key}/{file.name}", file.data) for key, file in parts]
    listing = {name: measure(path) for name, path in uploads.items()}
    texts.append(("listing", json.dumps(listing).encode()))

    def send(params: Json, contents: list[str]) -> Json:
        with tempfile.TemporaryFile() as spool:
            with tarfile.TarFile(fileobj=spool, mode="w") as archive:
                for name, data in texts:
                    archive.addfile(member(name, len(data)), io.BytesIO(data))
                for name in contents:
                    path = uploads[name]
                    with path.open("rb") as file:
                        archive.addfile(member(f"content/{name}", path.stat().st_size), file)
            spool.seek(0)
            answer = upload(client, "POST", "apply", Upload(spool, "Files"), BUNDLE, params)
        applied: Json = answer.json()
        return applied

    planned = send(query | {"dry_run": True}, [])
    if query.get("dry_run"):
        return planned
    changed = {
        composed(each["name"])
        for each in planned["items"]
        if each["kind"] == "File" and each["change"] in ("created", "updated")
    }
    return send(query, [name for name in uploads if composed(name) in changed])


def member(name: str, size: int) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.size = size
    return info
