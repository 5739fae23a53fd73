"""Downloads a job's artifacts. Each is as the api lists it, with its `item` and `attempt`."""

import shutil
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import IO
from urllib.parse import quote

from headrace.client.api import Api, Json
from headrace.client.errors import HeadraceError
from headrace.client.file_transfers import download, saving
from headrace.results.packs import path_fault


def fetch(client: Api, route: str, artifact: Json, file: IO[bytes]) -> None:
    query = {"item": artifact["item"], "attempt": artifact["attempt"]}
    download(client, f"{route}/{quote(artifact['path'])}", query, file, artifact["path"])


def fetch_all(client: Api, route: str, found: list[Json], folder: str | PathLike[str]) -> None:
    """One request for each attempt, however many files it kept."""
    for (item, attempt), its in groupby(found, lambda each: (each["item"], each["attempt"])):
        with tempfile.TemporaryFile() as spool:
            download(client, f"{route}.zip", {"item": item, "attempt": attempt}, spool, "artifacts")
            with zipfile.ZipFile(spool) as archive:
                for artifact in its:
                    with archive.open(artifact["path"]) as packed, saved(folder, artifact) as file:
                        shutil.copyfileobj(packed, file)


@contextmanager
def saved(folder: str | PathLike[str], artifact: Json) -> Iterator[IO[bytes]]:
    if fault := path_fault(artifact["path"]):
        raise HeadraceError(f"the path of an artifact {fault}")
    target = Path(folder, artifact["path"])
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with saving(target) as file:
            yield file
        if artifact["executable"]:
            target.chmod(target.stat().st_mode | stat.S_IXUSR)
    except OSError as error:
        raise HeadraceError(f"cannot write {target}: {error.strerror}") from None
