"""The server's loop: for each socket that it is sent, it forks a child that waits there for a job.

It closes that socket unread, so it never holds anything of a job.
"""

from __future__ import annotations

import _socket
import marshal
import os
import struct
import sys
import time

from . import job, kernel
from .preload import Preload, read, why_unforkable
from .teardown import Teardown

LONGEST_REQUEST = 128 * 1024
READY, DIFFERS, STALE, GO = b"ready", b"differs", b"stale", b"go"


def main(at_start: set[str]) -> None:
    """It returns only in a child, once that has run its job."""
    python = sys.argv.pop(1)
    if not os.path.samefile(python, "/proc/self/exe"):
        sys.exit(f"{python} is a wrapper, which may read a job's variables")
    launcher = job.CompiledLauncher(f"{sys.path.pop(0)}/{job.LAUNCHER}")
    own = [sys.modules.pop(name) for name in list(sys.modules) if name not in at_start]
    environment = dict(line.split("=", 1) for line in read("/proc/self/environ").split("\0")[:-1])
    kernel.show_in_proc([b"headrace", b"fork-server", *map(os.fsencode, sys.argv[1:])], [])
    preload = Preload(sys.argv[1:], environment)
    if reason := why_unforkable():
        sys.exit(reason)
    teardown = Teardown()
    channel = serve()
    try:
        argv = accept(channel, preload)
    except OSError:  # the executor starts it afresh, and words the error
        argv = None
    if argv is None:
        os._exit(0)
    channel.close()
    teardown.arrange()
    kernel.keep_for_ever(own)  # this code must outlast the teardown
    job.run(argv, launcher)


def serve() -> _socket.socket:
    requests = _socket.socket(fileno=0)
    while handles := receive(requests, 1)[1]:
        # Forked twice, a job is the executor's child, as any other is.
        if (middle := os.fork()) == 0:
            middle = os.getpid()
            if os.fork():
                os._exit(0)
            requests.detach()
            while os.getppid() == middle:
                time.sleep(0.0002)
            return _socket.socket(fileno=handles[0])
        os.close(handles[0])
        os.waitpid(middle, 0)
    os._exit(0)


def receive(channel: _socket.socket, size: int) -> tuple[bytes, list[int]]:
    data, extras, *_ = channel.recvmsg(size, _socket.CMSG_SPACE(4 * 4))
    return data, [handle for *_, packed in extras for (handle,) in struct.iter_unpack("i", packed)]


def accept(channel: _socket.socket, preload: Preload) -> list[str] | None:
    """The job's command, once this process is fit for it and has been told to go."""
    os.setsid()
    os.dup2(1, 0)  # lets go of the server's socket
    data, handles = receive(channel, LONGEST_REQUEST)
    if not data:
        return None
    request = marshal.loads(data)
    kernel.wear_mark(request["mark"])
    for ruleset in handles[3:]:
        kernel.confine(ruleset)
    os.chdir(request["folder"])
    variables = request["variables"]
    changed = preload.changed(variables)
    if preload.is_stale():
        channel.send(STALE)
        return None
    searched = [*request["searched"], *job.python_path(variables)]
    try:
        is_shadowed = any(map(preload.is_shadowed_by, searched))
    except OSError:  # such as a zip file
        is_shadowed = True
    if is_shadowed or preload.has_used(changed) or os.path.lexists(f"{variables['HOME']}/.local"):
        channel.send(DIFFERS)
        return None
    for number, handle in enumerate(handles):
        if number < 3:
            os.dup2(handle, number)
        os.close(handle)
    argv: list[str] = request["argv"]
    job.become(argv, variables, changed)
    channel.send(READY)
    if channel.recv(len(GO)) != GO:
        return None
    channel.send(GO)
    return argv
