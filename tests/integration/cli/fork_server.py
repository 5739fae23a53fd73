"""Runs the command in a fork of a process that has its libraries imported, to save that time.

The command's own modules are imported by each fork, so it starts with no state of another's.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile

LIBRARIES = (
    *("typer", "pydantic", "pydantic.type_adapter", "httpx", "httpcore", "rich.console"),
    *("headrace.checks.validation", "headrace.definitions.parsing.loader"),
)
LARGEST = 1 << 20


def run_forked(command, stdin, cwd, env):
    """As `subprocess.run` would, with its output captured."""
    ours, theirs = socket.socketpair()
    with ours, theirs, contextlib.ExitStack() as files:
        streams = [files.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].seek(0)
        request = json.dumps([command, cwd, env], default=os.fsdecode).encode()
        socket.send_fds(server(), [request], [each.fileno() for each in (*streams, theirs)])
        theirs.close()
        with ours.makefile() as answers:
            pid = int(answers.readline())
            try:
                status = int(answers.readline())
            except BaseException:  # such as the test's timeout
                os.kill(pid, signal.SIGKILL)
                raise
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(command, status, streams[1].read(), streams[2].read())


@functools.cache
def server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def serve(requests):
    """Returns only in a fork, which is then ready to be the command."""
    sys.modules["httpx._main"] = None  # as the command does
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.freeze()
    while True:
        request, files, *_ = socket.recv_fds(requests, LARGEST, 4)
        if not request:
            sys.exit()
        if not (pid := os.fork()):
            break
        with contextlib.suppress(BrokenPipeError):
            os.write(files[3], b"%d\n" % pid)
            os.write(files[3], b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        for file in files:
            os.close(file)
    requests.close()
    for number, file in enumerate(files[:3]):
        os.dup2(file, number)
    sys.argv, cwd, env = json.loads(request)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
    from headrace_cli.main import main

    main()
