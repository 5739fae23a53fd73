"""Runs a `python` job."""

from headrace.definitions.fields import Language
from headrace.definitions.jobs.python import PythonJob
from headrace_executor.errors import JobError
from headrace_executor.python_env.interpreters import interpreter_for
from headrace_executor.python_env.requirements import with_requirements
from headrace_executor.runtime.context import Context, Result
from headrace_executor.scripts.script import Script


async def run(context: Context) -> Result:
    job = context.job(PythonJob)
    script = Script(context, job, Language.PYTHON)
    interpreter = []
    if not job.node:
        python = await interpreter_for(context.machine)
        if isinstance(script.job, PythonJob) and script.job.requirements:
            python = await with_requirements(context, python, script.job.requirements)
        script.readable = [python.requirements] if python.requirements else []
        script.env = python.env | script.env
        interpreter = [str(python.path), "-u"]
    try:
        return await script.run(interpreter, ".job.py")
    except JobError as error:
        if ": ModuleNotFoundError: " not in str(error):
            raise
        raise JobError(f'{error}. List its package in the job\'s "requirements"') from None
