"""The account and the folder in which a private Postgres or RabbitMQ runs."""

import os
import pwd
from pathlib import Path
from typing import Any

from headrace_stack.data_folder import write_private
from headrace_stack.errors import StackError

# Postgres refuses root, jobs run as `nobody`, and `postgres` owns the machine's own databases.
ACCOUNT = "daemon"


class ServerHome:
    """A server's folder, which it inherits already open and knows only by the path `inside`.

    So the server needs no right to the folders above, such as root's home, and no odd character
    of the real path meets its configuration files or start scripts. It comes as a descriptor to
    Postgres, which changes its working folder, and `as_cwd` to Erlang, whose helpers inherit no
    descriptors.
    """

    def __init__(self, path: Path, *, as_cwd: bool = False) -> None:
        self.path = path
        self.owner = _server_account() if os.geteuid() == 0 else None
        path.mkdir(mode=0o700, exist_ok=True)
        self.popen_options: dict[str, Any] = {"umask": 0o077}
        if as_cwd:
            self.inside = "/proc/self/cwd"
            self.popen_options |= {"cwd": path}
        else:
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            self.inside = f"/proc/self/fd/{descriptor}"
            self.popen_options |= {"cwd": "/", "pass_fds": [descriptor]}
        if self.owner:
            os.chown(path, *self.owner)
            self.popen_options |= {
                "user": self.owner[0],
                "group": self.owner[1],
                "extra_groups": [],
            }

    def write(self, name: str, text: str) -> str:
        """Give the server a file, and return the path at which it finds it."""
        write_private(self.path / name, text, self.owner)
        return f"{self.inside}/{name}"


def _server_account() -> tuple[int, int]:
    try:
        account = pwd.getpwnam(ACCOUNT)
    except KeyError:
        raise StackError(
            f"As root, the servers run as the user {ACCOUNT}, which does not exist. "
            f"Add it: useradd --system {ACCOUNT}"
        ) from None
    return account.pw_uid, account.pw_gid
