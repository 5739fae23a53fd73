"""Reads the body of an apply: one text, a form, or a tar archive that brings files too."""

import asyncio
import tarfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import IO

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from headrace.definitions.fields import Text, VariableName
from headrace.definitions.kinds.file import BUNDLE, MOST_FILES, FileName
from headrace.definitions.parsing.code_files import CodeFiles
from headrace.definitions.parsing.documents import CodeFile
from headrace.definitions.parsing.tree import LARGEST_TEXT, UNSTORABLE
from headrace.portability.definition_files import Part
from headrace.snapshots import MOST_SNAPSHOT_FILES, digest_of, parse_listing
from headrace_api.files.storage import Blob, FileStore
from headrace_api.files.versions import FileWriter
from headrace_api.problems import ApiError, invalid
from headrace_api.snapshots.reader import IN_THE_REQUEST, Place, Sent

LARGEST_LISTINGS = 64 * 1024 * 1024
MOST_MEMBERS = 2 * (MOST_FILES + MOST_SNAPSHOT_FILES)
LISTING = TypeAdapter(dict[FileName, tuple[int, str]])
CODE = TypeAdapter(list[dict[str, CodeFile]])
VARIABLES = TypeAdapter(dict[VariableName, Text])
TEXTS = ("file", "values", "code", "install_env")


@dataclass(slots=True)
class Bundle:
    texts: dict[str, list[Part]] = field(default_factory=lambda: {key: [] for key in TEXTS})
    listing: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The size and SHA-256 of each file that the File definitions stand for."""
    blobs: dict[str, Blob] = field(default_factory=dict)
    """Those whose bytes came along."""
    snapshots: Sent = field(default_factory=Sent)

    @property
    def code(self) -> Sequence[CodeFiles]:
        """For each file, what its `path`s name."""
        try:
            code = [each for data, _ in self.texts["code"] for each in CODE.validate_json(data)]
        except ValidationError:
            raise invalid(
                ["`code` is a JSON list of objects, from a path to [NAME, TEXT]"]
            ) from None
        for file in (file for each in code for file in each.values()):
            if UNSTORABLE.search(file.text):
                raise invalid([f"the code of {file.name!r} holds a NUL character"])
        return code

    @property
    def install_env(self) -> dict[str, str]:
        try:
            parts = [VARIABLES.validate_json(data) for data, _ in self.texts["install_env"]]
        except ValidationError:
            raise invalid(["`install_env` is a JSON object of variables and their texts"]) from None
        return {name: text for part in parts for name, text in part.items()}


@asynccontextmanager
async def read_bundle(
    request: Request, files: FileStore, file_writer: FileWriter
) -> AsyncIterator[Bundle]:
    """The contents of its snapshots can be read until this ends."""
    bundle, content_type = Bundle(), request.headers.get("content-type", "")
    if content_type == BUNDLE:
        async with files.spooled(request.stream()) as spool:
            for name, content in (await asyncio.to_thread(unpack, spool, bundle)).items():
                bundle.blobs[name] = await file_writer.put(content)
            yield bundle
        return
    if content_type.startswith("multipart/form-data"):
        async with request.form(max_files=MOST_FILES, max_part_size=LARGEST_TEXT) as form:
            for key, part in form.multi_items():
                if key not in bundle.texts or not isinstance(part, UploadFile):
                    raise invalid(["the form's parts are files, named `file`, `values` or `code`"])
                bundle.texts[key].append((await part.read(), part.filename or key))
    else:
        bundle.texts["file"].append((await request.body(), "request"))
    yield bundle


def unpack(spool: IO[bytes], bundle: Bundle) -> dict[str, IO[bytes]]:
    """Reads its texts into the bundle, and opens its contents. Nothing is extracted to disk."""
    contents, room = dict[str, IO[bytes]](), LARGEST_TEXT
    sent, room_for_listings = bundle.snapshots, LARGEST_LISTINGS
    spool.seek(0)
    sent.descriptor = spool.fileno()
    try:
        archive = tarfile.TarFile(fileobj=spool)
        for count, member in enumerate(archive):
            key, _, name = member.name.partition("/")
            if not member.isfile() or member.issparse() or count > MOST_MEMBERS:
                raise tarfile.TarError
            if key == "blob":
                sent.places[name] = Place(IN_THE_REQUEST, member.offset_data, member.size)
                continue
            is_known = key in ("content", "listing", "snapshot", *bundle.texts)
            if (
                not (opened := is_known and archive.extractfile(member))
                or len(contents) > MOST_FILES
            ):
                raise tarfile.TarError
            if key == "content":
                contents[name] = opened
            elif key == "snapshot" and (room_for_listings := room_for_listings - member.size) >= 0:
                add_listing(sent, opened.read())
            elif (room := room - member.size) < 0 or key == "snapshot":
                detail = f"the definitions of one apply have at most {LARGEST_TEXT >> 20} MiB"
                raise ApiError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
            elif key == "listing":
                bundle.listing = LISTING.validate_json(opened.read())
            else:
                bundle.texts[key].append((opened.read(), name))
    except (tarfile.TarError, ValidationError):
        members = "file/…, values/…, content/…, listing, snapshot and blob/…"
        raise invalid([f"the body is not a tar archive of {members}"]) from None
    return contents


def add_listing(sent: Sent, data: bytes) -> None:
    try:
        files = parse_listing(data)
    except ValueError as fault:
        raise invalid([f"the snapshot is refused: {fault}"]) from None
    sent.listings[digest_of(files)] = files
