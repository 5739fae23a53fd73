"""Is a session encrypted, and whom does it trust? The options are libpq's, on every database."""

import asyncio
import os
import ssl
from collections.abc import Mapping

from headrace_executor.connectors.databases.modes import Mode
from headrace_executor.connectors.processes import Command
from headrace_executor.context import Context
from headrace_executor.errors import JobError

FILE_OPTIONS = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
LARGEST_FILE = 1024 * 1024


async def tls_context(context: Context, mode: Mode, options: Mapping[str, str]) -> ssl.SSLContext:
    given = {key: options[key] for key in FILE_OPTIONS if options.get(key, "system") != "system"}
    pems = {key: await read(context, key, value) for key, value in given.items()}
    try:
        return await asyncio.to_thread(built, mode, pems, options.get("sslpassword", ""))
    except ssl.SSLError as error:
        names = " or ".join(f"`{key}`" for key in pems)
        raise JobError(f"{names} is not a certificate or key in PEM form ({error.reason})") from None


def built(mode: Mode, pems: Mapping[str, bytes], password: str) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = mode == "verify-full"
    if mode not in ("verify-ca", "verify-full"):
        tls.verify_mode = ssl.CERT_NONE
    elif "sslrootcert" not in pems:
        tls.load_default_certs()
    if "sslcrl" in pems:
        tls.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    for first, second in (("sslrootcert", "sslcrl"), ("sslcert", "sslkey")):
        if first in pems:
            with os.fdopen(os.memfd_create(first), "wb", buffering=0) as file:
                file.write(pems[first] + b"\n" + pems.get(second, b""))
                path = f"/proc/self/fd/{file.fileno()}"
                if first == "sslcert":
                    tls.load_cert_chain(path, password=password)
                else:
                    tls.load_verify_locations(path)
    return tls


async def read(context: Context, option: str, value: str) -> bytes:
    """PEM text as it is; a file as the jobs' user can read it."""
    if "-----BEGIN" in value:
        return value.encode()
    processes, content, problem = context.machine.processes, bytearray(), bytearray()
    argv = [processes.user.program("head"), f"--bytes={LARGEST_FILE}", "--", value]
    command = Command(argv, processes.workplaces.root, content.extend, problem.extend, False)
    if (await processes.run(command)).status:
        why = problem.decode(errors="replace").strip().rpartition(": ")[2]
        raise JobError(f"the jobs' user cannot read the file of `{option}`, {value}: {why}")
    return bytes(content)
