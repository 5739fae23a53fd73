"""Runs a script as a process of the executor's machine."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from headrace.definitions.fields import Language
from headrace_executor.processes.lifecycle import Command, Exit
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.python_env.interpreters import interpreter_for
from headrace_executor.python_env.requirements import with_requirements
from headrace_executor.runtime.context import Context
from headrace_executor.scripts.launch import Launch
from headrace_executor.scripts.prepare import working_folder


class ThisMachine:
    def __init__(self, context: Context) -> None:
        self._context = context

    def folder(self, launch: Launch) -> AbstractAsyncContextManager[Path]:
        return working_folder(self._context, launch)

    async def run(
        self, launch: Launch, folder: Path, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        context, processes = self._context, self._context.machine.processes
        if launch.language is Language.BASH:
            argv, env, readable = launch.argv(processes.user.program("bash"), ""), {}, []
        else:
            python = await interpreter_for(context.machine)
            if launch.requirements:
                python = await with_requirements(context, python, launch.requirements)
            argv, env = launch.argv("", str(python.path)), python.env
            readable = [python.requirements] if python.requirements else []
        given = (context.retried, launch.variables(str(folder), env), launch.stdin)
        return await processes.run(Command(argv, folder, stdout, stderr, *given, readable=readable))
