"""Runs a `bash` job."""

from headrace.definitions.fields import Language
from headrace.definitions.jobs.bash import BashJob
from headrace_executor.connectors.scripts import Script
from headrace_executor.connectors.standby import SCRIPT
from headrace_executor.context import Context, Result


async def run(context: Context) -> Result:
    script = Script(context, context.job(BashJob), Language.BASH)
    bash = context.machine.processes.user.program("bash")
    return await script.run([bash], SCRIPT)
