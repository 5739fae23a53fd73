"""Runs Headrace's own slow-starting programs as forks of a server that has started already."""

import asyncio
import contextlib
import dataclasses
import os
import socket

import orjson

from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import Command, Exit, Processes
from headrace_executor.processes.pipes import Pipe
from headrace_executor.processes.warm_server import FORKING, GO

IDLE_SECONDS = 30.0
PATIENCE = 10.0


class Server:
    def __init__(self, processes: Processes, command: Command) -> None:
        self.requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.requests.setblocking(False)
        self.expiry: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._run(processes, command, theirs))
        self._task.add_done_callback(lambda _: theirs.close())

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    def stop(self) -> None:
        """The children that have a job go on."""
        if self.expiry:
            self.expiry.cancel()
        self.requests.close()
        self._task.cancel()

    async def _run(self, processes: Processes, command: Command, channel: socket.socket) -> None:
        argv, folder = [*command.argv, FORKING], processes.work_folders.root
        quiet = Command(argv, folder, ignore, ignore, False, command.env, trusted=True)
        with contextlib.suppress(JobError):
            await processes.run(dataclasses.replace(quiet, channel=channel.fileno()))


class WarmCommands:
    """One server for each command line, which must say nothing of a job."""

    def __init__(self) -> None:
        self._servers: dict[tuple[str, ...], Server] = {}

    async def run(self, processes: Processes, command: Command) -> Exit:
        """As `Processes.run`, for a trusted command with a channel. Both streams go to `stderr`."""
        mark, key = processes.new_mark(retried=command.retried), tuple(command.argv)
        server = self._server(processes, command)
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, theirs, Pipe(command.stderr) as output:
            try:
                assert command.channel is not None
                processes.user.make_owner(output.writing)  # or it could not open /dev/stdout
                with processes.sandbox.handles_for(command.folder) as rulesets:
                    request = orjson.dumps([mark, str(command.folder)])
                    handles = [theirs.fileno(), command.channel, output.writing, *rulesets]
                    socket.send_fds(server.requests, [request], handles)
                    theirs.close()
                    pid = await child_on(ours)
                await processes.unless_stopped()
                os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # it is still ours
                ours.send(GO)
            except (OSError, ValueError):  # the child does nothing until it is told to go
                if self._servers.get(key) is server:
                    self._stop(key)
            else:
                return await processes.adopt(pid, mark)
        return await processes.run(command)

    def close(self) -> None:
        for key in list(self._servers):
            self._stop(key)

    def _server(self, processes: Processes, command: Command) -> Server:
        key = tuple(command.argv)
        if key in self._servers and self._servers[key].has_ended:
            self._stop(key)
        server = self._servers[key] = self._servers.get(key) or Server(processes, command)
        if server.expiry:
            server.expiry.cancel()
        server.expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._stop, key)
        return server

    def _stop(self, key: tuple[str, ...]) -> None:
        self._servers.pop(key).stop()


async def child_on(reply: socket.socket) -> int:
    reply.setblocking(False)
    async with asyncio.timeout(PATIENCE):
        return int(await asyncio.get_running_loop().sock_recv(reply, 16))


def ignore(_: bytes) -> None:
    """A server that fails is passed over, and the command's own start then says why."""
