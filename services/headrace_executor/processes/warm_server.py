"""The server's side of `warm_commands.py`: it has made its imports, and never sees a job.

Its standard input is a socket, on which one spare child at a time waits for a job.
"""

import gc
import os
import resource
import select
import socket
from collections.abc import Callable

import orjson

from headrace_executor.isolation.landlock import restrict_this_thread
from headrace_executor.processes import marks
from headrace_executor.system_calls import PR_SET_DUMPABLE, libc

LONGEST_REQUEST = 16 * 1024
FORKING = "--fork-server"
GO, NO_MORE = b"go", b"."


def until_forked_for_a_job(warm_up: Callable[[], None]) -> None:
    """Returns only in a child, which is then as if it had been started for its job.

    A spare child calls `warm_up` unless a job is waiting. That must leave no thread behind.
    """
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # or a job of its user could change later jobs' code
    gc.freeze()
    while True:
        ours, theirs = socket.socketpair()
        # Forked twice, it is the executor's child, as any other process of a job is.
        if (middle := os.fork()) == 0:
            if os.fork():
                os._exit(0)
            ours.close()
            if not select.select([0], [], [], 0)[0]:
                warm_up()
            return take_job(theirs)
        theirs.close()
        os.waitpid(middle, 0)
        with ours:
            ours.send(GO)
            if ours.recv(1) == NO_MORE:
                os._exit(0)


def take_job(server: socket.socket) -> None:
    with server, socket.socket(fileno=os.dup(0)) as requests:
        if server.recv(len(GO)) != GO:
            os._exit(0)
        data, handles, *_ = socket.recv_fds(requests, LONGEST_REQUEST, 4)
        if not data:
            server.send(NO_MORE)
            os._exit(0)
    (mark, folder), (reply, channel, output, *rulesets) = orjson.loads(data), handles
    resource.setrlimit(marks.LIMIT, (mark, resource.getrlimit(marks.LIMIT)[1]))
    os.setsid()
    for ruleset in rulesets:
        restrict_this_thread(ruleset)
    os.chdir(folder)
    for number, handle in enumerate((channel, output, output)):
        os.dup2(handle, number)
    for handle in handles[1:]:
        os.close(handle)
    with socket.socket(fileno=reply) as executor:
        executor.send(b"%d" % os.getpid())
        if executor.recv(len(GO)) != GO:
            os._exit(0)
