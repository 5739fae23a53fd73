"""Sends commands to node_guard.sh, which runs and watches an attempt on its Node."""

import asyncio
import hashlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import asyncssh

from headrace.definitions.kinds.node import Node
from headrace_executor.errors import JobError, JobLost
from headrace_executor.processes.lifecycle import Exit
from headrace_executor.processes.pipes import READ_SIZE, OutputHandler
from headrace_executor.ssh.connection import Connection, NodeConnection

SCRIPT = Path(__file__).with_suffix(".sh")
HOME = ".headrace"
SNAPSHOT_ARCHIVE = "snapshot.tar.gz"
GONE, UNSTOPPABLE = 3, 4
LONGEST_HEARTBEAT = 5.0

T = TypeVar("T")


class Stream:
    """Counts what has arrived, so that the next connection goes on from there."""

    def __init__(self, reader: OutputHandler) -> None:
        self._reader = reader
        self.offset = 0

    async def take(self, source: asyncssh.SSHReader[bytes], opening: bytes) -> None:
        try:
            await source.readuntil(opening)  # the user's shell may print a greeting first
        except asyncio.IncompleteReadError:
            return
        while data := await source.read(READ_SIZE):
            self.offset += len(data)
            self._reader(data)


class NodeGuard:
    def __init__(
        self, node_connection: NodeConnection, node: Node, attempt: str, grace: float
    ) -> None:
        self._node_connection = node_connection
        self._node = node
        self._attempt = attempt
        self._grace = math.ceil(grace)
        self._reconnect_timeout = math.ceil(node.reconnect_timeout.total_seconds())

    async def upload(self, folder: Path) -> None:
        async def put(connection: Connection) -> None:
            async with connection.start_sftp_client() as sftp:
                target = f"{HOME}/{self._attempt}"
                await sftp.makedirs(target, asyncssh.SFTPAttrs(permissions=0o700), exist_ok=True)
                await sftp.put([SCRIPT, *folder.iterdir()], target, recurse=True, preserve=True)

        try:
            await self._node_connection.do(put)
        except asyncssh.SFTPError as error:
            raise JobError(
                f'cannot write to ~/{HOME} on node "{self._node.name}": {error}'
            ) from None

    async def unpack(self) -> None:
        await self._command("unpack", self._attempt)

    async def installed(self) -> str | None:
        """The script's packages, as `pip freeze` gives them. None if installing has failed."""
        said = await self._command("installed", self._attempt)
        _, mark, packages = said.partition(f"{mark_of(self._attempt)}\n")
        return packages if mark else None

    async def start(self) -> None:
        await self._command("start", self._attempt, self._reconnect_timeout)

    async def follow(self, stdout: Stream, stderr: Stream) -> Exit | None:
        """Relays the script's output until it has ended. None if it was stopped."""
        await self._node_connection.do(partial(self._relay, stdout, stderr))
        status, leftovers = (await self._command("status", self._attempt)).split()[-2:]
        return None if status == "stopped" else Exit(int(status), int(leftovers))

    async def read(
        self, verb: str, given: bytes, take: Callable[[AsyncIterator[bytes]], Awaitable[T]]
    ) -> T:
        """What a verb prints, given this input. `take` is called anew if the connection breaks."""

        async def chunks(process: asyncssh.SSHClientProcess[bytes]) -> AsyncIterator[bytes]:
            said = asyncio.create_task(process.stderr.read())
            try:
                with suppress(asyncio.IncompleteReadError):  # a greeting may come first
                    await process.stdout.readuntil(b"%d\n" % mark_of(self._attempt))
                while data := await process.stdout.read(READ_SIZE):
                    yield data
                await process.wait_closed()
                why = (await said).decode(errors="replace").strip().rpartition("\n")[2]
            finally:
                said.cancel()
            if process.returncode in (None, GONE):
                self._check_status(process.returncode, why)
            if process.returncode:
                raise JobError(f'cannot read its files on node "{self._node.name}": {why}')

        async def run(connection: Connection) -> T:
            process: asyncssh.SSHClientProcess[bytes]
            process = await connection.create_process(
                self._line(verb, self._attempt), encoding=None
            )
            with closing(process):
                with suppress(BrokenPipeError):  # it has ended already, and its status says how
                    process.stdin.write(given)
                    process.stdin.write_eof()
                return await take(chunks(process))

        return await self._node_connection.do(run)

    async def stop(self, attempt: str) -> None:
        """Returns once none of its processes is left."""
        await self._command("stop", attempt)

    async def remove(self, attempt: str) -> None:
        await self._command("remove", attempt)

    def _line(self, verb: str, attempt: str, *numbers: int) -> str:
        """Only letters and digits, which any login shell reads alike."""
        words = ("bash", f"{HOME}/{self._attempt}/{SCRIPT.name}", verb, attempt, mark_of(attempt))
        return " ".join(map(str, (*words, self._grace, *numbers)))

    async def _command(self, verb: str, attempt: str, *numbers: int) -> str:
        async def run(connection: Connection) -> str:
            line = self._line(verb, attempt, *numbers)
            done = await connection.run(line, stdin=asyncssh.DEVNULL, errors="replace")
            self._check_status(done.returncode, str(done.stderr))
            return str(done.stdout)

        return await self._node_connection.do(run)

    async def _relay(self, stdout: Stream, stderr: Stream, connection: Connection) -> None:
        line = self._line("follow", self._attempt, stdout.offset, stderr.offset)
        opening = b"%d\n" % mark_of(self._attempt)
        process: asyncssh.SSHClientProcess[bytes]
        process = await connection.create_process(line, encoding=None)
        both = stdout.take(process.stdout, opening), stderr.take(process.stderr, opening)
        reading = asyncio.gather(*both, return_exceptions=True)
        try:
            while not reading.done():
                if not process.is_closing():
                    process.stdin.write(b"%d %d\n" % (stdout.offset, stderr.offset))
                await asyncio.wait(
                    [reading], timeout=min(LONGEST_HEARTBEAT, self._reconnect_timeout / 4)
                )
            await process.wait_closed()
        finally:
            reading.cancel()
            process.close()
        self._check_status(process.returncode, "")

    def _check_status(self, status: int | None, said: str) -> None:
        name = f'node "{self._node.name}"'
        if status is None:
            raise asyncssh.ConnectionLost("it hung up")
        if status == UNSTOPPABLE:
            raise JobLost(f"a process on {name} cannot be killed; does it run as another user?")
        if status == GONE or (status == 127 and "not found" not in said):
            raise JobLost(
                f"{name} no longer has it: the machine was restarted, or it ended the script "
                'after hearing nothing for its "reconnect_timeout"'
            )
        if status != 0:
            raise JobError(f"{name} cannot run jobs: {said.strip() or f'exit status {status}'}")


def mark_of(attempt: str) -> int:
    return int(hashlib.sha256(attempt.encode()).hexdigest()[:15], 16)
