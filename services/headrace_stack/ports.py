"""Chooses and reserves a loopback port for each component."""

import errno
import socket
from contextlib import ExitStack

from headrace_stack.errors import StackError

HOST = "127.0.0.1"


class Ports(ExitStack):
    """Holds each port with a socket that is bound but does not listen.

    The component can still listen there, and the kernel hands the port to nobody else, not even
    while the component is being restarted.
    """

    def __init__(self, saved: dict[str, int]) -> None:
        super().__init__()
        self._saved = saved
        self._held: set[int] = set()

    def choose(self, name: str) -> int:
        """The port of the last start if it is free, else any."""
        last = self._saved.get(name, 0)
        try:
            self._saved[name] = self._hold(0 if last in self._held else last)
        except OSError:
            self._saved[name] = self._hold(0)
        return self._saved[name]

    def demand(self, port: int) -> int:
        try:
            return self._hold(port)
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
            raise StackError(
                f"Port {port} {cause}. Give another with --port, or --port 0 for any free one."
            ) from None

    def _hold(self, port: int) -> int:
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, port))
        port = int(holder.getsockname()[1])
        self._held.add(port)
        return port
