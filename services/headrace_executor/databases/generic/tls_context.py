"""How a session within the executor gets its certificates, with no more than a job's rights."""

import asyncio
import ssl
from collections.abc import Mapping

from headrace.service.cancellation import keeping_cancellation
from headrace_executor.databases.generic.tls_modes import FILE_OPTIONS, Mode, tls_for
from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.context import Context

LARGEST_FILE = 1024 * 1024


async def tls_context(context: Context, mode: Mode, options: Mapping[str, str]) -> ssl.SSLContext:
    given = {key: options[key] for key in FILE_OPTIONS if options.get(key, "system") != "system"}
    pems = {key: await read(context, key, value) for key, value in given.items()}
    if not pems and not mode.startswith("verify"):
        return tls_for(mode, pems, "")  # which reads nothing
    try:
        return await asyncio.to_thread(tls_for, mode, pems, options.get("sslpassword", ""))
    except ssl.SSLError as error:
        names = " or ".join(f"`{key}`" for key in pems)
        raise JobError(
            f"{names} is not a certificate or key in PEM form ({error.reason})"
        ) from None


async def read(context: Context, option: str, value: str) -> bytes:
    """PEM text as it is; a file as the jobs' user can read it."""
    if "-----BEGIN" in value:
        return value.encode()
    processes, content, problem = context.machine.processes, bytearray(), bytearray()
    argv = [processes.user.program("head"), f"--bytes={LARGEST_FILE}", "--", value]
    command = Command(argv, processes.work_folders.root, content.extend, problem.extend, False)
    with keeping_cancellation():
        ended = await processes.run(command)
    if ended.status:
        why = problem.decode(errors="replace").strip().rpartition(": ")[2]
        raise JobError(f"the jobs' user cannot read the file of `{option}`, {value}: {why}")
    return bytes(content)
