"""Reads the body of an apply: one text, a form, or a tar archive that brings files too."""

import asyncio
import tarfile
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import IO

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from headrace.definitions.kinds.file import BUNDLE, MOST_FILES, FileName
from headrace.definitions.parsing.tree import LARGEST_TEXT
from headrace_api.files.storage import Blob, FileStore
from headrace_api.files.versions import FileWriter
from headrace_api.problems import ApiError, invalid

LISTING = TypeAdapter(dict[FileName, tuple[int, str]])

Part = tuple[bytes, str]


@dataclass(slots=True)
class Bundle:
    texts: dict[str, list[Part]] = field(default_factory=lambda: {"file": [], "values": []})
    listing: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The size and SHA-256 of each file that the File definitions stand for."""
    blobs: dict[str, Blob] = field(default_factory=dict)
    """Those whose bytes came along."""


async def read_bundle(request: Request, files: FileStore, file_writer: FileWriter) -> Bundle:
    bundle, content_type = Bundle(), request.headers.get("content-type", "")
    if content_type == BUNDLE:
        async with files.spooled(request.stream()) as spool:
            for name, content in (await asyncio.to_thread(unpack, spool, bundle)).items():
                bundle.blobs[name] = await file_writer.put(content)
    elif content_type.startswith("multipart/form-data"):
        async with request.form(max_files=MOST_FILES, max_part_size=LARGEST_TEXT) as form:
            for key, part in form.multi_items():
                if key not in bundle.texts or not isinstance(part, UploadFile):
                    raise invalid(["the form's parts are files, named `file` or `values`"])
                bundle.texts[key].append((await part.read(), part.filename or key))
    else:
        bundle.texts["file"].append((await request.body(), "request"))
    return bundle


def unpack(spool: IO[bytes], bundle: Bundle) -> dict[str, IO[bytes]]:
    """Reads its texts into the bundle, and opens its contents. Nothing is extracted to disk."""
    contents, room = {}, LARGEST_TEXT
    spool.seek(0)
    try:
        archive = tarfile.TarFile(fileobj=spool)
        for count, member in enumerate(archive):
            key, _, name = member.name.partition("/")
            is_known = key in ("content", "listing", *bundle.texts)
            opened = member.isfile() and not member.issparse() and archive.extractfile(member)
            if not (is_known and opened) or count > 2 * MOST_FILES:
                raise tarfile.TarError
            if key == "content":
                contents[name] = opened
            elif (room := room - member.size) < 0:
                detail = f"the definitions of one apply have at most {LARGEST_TEXT >> 20} MiB"
                raise ApiError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
            elif key == "listing":
                bundle.listing = LISTING.validate_json(opened.read())
            else:
                bundle.texts[key].append((opened.read(), name))
    except (tarfile.TarError, ValidationError):
        members = "file/…, values/…, content/… and listing"
        raise invalid([f"the body is not a tar archive of {members}"]) from None
    return contents
