"""Runs a script on a Node, and makes sure that it is gone before reporting its end."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from headrace.definitions.kinds.node import Node
from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import Exit
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.python_env.index_logins import Requirements
from headrace_executor.python_env.local_files import LocalFiles
from headrace_executor.python_env.packages import packages_for
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.snapshot_fetcher import snapshot_of, with_contents
from headrace_executor.scripts.launch import Launch
from headrace_executor.snapshots.archive import write_archive
from headrace_executor.ssh.connection import NodeConnection
from headrace_executor.ssh.node_guard import SNAPSHOT_ARCHIVE, NodeGuard, Stream
from headrace_executor.ssh.returned_files import ReturnedFiles
from headrace_executor.ssh.start_script import install_text, launch_text
from headrace_executor.waits import uninterrupted

CLEANUP_TIMEOUT = 5.0


class OnNode:
    def __init__(self, context: Context, node: Node) -> None:
        context.masker.add(filter(None, (node.key, node.password)))
        grace = context.machine.settings.stop_grace.total_seconds()
        self._context = context
        self._node = node
        self._packages: Requirements | None = None
        self._node_connection = NodeConnection(node, context.submit_log.say)
        self._guard = NodeGuard(self._node_connection, node, context.work.name, grace)

    @contextlib.asynccontextmanager
    async def folder(self, launch: Launch) -> AsyncIterator[Path]:
        """Beside the jobs' folders, but not theirs: a local job must not swap what is sent."""
        with self._context.machine.processes.work_folders.for_executor() as sent:
            (sent / "work").mkdir()
            yield sent / "work"

    async def run(
        self, launch: Launch, folder: Path, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        context, node, guard = self._context, self._node, self._guard
        context.submit_log.say(f'On the node "{node.name}", as {node.user} at {node.host}.')
        self._streams = Stream(stdout), Stream(stderr)
        with contextlib.closing(self._node_connection):
            await self._node_connection.open()
            try:
                await self._upload(launch, folder.parent)
                for earlier in context.work.supersedes:
                    await guard.stop(earlier)
                    await guard.remove(earlier)
                returned = ReturnedFiles(guard, launch.collected)
                await returned.note_start()
                if (ended := await self._start_and_follow()).status == 0:
                    await returned.bring(context.machine.processes.user, folder)
                return ended
            finally:
                await uninterrupted(self._clean_up())

    async def _upload(self, launch: Launch, sent: Path) -> None:
        context, python, install = self._context, self._node.python, ""
        snapshot = await snapshot_of(context)
        files = LocalFiles(context, snapshot, sent / "work", launch.texts)
        wanted = (launch.requirements, launch.install_env)
        self._packages = await packages_for(context, files, *wanted, follow_branches=False)
        if self._packages:
            context.masker.add(self._packages.secrets)
            python, install = "python", install_text(python, self._packages)
        text = launch_text(launch.argv("bash", python), launch.env, launch.search_paths, install)
        (sent / "launch").write_text(text, encoding="utf-8")
        (sent / "stdin").write_text(launch.stdin or "", encoding="utf-8")
        if snapshot:
            pack = partial(write_archive, snapshot, sent / SNAPSHOT_ARCHIVE, sent / "work")
            await with_contents(context, snapshot, lambda: uninterrupted(asyncio.to_thread(pack)))
        await self._guard.upload(sent)
        if snapshot:
            await self._guard.unpack()

    async def _name_packages(self) -> None:
        if self._packages and (installed := await self._guard.installed()) is not None:
            self._context.submit_log.say(self._packages.described(installed))

    async def _start_and_follow(self) -> Exit:
        try:
            await self._guard.start()
            ended = await self._guard.follow(*self._streams)
            await self._name_packages()
        except asyncio.CancelledError:
            try:
                ended = await uninterrupted(self._stop())
            except JobError as error:
                raise asyncio.CancelledError(f"the stop is unconfirmed: {error}") from None
            if ended is None:
                raise
        except JobError:
            # Whatever has gone wrong with the guard, the script must not outlive its attempt.
            await uninterrupted(self._clean_up(stopping=True))
            raise
        if ended is None:
            raise JobError(f'it was stopped on the node "{self._node.name}"')
        return ended

    async def _stop(self) -> Exit | None:
        """A script that had just ended by itself still gives its exit."""
        await self._guard.stop(self._context.work.name)
        with contextlib.suppress(JobError):  # it may never have started
            return await self._guard.follow(*self._streams)
        return None

    async def _clean_up(self, *, stopping: bool = False) -> None:
        """If this fails the guard does it, once it has heard nothing for long enough."""
        command = self._guard.stop if stopping else self._guard.remove
        if self._node_connection.is_open:
            with contextlib.suppress(JobError, TimeoutError):
                async with asyncio.timeout(CLEANUP_TIMEOUT):
                    await command(self._context.work.name)
