"""Reads what a script prints: into the log, for its result, and to explain its failure."""

import re
import signal

from headrace.results.models import Output
from headrace_executor.errors import JobError
from headrace_executor.images.start_files import INSTALLED
from headrace_executor.output.results import LastLine, StreamTail, last_lines
from headrace_executor.processes.lifecycle import Exit
from headrace_executor.runtime.context import Context
from headrace_executor.scripts.python_start import CALL_MAIN, FailureReport
from headrace_executor.scripts.strict_bash import StrictBash, line_of


class ScriptOutput:
    def __init__(self, context: Context, file: str, strict: StrictBash | None) -> None:
        self._context, self._file, self._strict = context, file, strict
        self._last_line, self._stderr_tail = LastLine(), StreamTail(context.masker)
        self._python = FailureReport()

    def stdout(self, data: bytes) -> None:
        self._context.run_log.write("stdout", data)
        self._last_line.feed(data)
        if self._strict:
            self._strict.watch(data)

    def stderr(self, data: bytes) -> None:
        if data := (self._strict or self._python).filter(data):
            self._context.run_log.write("stderr", data)
            self._stderr_tail.feed(data)

    def check(self, ended: Exit) -> None:
        """Raises JobError if the script has failed."""
        self.stderr(b"")
        if left := ended.leftovers:
            self._context.submit_log.say(f"Stopped what the script left running ({left}).")
        strict = self._strict
        if ended.status == 1 and (said := self._python.said(self._context.masker)):
            raise JobError(said if self._file == CALL_MAIN else f"exit status 1: {said}")
        if ended.status != 0:
            raise JobError(failure(ended.status, self._stderr_tail.lines(), self._file, strict))
        if strict and (skipped := strict.skipped()):
            raise JobError(skipped)

    def returned(self) -> Output | None:
        return self._last_line.output(self._context.masker)


def failure(status: int, stderr: list[str], file: str, strict: StrictBash | None = None) -> str:
    cause = f"exit status {status}" if status > 0 else killed_by(-status)
    said = last_lines([line for line in stderr if not line.startswith(INSTALLED)])
    said = re.sub(
        rf"(?<![\w./-]){re.escape(file)}: line (\d+)", lambda at: line_of(at[1], file), said
    )
    if strict and status > 0:
        said = strict.explained(status, said)
    return f"{cause}: {said}" if said else cause


def killed_by(number: int) -> str:
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    return f"killed by {name}" + (" (out of memory?)" if number == signal.SIGKILL else "")
