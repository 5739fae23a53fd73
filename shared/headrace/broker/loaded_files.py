"""What the api asks an executor about the files that `once` has loaded into a table."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

LABEL = "loaded_files"
"""The label of a hidden run's workflow that holds the request, as JSON."""


class LoadedFilesRequest(BaseModel):
    action: Literal["list", "forget", "skip"]
    table: str
    by: str = ""
    paths: list[str] = []
    """To forget none is to forget all."""
    search: str = ""
    cursor: str = ""
    limit: int = 0


class LoadedFile(BaseModel):
    path: str
    sheet: str | None = None
    size: int
    sha256: str | None = None
    loaded_at: datetime
    loaded_by: str
    """`WORKFLOW/JOB`, or who skipped it."""
    run: str | None = None
    """None for a file that was skipped."""


class LoadedFilesAnswer(BaseModel):
    items: list[LoadedFile] = []
    next: str | None = None
    count: int = 0
