"""Locks the data folder, and saves the ports, passwords and key between starts."""

import fcntl
import json
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from headrace.local_stack import LOCK_FILE, STACK_FILE
from headrace_stack.errors import StackError

STATE_FILE = "secrets.json"


@dataclass
class SavedState:
    token: str = field(default_factory=secrets.token_hex)
    key: str = field(default_factory=secrets.token_hex)
    postgres_password: str = field(default_factory=secrets.token_hex)
    rabbitmq_password: str = field(default_factory=secrets.token_hex)
    ports: dict[str, int] = field(default_factory=dict)
    has_been_ready: bool = False


@contextmanager
def claimed(data: Path) -> Iterator[None]:
    """Hold the folder against any other `up`."""
    if data.exists() and not data.is_dir():
        raise StackError(f"{data} is a file. Give --data a folder.")
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = data.stat()
    if status.st_uid != os.geteuid() or status.st_mode & stat.S_IWOTH:
        raise StackError(
            f"{data} is open to another user, who could replace the stack's files. "
            "Give --data a folder that you own and others cannot write to, or a new one."
        )
    data.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXO)  # such as the jobs' user
    with open(data / LOCK_FILE, "a+", opener=private) as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            lock.seek(0)
            raise StackError(
                f"Headrace is already running on {data} (process {lock.read()}). "
                "Stop it, or give --data another folder."
            ) from None
        lock.truncate(0)
        print(os.getpid(), end="", file=lock, flush=True)
        (data / STACK_FILE).unlink(missing_ok=True)
        yield


def load_state(data: Path) -> SavedState:
    path = data / STATE_FILE
    if not path.exists() and not (data / "postgres").exists():
        return SavedState()
    try:
        return SavedState(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        raise StackError(
            f"{path} is missing or damaged, and with it the password and key of {data}/postgres. "
            "Restore it from a backup, or give --data another folder."
        ) from None


def save_state(data: Path, state: SavedState) -> None:
    write_private(data / STATE_FILE, json.dumps(asdict(state), indent=2))


def write_private(path: Path, text: str, owner: tuple[int, int] | None = None) -> None:
    """Replace a file whole and durably, for its owner's eyes only."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=private) as file:
        if owner:
            os.fchown(file.fileno(), *owner)
        print(text, file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def private(path: str, flags: int) -> int:
    """An opener for files that only their owner may read."""
    return os.open(path, flags, 0o600)
