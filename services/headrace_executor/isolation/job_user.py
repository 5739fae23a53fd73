"""The user that jobs run as, and the files that this user can reach."""

import grp
import os
import pwd
import shutil
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from headrace_executor.errors import JobError

NOBODY = 65534
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# Facts about the machine that hold no secret.
INHERITED = ("TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def name_of(look_up: Callable[[int], Sequence[object]], number: int) -> str:
    try:
        return str(look_up(number)[0])
    except KeyError:
        return str(number)


class JobUser:
    """`nobody` where the executor is root, else the executor's own user."""

    def __init__(self, *, may_sudo: bool = False) -> None:
        self._may_sudo = may_sudo
        self.is_separate = os.geteuid() == 0
        self.uid, self.gid = (NOBODY, NOBODY) if self.is_separate else (os.geteuid(), os.getegid())
        folders = dict.fromkeys([*os.get_exec_path(), *SYSTEM_PATH])
        self.path = ":".join(f for f in folders if f.startswith("/") and self.can_reach(Path(f)))
        self._inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        # setpriv takes a number for a name first, and a name that is not found is slow.
        self._name = name_of(pwd.getpwuid, self.uid)
        self._group = name_of(grp.getgrgid, self.gid)
        self._programs: dict[str, str] = {}

    def can_reach(self, path: Path) -> bool:
        """Whether it may enter this folder, or run this program."""
        try:
            steps = {*path.parents, path.resolve(strict=True), *path.resolve().parents}
            return not self.is_separate or all(step.stat().st_mode & stat.S_IXOTH for step in steps)
        except OSError:
            return False

    def is_kept_from(self, path: Path) -> bool:
        """Whether the path, or a folder above it, is private to another user."""
        steps = (step.stat() for step in (*reversed(path.parents), path))
        try:
            return any(step.st_uid != self.uid and not step.st_mode & 0o077 for step in steps)
        except OSError:
            return False

    def can_write(self, folder: Path) -> bool:
        if not self.is_separate:
            return os.access(folder, os.W_OK)
        try:
            status = folder.stat()
        except OSError:
            return False
        return status.st_uid == self.uid or bool(status.st_mode & stat.S_IWOTH)

    def program(self, name: str) -> str:
        if name not in self._programs:
            found = shutil.which(name, path=self.path)
            if found is None:
                raise JobError(f"{name} is not installed on the executor's machine")
            self._programs[name] = found
        return self._programs[name]

    def make_owner(self, target: Path | int) -> None:
        if self.is_separate:
            os.chown(target, self.uid, self.gid)

    def environment(self, home: Path) -> dict[str, str]:
        return {
            "PATH": self.path,
            "HOME": str(home),
            "TMPDIR": str(home),
            "LANG": "C.UTF-8",
            "USER": self._name,
            "SHELL": "/bin/bash",
            **self._inherited,
        }

    def command(
        self, argv: list[str], home: Path, extra: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command line and environment that run `argv` as this user."""
        environment = self.environment(home) | extra
        if not self.is_separate:
            return argv, environment
        become = [
            self.program("setpriv"),
            f"--reuid={self._name}",
            f"--regid={self._group}",
            "--clear-groups",
            *(() if self._may_sudo else ("--no-new-privs",)),
        ]
        if not extra:
            return [*become, *argv], environment
        # setpriv starts as root, so it must not obey a job's LD_PRELOAD and the like. The variables
        # pass it under harmless names, and env unpacks them. No value is on a command line.
        packed = {f"_{n}": f"{name}={value}" for n, (name, value) in enumerate(environment.items())}
        unpack = "-i -- " + " ".join(f"${{{name}}}" for name in packed)
        return [*become, self.program("env"), "-S", unpack, *argv], packed
