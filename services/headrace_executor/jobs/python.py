"""Runs a `python` job."""

from headrace.definitions.fields import Language
from headrace.definitions.jobs.python import PythonJob
from headrace_executor.errors import JobError
from headrace_executor.python_env.missing_modules import advice_for
from headrace_executor.runtime.context import Context, Result
from headrace_executor.scripts.script import Script


async def run(context: Context) -> Result:
    job = context.job(PythonJob)
    try:
        return await Script(context, job, Language.PYTHON, ".job.py").run()
    except JobError as error:
        if advice := await advice_for(context, str(error)):
            raise JobError(f"{error}. {advice}") from None
        raise
