"""Notes the containers that an executor starts, so that they can be removed when it cannot.

They are no descendants of the executor, so only their engine can end them. Each has an empty file
in the executor's folder from before it is made until it is gone. The guard loads this module.
"""

import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

NOTES = "containers"
RETRIED = ".retried"
ENGINES = ("podman", "docker")
NO_ENGINE = "none"
REMOVE = ("rm", "--force", "--volumes")
REMOVAL_TIMEOUT = 60.0
# How an engine finds its settings, its daemon and its registries. It gets nothing of a job's.
VARIABLES = (
    *("HOME", "USER", "PATH", "TMPDIR", "LD_LIBRARY_PATH", "DBUS_SESSION_BUS_ADDRESS"),
    *("REGISTRY_AUTH_FILE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
PREFIXES = ("CONTAINERS_", "DOCKER_", "XDG_")


def find_engine(setting: str | None) -> str | None:
    """The path of podman or docker."""
    names = () if setting == NO_ENGINE else (setting,) if setting else ENGINES
    found = next(filter(None, map(shutil.which, names)), None)
    return found and str(Path(found).absolute())


def engine_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in VARIABLES or name.startswith(PREFIXES)
    }


def note_container(root: Path, name: str, *, retried: bool) -> Path:
    (root / NOTES).mkdir(0o700, exist_ok=True)
    note = root / NOTES / (name + RETRIED if retried else name)
    note.touch()
    return note


def noted(root: Path, *, only_retried: bool = False) -> list[str]:
    try:
        notes = list((root / NOTES).iterdir())
    except OSError:
        return []
    return [note.stem for note in notes if note.suffix == RETRIED or not only_retried]


def start_removal(engine: str, names: list[str]) -> "subprocess.Popen[bytes] | None":
    with contextlib.suppress(OSError):
        if names:
            argv, nowhere = [engine, *REMOVE, *names], subprocess.DEVNULL
            env = engine_environment()
            return subprocess.Popen(argv, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    return None


def remove_noted(engine: str, root: Path) -> None:
    if removal := start_removal(engine, noted(root)):
        with contextlib.suppress(subprocess.TimeoutExpired):
            removal.wait(REMOVAL_TIMEOUT)


def remove_abandoned(engine: str, own: Path) -> None:
    """Removes the containers of this machine's executors that died together with their guards."""
    for root in own.parent.iterdir():
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            if root.stem == own.stem and noted(root):
                held.callback(os.close, lock := os.open(root, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_noted(engine, root)
