"""A file that is uploaded with definitions, and what files are called."""

import re
import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headrace.definitions.fields import Model, Text

S3 = "s3://"
BUNDLE = "application/x-tar"  # how an apply brings its files along
MOST_FILES = 10_000  # in one apply
LONGEST_PART = 255  # bytes, as in a Linux folder
NAMING = (
    f"NAME or GROUP/NAME, each of 1 to {LONGEST_PART} bytes, not only dots, with no space at an end"
    " and no *, backslash or control character"
)
# Among them are the marks that reverse text, by which `exe.csv` could pass for a CSV file.
FORBIDDEN = re.compile(r"[*\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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


def is_s3_path(path: str) -> bool:
    """A bucket and a key, no part of which is empty or leads elsewhere."""
    parts = path.removeprefix(S3).split("/")
    is_sound = path.isprintable() and {"", ".", ".."}.isdisjoint(parts)
    return path.startswith(S3) and len(parts) > 1 and is_sound


def s3_root(url: str) -> str:
    """What an s3:// Connection covers, as `s3://BUCKET/` or `s3://BUCKET/PREFIX/`."""
    place = url.strip().removeprefix(S3).partition("?")[0]
    authority, _, prefix = place.partition("/")
    return f"{S3}{authority.rpartition('@')[2]}/{prefix}".rstrip("/") + "/"


FileName = Annotated[Text, AfterValidator(valid_file_name)]


class File(Model):
    """A file, or a folder of files, that `headrace apply` uploads when it has changed."""

    kind: Literal["File"]
    name: FileName
    """`NAME` or `GROUP/NAME`. For a folder: the group that its files go into."""
    path: Text = Field(min_length=1)
    """The path of the file or folder, relative to this YAML file's folder."""
