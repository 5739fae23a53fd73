"""Paths that stay within a folder, such as the `path` of a job's code."""

import re
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

from headrace.definitions.fields import Text
from headrace.definitions.template_fields import is_plain

LONGEST_PATH, LONGEST_PART = 1024, 255
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
OWN_FOLDER = ".headrace"


def valid_relative_path(written: str) -> str:
    """In its shortest spelling, so that `./a.sql` makes no new version of `a.sql`."""
    path = PurePosixPath(written)
    if not written.strip():
        raise ValueError("must not be empty")
    if "\\" in written or CONTROL.search(written):
        raise ValueError("cannot hold a backslash or a control character. Put / between folders")
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(
            "must stay within the folder of headrace.yaml, or else of this file, so it cannot "
            "start with / or hold .."
        )
    if len(written) > LONGEST_PATH or any(len(p.encode()) > LONGEST_PART for p in path.parts):
        raise ValueError(f"has at most {LONGEST_PATH:,} characters, and {LONGEST_PART} to a name")
    return str(path)


def valid_code_path(path: str) -> str:
    if not is_plain(path):
        raise ValueError("cannot hold a reference, since its file is read at apply")
    if path == "." or path.startswith("-") or path.partition("/")[0] == OWN_FOLDER:
        raise ValueError(f"must name a file, and cannot start with - or {OWN_FOLDER}")
    return path


RelativePath = Annotated[Text, AfterValidator(valid_relative_path)]
CodePath = Annotated[RelativePath, AfterValidator(valid_code_path)]
NOT_READ = 'Only the command reads files. Use `headrace apply`, or send the text as "{key}" too'
