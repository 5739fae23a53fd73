"""Brings uploaded files and those on S3 or SFTP into a job's folder."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path

from headrace.broker.messages import PinnedFile
from headrace.definitions.kinds.file import NAMING, REMOTE, composed, is_file_name, is_remote_path
from headrace.definitions.name_characters import LETTERS
from headrace_executor.errors import JobError
from headrace_executor.places.opening import open_place
from headrace_executor.places.place import ListedFile, fill
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import created

NOT_PLAIN = re.compile(rf"[^{LETTERS}.-]")


async def fetch_file(context: Context, name: str, folder: Path, *, for_java: bool = False) -> Path:
    """An uploaded file or an s3:// or sftp:// path, as a field that names files gave it."""
    if name.startswith(REMOTE):
        return await _from_server(context, name, folder, for_java)
    first, *_ = await _pinned(context, name)
    if composed(first.name) != composed(name):
        raise JobError(f'"{name}" is a group. Name one of its files, such as "{first.name}"')
    return await _from_api(context, first, name, folder, for_java)


async def fetch_files(
    context: Context,
    names: Iterable[str],
    folder: Path,
    *,
    for_java: bool = False,
    replacing: Collection[str] = (),
) -> list[Path]:
    """A group gives its files. Those in `replacing` take the place of what the folder had."""
    uploaded: dict[str, tuple[PinnedFile, bool]] = {}
    objects = []
    for name in dict.fromkeys(names):
        replace = name in replacing
        if name.startswith(REMOTE):
            objects.append(await _from_server(context, name, folder, for_java, replace))
        else:
            uploaded |= {
                as_asked(name, file): (file, replace) for file in await _pinned(context, name)
            }
    paths = objects + [
        await _from_api(context, file, name, folder, for_java, replace)
        for name, (file, replace) in uploaded.items()
    ]
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise JobError(f'two of the job\'s files would be called "{twice[0].name}"')
    return paths


async def _pinned(context: Context, name: str) -> list[PinnedFile]:
    if not is_file_name(name):
        raise JobError(f'"{name[:200]}" is no file\'s name. A name is {NAMING}')
    if not (found := await context.pin_files(name)):
        raise JobError(f'there is no file "{name}". Upload it with `headrace file put`')
    return found


async def _from_api(
    context: Context,
    pinned: PinnedFile,
    name: str,
    folder: Path,
    for_java: bool,
    replace: bool = False,
) -> Path:
    name = plain(name) if for_java else name
    with created(context.machine.processes.user, folder, name, replace=replace) as file:
        sha256 = await context.read_file(pinned, partial(fill, file))
        size = file.tell()
    if sha256 != pinned.sha256:
        raise JobError(f'the file store holds other bytes for "{pinned.name}" than it was sent')
    context.submit_log.say(
        f"Read the file {pinned.name}, version {pinned.version} ({size:,} bytes)."
    )
    return folder / name


async def _from_server(
    context: Context, path: str, folder: Path, for_java: bool, replace: bool = False
) -> Path:
    if not is_remote_path(path):
        raise JobError(
            f'"{path[:200]}" is not s3://BUCKET/KEY or sftp://HOST/PATH, '
            "with no empty part, . or .."
        )
    name = path.rpartition("/")[2]
    name = plain(name) if for_java else name
    async with open_place(context, path) as place:
        with created(context.machine.processes.user, folder, name, replace=replace) as file:
            await place.fetch(ListedFile(path), file)
            context.submit_log.say(f"Read {path} ({file.tell():,} bytes).")
    return folder / name


def as_asked(name: str, file: PinnedFile) -> str:
    """The script opens it as its author spelled it, whether or not the accents are composed."""
    return f"{name}/{file.name.partition('/')[2]}" if "/" in file.name and "/" not in name else name


def plain(name: str) -> str:
    """Java and Spark take a path for a URI, a glob, or a list that `,` or `:` separates."""

    def plain_part(part: str) -> str:
        if not NOT_PLAIN.search(part):
            return part
        return f"{hashlib.sha256(part.encode()).hexdigest()[:8]}-{NOT_PLAIN.sub('_', part)[-60:]}"

    return "/".join(map(plain_part, name.split("/")))
