"""The folders and files on this machine that no job may read."""

import contextlib
import hashlib
import os
import stat
import tempfile
from pathlib import Path

STACKS = "stacks"


def login_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "headrace/login.json")


def private_folder() -> Path:
    """The same for all executors of one user, so that each hides the others' jobs too.

    A job can make nothing directly in a folder above it, so the temporary folders come last.
    """
    uid = os.geteuid()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    usual = (cache if uid else Path("/var/cache")) / "headrace/private"
    for folder in (usual, Path(f"/var/tmp/headrace-{uid}")):
        with contextlib.suppress(OSError):
            return made_private(folder)
    return made_private(Path(tempfile.gettempdir(), f"headrace-{uid}"))


def made_private(folder: Path) -> Path:
    """Root's jobs run as another user, who passes through it to a folder of their own."""
    mode, mask = 0o700 if os.geteuid() else 0o711, os.umask(0o022)
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
    finally:
        os.umask(mask)
    status = folder.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise PermissionError(f"{folder} is not this user's own folder")
    folder.chmod(mode)
    return folder.resolve()


def register_stack(key_file: Path) -> None:
    """Hides its folder from the jobs of every executor of this user, while that file exists."""
    links = made_private(private_folder() / STACKS)
    for link in links.iterdir():
        if is_absent(link):
            link.unlink(missing_ok=True)
    with contextlib.suppress(FileExistsError):
        (links / hashlib.sha256(bytes(key_file)).hexdigest()).symlink_to(key_file)


def registered_stacks(links: Path) -> list[Path]:
    return [link.readlink().parent for link in links.iterdir() if not is_absent(link)]


def is_absent(path: Path) -> bool:
    """Not merely out of sight: a job can take a folder's rights away, and give them back."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
