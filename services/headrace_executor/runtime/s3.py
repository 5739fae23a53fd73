"""Reads from S3 with what a Connection says, and with nothing of the executor's own."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import S3, s3_root
from headrace_executor.errors import JobError
from headrace_executor.runtime.connection_urls import login, parts_of

CHUNK = 1024 * 1024
OPTIONS = ("endpoint", "region")
ENDPOINT = re.compile(r"https?://(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?(?:/[\w./-]*)?")
REGION = re.compile(r"[A-Za-z0-9_-]+")
BUCKET = re.compile(r"[A-Za-z0-9._-]+")
CODE = re.compile(r"<Code>(\w+)</Code>")


class Bucket:
    def __init__(self, connection: Connection, name: str = "") -> None:
        """`name` is that of another bucket than its own, which an agency may read."""
        self._title = f'the connection "{connection.name}"'
        self.name, _, self._prefix = s3_root(connection.url).removeprefix(S3).partition("/")
        self.name = name or self.name
        if not BUCKET.fullmatch(self.name):
            raise JobError(f"the URL of {self._title} must be s3://BUCKET; see its `endpoint`")
        config = self._options(connection) | self._credentials(connection)
        with self._explained(self.name):
            self._store = S3Store(
                self.name,
                client_options={"timeout": "1d", "read_timeout": "60s", "allow_http": True},
                retry_config={"max_retries": 3},
                **config,
            )

    async def read(self, path: str) -> AsyncIterator[memoryview]:
        with self._explained(path):
            found = await self._store.get_async(path.removeprefix(f"{S3}{self.name}/"))
            async for chunk in found.stream(CHUNK):
                yield memoryview(chunk)

    async def reach(self) -> None:
        with self._explained(f"{S3}{self.name}/{self._prefix}"):
            await anext(self._store.list(self._prefix or None, chunk_size=1), None)

    def _options(self, connection: Connection) -> dict[str, Any]:
        options = dict(parse_qsl(parts_of(connection.url)["query"])) | connection.options
        if unknown := [name for name in options if name not in OPTIONS]:
            raise JobError(f'{self._title} has the option "{unknown[0]}"; S3 has endpoint, region')
        if "endpoint" in options and not ENDPOINT.fullmatch(options["endpoint"]):
            raise JobError(f"the endpoint of {self._title} must be such as https://minio:9000")
        if "region" in options and not REGION.fullmatch(options["region"]):
            raise JobError(f"the region of {self._title} must be such as eu-west-1")
        return options

    def _credentials(self, connection: Connection) -> dict[str, Any]:
        """Without keys a request is unsigned, or the library would look for the machine's role."""
        user, password = (part.strip() for part in login(connection))
        if not user and not password:
            return {"skip_signature": True}
        token = (connection.token or "").strip()
        if not (user and password and (user + token).isascii() and (user + token).isprintable()):
            raise JobError(f"{self._title} needs an access key as user, and its secret as password")
        keys = {"access_key_id": user, "secret_access_key": password}
        return keys | ({"session_token": token} if token else {})

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise JobError(f"there is no {path}") from None
        except (PermissionDeniedError, UnauthenticatedError):
            raise JobError(f"{self._title} may not read {path}. Check its keys") from None
        except (BaseError, OSError, ValueError) as error:
            code = CODE.search(str(error))
            cause = code[1] if code else str(error).splitlines()[0]
            raise JobError(f"cannot read {path} with {self._title}: {cause}") from None
