"""A file that is uploaded with definitions, and what files are called."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, Field

from headrace.definitions.fields import Model, Text

S3 = "s3://"
SFTP = "sftp://"
REMOTE = (S3, SFTP)
SFTP_PORT = 22
BUNDLE = "application/x-tar"  # how an apply brings its files along
MOST_FILES = 10_000  # in one apply
LONGEST_PART = 255  # bytes, as in a Linux folder
NAMING = (
    f"NAME or GROUP/NAME, each of 1 to {LONGEST_PART} bytes, not only dots, with no space at an end"
    " and no *, backslash or control character"
)
# Among them are the marks that reverse text, by which `exe.csv` could pass for a CSV file.
FORBIDDEN = re.compile(r"[*\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def fault_in(name: str) -> str | None:
    parts = name.split("/")
    if bad := FORBIDDEN.search(name):
        return (
            f"cannot hold {bad[0]}" if bad[0].isprintable() else "cannot hold a control character"
        )
    if len(parts) > 2 or not all(part.strip(".") for part in parts):
        return "must be NAME or GROUP/NAME, and neither can be empty or only dots"
    if any(part != part.strip() for part in parts):
        return "cannot begin or end with a space"
    if any(len(part.encode()) > LONGEST_PART for part in parts):
        return f"is longer than {LONGEST_PART} bytes"
    return None


def is_file_name(name: str) -> bool:
    return not fault_in(name)


def composed(name: str) -> str:
    """A Mac may write `é` as `e` and an accent, which a keyboard does not. Both are one name."""
    return unicodedata.normalize("NFC", name)


def valid_file_name(name: str) -> str:
    if fault := fault_in(name):
        raise ValueError(fault)
    return name


def group_of(name: str) -> str | None:
    return name.rpartition("/")[0] or None


def is_remote_path(path: str) -> bool:
    """A bucket or host, and a path no part of which is empty or leads elsewhere."""
    server, *parts = path.partition("://")[2].split("/")
    is_sound = not UNPRINTABLE.search(path) and {"", ".", ".."}.isdisjoint([server, *parts])
    has_password = ":" in server.rpartition("@")[0]
    return path.startswith(REMOTE) and bool(parts) and is_sound and not has_password


def s3_root(url: str) -> str:
    """What an s3:// Connection covers, as `s3://BUCKET/` or `s3://BUCKET/PREFIX/`."""
    place = url.strip().removeprefix(S3).partition("?")[0]
    authority, _, prefix = place.partition("/")
    return f"{S3}{authority.rpartition('@')[2]}/{prefix}".rstrip("/") + "/"


def roots_of(url: str) -> list[str]:
    """What an s3:// or sftp:// Connection covers. A path may name the user that its URL has."""
    if not url.lstrip().startswith(SFTP):
        return [s3_root(url)] if url.lstrip().startswith(S3) else []
    authority, _, folder = url.strip().removeprefix(SFTP).partition("?")[0].partition("/")
    login, _, host = authority.rpartition("@")
    servers = [host, f"{login.partition(':')[0]}@{host}"] if login else [host]
    return [canonical(f"{SFTP}{each}/{unquote(folder)}").rstrip("/") + "/" for each in servers]


def closest_root(path: str, roots: Iterable[str]) -> str | None:
    return max(filter(canonical(path).startswith, roots), key=len, default=None)


def canonical(path: str) -> str:
    """With an SFTP server's address in its one spelling."""
    if not path.startswith(SFTP):
        return path
    authority, slash, rest = path.removeprefix(SFTP).partition("/")
    user, at, host = authority.rpartition("@")
    return f"{SFTP}{user}{at}{host.lower().removesuffix(f':{SFTP_PORT}')}{slash}{rest}"


FileName = Annotated[Text, AfterValidator(valid_file_name)]


class File(Model):
    """A file, or a folder of files, that `headrace apply` uploads when it has changed."""

    kind: Literal["File"]
    name: FileName
    """`NAME` or `GROUP/NAME`. For a folder: the group that its files go into."""
    path: Text = Field(min_length=1)
    """The path of the file or folder, relative to this YAML file's folder."""
