"""Applies definitions together with their files and snapshots, as one tar archive."""

import io
import json
import tarfile
import tempfile
from pathlib import Path

from headrace.client.api import Api, Json
from headrace.client.apply.declared_files import measure
from headrace.client.apply.paths import File
from headrace.client.apply.sent_snapshots import contents_of, missing_contents
from headrace.client.apply.snapshot.folder import Snapshot
from headrace.client.errors import HeadraceError, Unreachable
from headrace.client.file_transfers import Upload, upload
from headrace.definitions.kinds.file import BUNDLE, composed
from headrace.snapshots import listing_json


def send_bundle(
    client: Api,
    parts: list[tuple[str, File]],
    uploads: dict[str, Path],
    snapshots: list[Snapshot],
    query: Json,
) -> Json:
    """With uploads, a dry run first says which have changed, or refuses before any is sent."""
    texts = [(f"{key}/{file.name}", file.data) for key, file in parts]
    listing = {name: measure(path) for name, path in uploads.items()}
    texts.append(("listing", json.dumps(listing).encode()))
    texts += (("snapshot", listing_json(each.files)) for each in snapshots)

    def send(params: Json, contents: list[str], blobs: set[str]) -> Json:
        with tempfile.TemporaryFile() as spool:
            with tarfile.TarFile(fileobj=spool, mode="w") as archive:
                for name, data in texts:
                    archive.addfile(member(name, len(data)), io.BytesIO(data))
                for sha256, data in contents_of(snapshots, blobs):
                    archive.addfile(member(f"blob/{sha256}", len(data)), io.BytesIO(data))
                for name in contents:
                    path = uploads[name]
                    with path.open("rb") as file:
                        archive.addfile(member(f"content/{name}", path.stat().st_size), file)
            spool.seek(0)
            answer = upload(client, "POST", "apply", Upload(spool, "Files"), BUNDLE, params)
        applied: Json = answer.json()
        return applied

    def send_with_code(params: Json, contents: list[str]) -> Json:
        blobs = missing_contents(client, snapshots)
        try:
            return send(params, contents, blobs)
        except Unreachable:
            raise
        except HeadraceError:  # retention may have just deleted a content that the api had
            if (now := missing_contents(client, snapshots)) <= blobs:
                raise
        return send(params, contents, now)

    if query.get("dry_run") or not uploads:
        return send_with_code(query, [])
    changed = {
        composed(each["name"])
        for each in send_with_code(query | {"dry_run": True}, [])["items"]
        if each["kind"] == "File" and each["change"] in ("created", "updated")
    }
    return send_with_code(query, [name for name in uploads if composed(name) in changed])


def member(name: str, size: int) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.size = size
    return info
