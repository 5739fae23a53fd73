"""The connection test of an http://, s3:// or sftp:// Connection."""

import httpx

from headrace.definitions.jobs.http import HttpJob
from headrace.definitions.kinds.file import REMOTE
from headrace_executor.errors import JobError
from headrace_executor.http.exchange import Client, origin_of
from headrace_executor.http.oauth import Tokens
from headrace_executor.http.request import Endpoint
from headrace_executor.output.results import text_output
from headrace_executor.places.opening import open_server
from headrace_executor.runtime.context import Context, Result

LOGIN_REFUSED = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)


async def check_connection(context: Context) -> Result:
    job = context.job(HttpJob)
    name = job.connection or ""
    connection = context.connection(name)
    if connection.url.strip().startswith(REMOTE):
        async with open_server(context, name) as place:
            server = await place.reach()
    else:
        async with Client() as client:
            token = await Tokens(connection, client, context.masker).current()
            endpoint = Endpoint(job, connection, context.masker, token)
            answer = await client.exchange(endpoint.request({"Accept": "*/*"}), endpoint.private)
        # An API's base address often has no page of its own, so a 404 is an answer too.
        server = f"{origin_of(endpoint.url)} answered {answer}"
        if answer.status in LOGIN_REFUSED or answer.status >= httpx.codes.INTERNAL_SERVER_ERROR:
            raise JobError(server)
    return Result(text_output(server.encode(), context.masker, whole=True))
