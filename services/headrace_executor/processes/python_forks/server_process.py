"""One fork server, as the executor sees it."""

import asyncio
import contextlib
import marshal
import os
import secrets
import socket
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.isolation.protected_paths import FORK_SERVER
from headrace_executor.processes import marks
from headrace_executor.processes.folder_removal import remove_tree
from headrace_executor.processes.lifecycle import Command, Exit, Processes
from headrace_executor.processes.pipes import Pipe, input_file
from headrace_executor.processes.python_forks.confinement import Confinement, moved_into

# As in server/serve.py, which is imported only within a server.
READY, DIFFERS, STALE, GO = b"ready", b"differs", b"stale", b"go"
LONGEST_REQUEST = 128 * 1024
MARSHAL_VERSION = 4  # which every Python 3 reads
MAIN = """\
import sys

at_start = set(sys.modules)
from headrace_fork.serve import main

main(at_start)
"""
SECONDS_TO_START, SECONDS_TO_FORK = 30, 5
LONGEST_COMPLAINT = 1000
CREDENTIALS = struct.Struct("3i")


@dataclass(frozen=True, slots=True)
class Recipe:
    """Jobs share a server if all of this is the same."""

    workspace: str
    python: str
    env: tuple[tuple[str, str], ...]
    readable: tuple[Path, ...]
    modules: tuple[str, ...]
    launcher: Mapping[str, str] = field(compare=False)
    """The launcher's files, which the server compiles."""


@dataclass(frozen=True, slots=True)
class ForkedCommand:
    command: Command
    searched: Sequence[str]
    """The folders that come first on its path of modules, besides those of PYTHONPATH."""


class ServerGone(Exception):
    """Nothing of the job has run."""


@cache
def server_files() -> dict[str, str]:
    files = Path(__file__).with_name("server").glob("*.py")
    return {file.name: file.read_text(encoding="utf-8") for file in files}


class ForkServer:
    def __init__(self, processes: Processes, recipe: Recipe) -> None:
        self._processes = processes
        self.has_answered = False
        self.is_outdated = False
        self.complaint = b""
        """What it has printed. A job would have to print that too, so the server is of no use."""
        self.jobs = 0
        self.folder = write_folder(processes, recipe)
        self._confinement = Confinement(processes.sandbox, recipe.readable)
        self._mark = processes.new_mark(retried=False)
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.setblocking(False)
        self._spare: socket.socket | None = None
        self._is_stopped = False
        self.task = asyncio.create_task(self._run(recipe, theirs))
        self.task.add_done_callback(lambda _: theirs.close())

    async def _run(self, recipe: Recipe, channel: socket.socket) -> None:
        def note(data: bytes) -> None:
            self.complaint = (self.complaint + data)[-LONGEST_COMPLAINT:]

        argv = [recipe.python, "-u", "code/main.py", recipe.python, *recipe.modules]
        given = (argv, self.folder, note, note, False, dict(recipe.env))
        command = Command(*given, channel=channel.fileno(), readable=recipe.readable)
        with contextlib.suppress(JobError, OSError):
            await self._processes.run(command, self._mark)

    def stop(self) -> None:
        """Its jobs go on."""
        if self._is_stopped:
            return
        self._is_stopped = True
        self._channel.close()
        if self._spare:
            self._spare.close()
        if not self._processes.sandbox.abi:  # at once, since another workspace's turn may follow
            marks.kill_all(self._mark.__eq__, os.getpid(), timeout=0)
        self.task.cancel()
        self._tidy()

    def _tidy(self) -> None:
        if self._is_stopped and not self.jobs:
            self._confinement.close()
            asyncio.get_running_loop().run_in_executor(None, remove_tree, str(self.folder))

    async def run(self, forked: ForkedCommand) -> Exit | None:
        """None if the job might differ from a fresh start of its command."""
        home = self._processes.work_folders.home_of(forked.command.folder)
        assert home
        self.jobs += 1
        try:
            with contextlib.ExitStack() as held:
                try:
                    self.is_outdated = not self._confinement.is_current()
                    if self.task.done() or self.is_outdated:
                        raise ServerGone
                    channel = held.enter_context(self._spare or self._fork())
                    self._spare = None
                    moved = home
                    if self._processes.sandbox.abi:
                        moved = held.enter_context(moved_into(self.folder, home))
                except OSError:
                    raise ServerGone from None
                return await self._run_on(channel, forked, home, moved)
        finally:
            self.jobs -= 1
            self._tidy()

    async def _run_on(
        self, channel: socket.socket, forked: ForkedCommand, old_home: Path, home: Path
    ) -> Exit | None:
        processes, command = self._processes, forked.command
        mark = processes.new_mark(retried=command.retried)
        env = processes.user.environment(home) | command.env
        for name in ("PATH", "PYTHONPATH"):
            if name in env:
                env[name] = env[name].replace(str(old_home), str(home))
        folder = home / command.folder.relative_to(old_home)
        request = {"argv": command.argv, "variables": env, "folder": str(folder), "mark": mark}
        data = marshal.dumps(request | {"searched": list(forked.searched)}, MARSHAL_VERSION)
        if len(data) > LONGEST_REQUEST:
            return None
        with Pipe(command.stdout) as stdout, Pipe(command.stderr) as stderr:
            try:
                with (
                    self._streams(command, stdout, stderr) as streams,
                    self._confinement.for_job(home) as rulesets,
                ):
                    socket.send_fds(channel, [data], [*streams, *rulesets])
                if (pid := await self._answer(channel)) is None:
                    return None
                await processes.unless_stopped()
                # The server runs users' code, so only the kernel is believed about its child.
                if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    raise ServerGone
                channel.send(GO)
            except OSError:
                raise ServerGone from None
            with contextlib.suppress(OSError):
                self._spare = self._spare or self._fork()
                self._confinement.prepare()
            ended = await processes.adopt(pid, mark)
        with contextlib.suppress(OSError):
            if channel.recv(len(GO)) == GO:
                return ended
        raise ServerGone  # the child was killed before it began

    @contextlib.contextmanager
    def _streams(self, command: Command, stdout: Pipe, stderr: Pipe) -> Iterator[list[int]]:
        self._processes.user.make_owner(stdout.writing)
        self._processes.user.make_owner(stderr.writing)
        with input_file(command.stdin) as stdin, Path(os.devnull).open("r+b", buffering=0) as empty:
            given = empty.fileno() if stdin == subprocess.DEVNULL else stdin
            yield [given, stdout.writing, stderr.writing]

    def _fork(self) -> socket.socket:
        """The socket on which a new child will wait."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, contextlib.ExitStack() as on_error:
            on_error.enter_context(ours)
            ours.setblocking(False)
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            socket.send_fds(self._channel, [b"."], [theirs.fileno()])
            on_error.pop_all()
        return ours

    async def _answer(self, channel: socket.socket) -> int | None:
        """The child's id, unless it declines the job."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(channel.fileno(), readable.set)
        try:
            async with asyncio.timeout(SECONDS_TO_FORK if self.has_answered else SECONDS_TO_START):
                await readable.wait()
        finally:
            loop.remove_reader(channel.fileno())
        answer, extras, *_ = channel.recvmsg(len(DIFFERS), socket.CMSG_SPACE(CREDENTIALS.size))
        self.is_outdated |= answer == STALE
        if answer not in (READY, DIFFERS) or self.complaint:
            raise ServerGone
        self.has_answered = True
        return int(CREDENTIALS.unpack(extras[0][2])[0]) if answer == READY else None


def write_folder(processes: Processes, recipe: Recipe) -> Path:
    """Its name is short, since `moved_into` takes that many letters from a job's."""
    folder = made = processes.work_folders.new_for_executor()
    while folder.exists():
        folder = made.with_name(secrets.token_hex(2)[:3] + FORK_SERVER)
    made.rename(folder)
    for package, files in ("headrace_fork", server_files()), ("headrace_launcher", recipe.launcher):
        (folder / "code" / package).mkdir(parents=True)
        for name, text in files.items():
            (folder / "code" / package / name).write_text(text, encoding="utf-8")
    (folder / "code/main.py").write_text(MAIN, encoding="utf-8")
    folder.chmod(0o711)
    return folder
