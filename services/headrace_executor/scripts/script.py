"""Prepares and runs the script of a `bash` or `python` job, and explains its failure."""

import asyncio
import importlib
import re
import shlex
import signal
from pathlib import Path

from headrace.definitions.fields import Language
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.jobs.python import PythonJob
from headrace.definitions.kinds.node import Node
from headrace_executor.errors import JobError
from headrace_executor.output.results import LastLine, StreamTail, last_lines
from headrace_executor.processes.lifecycle import Command, Exit
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.processes.standby_bash import SCRIPT
from headrace_executor.runtime.connection_urls import full_url, login
from headrace_executor.runtime.context import Context, Result
from headrace_executor.runtime.file_fetcher import fetch_files
from headrace_executor.scripts.agency import agency_of
from headrace_executor.scripts.secret_arguments import as_variables, bash_opening, python_options
from headrace_executor.scripts.strict_bash import StrictBash, with_last_line_ended

TRACEBACK_FRAME = re.compile(r'  File "(?:.*/)?([^/]*)", line (\d+)')


class Script:
    """Rendered when it is made, so a bad template fails before anything starts."""

    def __init__(self, context: Context, written: BashJob | PythonJob, language: Language) -> None:
        self._context = context
        self.job = job = context.rendered(written)
        agency = agency_of(context)
        self.env = (agency.environment() if agency else {}) | job.env
        self.env |= {variable: self._url_of(name) for variable, name in written.connections.items()}
        self.readable: list[Path] = []
        """Folders that are hidden from other jobs."""
        self._node = context.resource(Node, written.node) if written.node else None
        self._check()
        arguments = f" with the arguments {shlex.join(self._shown_args())}" if job.args else ""
        context.submit_log.say(f"Running this {job.type} script{arguments}:")
        context.submit_log.say(context.shown(written.script, job.script, language))
        self._strict: StrictBash | None = None
        self._options: list[str] = []
        hidden = as_variables(job.args) if self._shown_args() != job.args else {}
        if hidden:
            self.env |= hidden
            self.job = job = job.model_copy(update={"args": []})
        if language is Language.BASH:
            script = job.script or ""
            self._strict = StrictBash(script, SCRIPT, bash_opening(hidden) if hidden else "")
            stdin = with_last_line_ended(job.stdin, script)
            self.job = job.model_copy(update={"script": self._strict.text, "stdin": stdin})
        elif hidden:
            self._options = python_options(hidden)

    async def run(self, interpreter: list[str], file: str) -> Result:
        """On a Node, `interpreter` is ignored, since it has its own."""
        context, job, strict = self._context, self.job, self._strict
        returned, stderr_tail = LastLine(), StreamTail(context.masker)

        def stdout(data: bytes) -> None:
            context.run_log.write("stdout", data)
            returned.feed(data)
            if strict:
                strict.watch(data)

        def stderr(data: bytes) -> None:
            if data := strict.filter(data) if strict else data:
                context.run_log.write("stderr", data)
                stderr_tail.feed(data)

        standby = context.machine.standby
        has_more = job.args or job.files or self.env or job.stdin is not None or job.node
        is_plain = file == SCRIPT and not has_more
        if self._node:
            ended = await self._on_node(self._node, file, stdout, stderr)
        elif is_plain and (bash := standby.take(context.retried)):
            ended = await bash.run(job.script or "", stdout, stderr)
        else:
            ended = await self._start(interpreter, file, stdout, stderr)
        stderr(b"")
        if is_plain:
            standby.expect(context.retried)
        if ended.leftovers:
            context.submit_log.say(f"Stopped what the script left running ({ended.leftovers}).")
        if ended.status != 0:
            raise JobError(failure(ended.status, stderr_tail.lines(), file, strict))
        if strict and (skipped := strict.skipped()):
            raise JobError(skipped)
        return Result(returned.output(context.masker))

    async def _on_node(
        self, node: Node, file: str, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        await asyncio.to_thread(importlib.import_module, "asyncssh")  # too slow for the loop
        from headrace_executor.ssh.remote_script import NodeScript

        script = NodeScript(self._context, node, stdout, stderr)
        return await script.run(self.job, file, self._options, self.env)

    async def _start(
        self, interpreter: list[str], file: str, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        context, job, processes = self._context, self.job, self._context.machine.processes
        async with processes.work_folders.for_job(file, job.script or "") as folder:
            if job.files:
                await fetch_files(context, job.files, folder)
            argv = [*interpreter, *self._options, file, *job.args]
            given = (context.retried, self.env, job.stdin)
            return await processes.run(
                Command(argv, folder, stdout, stderr, *given, readable=self.readable)
            )

    def _url_of(self, name: str) -> str:
        connection = self._context.connection(name)
        self._context.masker.add([login(connection)[1]])
        return full_url(connection)

    def _shown_args(self) -> list[str]:
        return [self._context.masker.text(argument) for argument in self.job.args]

    def _check(self) -> None:
        for name, value in self.env.items():
            if not name or "=" in name or "\0" in name:
                raise JobError(f'"{name}" cannot be the name of an environment variable')
            if "\0" in value:
                raise JobError(f"env.{name} holds a NUL character, which Linux cannot pass on")
        if any("\0" in argument for argument in self.job.args):
            raise JobError("args holds a NUL character, which Linux cannot pass on")


def failure(status: int, stderr: list[str], file: str, strict: StrictBash | None = None) -> str:
    cause = f"exit status {status}" if status > 0 else killed_by(-status)
    raised = exception_in(stderr, file) if status == 1 else None
    said = raised or last_lines(stderr).replace(f"{file}: line ", "line ")
    if strict and status > 0:
        said = strict.explained(status, said)
    return f"{cause}: {said}" if said else cause


def killed_by(number: int) -> str:
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    return f"killed by {name}" + (" (out of memory?)" if number == signal.SIGKILL else "")


def exception_in(stderr: list[str], file: str) -> str | None:
    """What a Python traceback ends with, after the last line of the script that it names."""
    frames = [(at, m) for at, line in enumerate(stderr) if (m := TRACEBACK_FRAME.match(line))]
    own = [frame[2] for _, frame in frames if frame[1] == file]
    if not own:
        return None
    rest = stderr[frames[-1][0] :]
    start = next((at for at, line in enumerate(rest) if not line.startswith(" ")), None)
    return None if start is None else f"line {own[-1]}: " + "\n".join(rest[start:][:5])
