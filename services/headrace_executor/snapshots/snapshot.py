"""A snapshot whose listing this executor has."""

from dataclasses import dataclass, field

from headrace.snapshots import Listing, SnapshotFile
from headrace_executor.snapshots.contents import Contents
from headrace_executor.snapshots.memo import Memo


@dataclass(slots=True)
class Folder:
    files: dict[str, SnapshotFile] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)


class Snapshot:
    def __init__(self, workspace: str, digest: str, listing: Listing, contents: Contents) -> None:
        self.workspace, self.digest, self.contents = workspace, digest, contents
        self.files = {file.path: file for file in listing}
        self.size = sum(file.size for file in listing)
        self.derived = Memo(256)
        """What has been worked out from its files, such as its packages."""
        self.top = Folder()
        folders = {"": self.top}

        def folder_at(path: str) -> Folder:
            if path not in folders:
                above, _, name = path.rpartition("/")
                folders[path] = folder_at(above).folders[name] = Folder()
            return folders[path]

        for file in listing:
            above, _, name = file.path.rpartition("/")
            folder_at(above).files[name] = file

    def read(self, path: str) -> bytes | None:
        return self.contents.read(self.files[path].sha256) if path in self.files else None

    def digests_at(self, path: str) -> dict[str, str]:
        """Of that file, or of all the files in that folder."""
        start = "" if path == "." else f"{path}/"
        files = self.files.values()
        return {f.path: f.sha256 for f in files if f.path == path or f.path.startswith(start)}
