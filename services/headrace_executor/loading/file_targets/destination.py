"""Where a file target writes, and which files of its set are there."""

import hashlib
from contextlib import suppress
from typing import NamedTuple

from headrace.definitions.ends.file_target import FileForm, FileTarget
from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import FilePattern, escaped
from headrace.definitions.kinds.file import NAMING, REMOTE, canonical, is_file_name, is_remote_path
from headrace.definitions.problems import quoted
from headrace_executor.errors import JobError
from headrace_executor.loading.file_targets.part_names import Part, parts_among
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.places.errors import NoSuchFolder
from headrace_executor.places.place import ListedFile, Place
from headrace_executor.runtime.context import Context


class Destination(NamedTuple):
    path: str
    folder: str
    form: FileForm

    @property
    def is_uploaded(self) -> bool:
        return not self.path.startswith(REMOTE)

    @property
    def digest(self) -> str:
        """It stands for the path in a proof, which is stored unencrypted."""
        return hashlib.sha256(self.path.encode()).hexdigest()

    async def file(self, place: Place) -> ListedFile | None:
        with suppress(NoSuchFolder):
            return await place.find(self.path)
        return None

    async def parts(self, place: Place, *, any_ending: bool = False) -> list[Part]:
        paths = list[str]()
        for within in ("",) if self.is_uploaded else ("", "*=*/**/"):
            pattern = f"{escaped(self.folder)}{within}{escaped(self.form.stem)}-*"
            with suppress(NoSuchFolder):
                found = await place.files(FilePattern(pattern))
                paths += (file.path.removeprefix(self.folder) for file in found)
        return parts_among(self.form, paths, any_ending=any_ending)


def destination_of(context: Context, keys: FileTarget) -> Destination:
    path = canonical(rendered(context, "target.file", keys.file or "", Language.FILE))
    name = path.rpartition("/")[2]
    start, example = f"the target {quoted(path)}", path if name else f"{path}x"
    if not (is_remote_path(example) or is_file_name(example)) or "*" in path:
        raise JobError(f"{start} is no path on S3 or SFTP, and not {NAMING}")
    if keys.is_one_file and not name:
        raise JobError(f"{start} is a folder. For that, write its last / in the job itself")
    if keys.partition_by and not path.startswith(REMOTE):
        raise JobError(f"{start} is among the uploaded files, which cannot have `partition_by`")
    try:
        return Destination(path, path.removesuffix(name), keys.form_of(name))
    except ValueError as error:
        raise JobError(f"{start} {error}") from None
