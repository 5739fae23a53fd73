"""Aborts multipart uploads that were left unfinished, which obstore can neither list nor abort."""

import hashlib
import hmac
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import httpx

from headrace.certificates import trusted_certificates
from headrace_executor.errors import JobError

DEFAULT_REGION = "us-east-1"
TIMEOUT = 30.0
NO_BODY = hashlib.sha256().hexdigest()


async def abort_uploads(config: Mapping[str, Any], bucket: str, prefix: str) -> None:
    """Those whose keys start so. `config` is the store's. An attempt has far fewer than a page."""
    region = config.get("region", DEFAULT_REGION)
    root = f"{config.get('endpoint', f'https://s3.{region}.amazonaws.com').rstrip('/')}/{bucket}"

    async def ask(method: str, path: str, **params: str) -> bytes:
        query = "&".join(f"{key}={quote(text, safe='')}" for key, text in sorted(params.items()))
        url = httpx.URL(f"{root}{quote(path)}?{query}")
        headers = signature(method, url, config, datetime.now(UTC))
        answer = await client.request(method, url, headers=headers)
        if not (answer.is_success or answer.status_code == httpx.codes.NOT_FOUND):
            raise JobError(f"S3 has answered {answer.status_code}")
        return answer.content

    try:
        async with httpx.AsyncClient(verify=trusted_certificates(), timeout=TIMEOUT) as client:
            listing = ElementTree.fromstring(await ask("GET", "", uploads="", prefix=prefix))
            for upload in listing.iterfind("{*}Upload"):
                if (key := upload.findtext("{*}Key", "")).startswith(prefix):
                    await ask("DELETE", f"/{key}", uploadId=upload.findtext("{*}UploadId", ""))
    except (httpx.HTTPError, ElementTree.ParseError) as error:
        raise JobError(str(error) or "no answer came") from None


def signature(
    method: str, url: httpx.URL, config: Mapping[str, Any], now: datetime
) -> dict[str, str]:
    """The headers of AWS's Signature Version 4, for a request with a sorted query and no body."""
    if "access_key_id" not in config:
        return {}
    time, (path, _, query) = f"{now:%Y%m%dT%H%M%SZ}", url.raw_path.decode().partition("?")
    headers = {"host": url.netloc.decode(), "x-amz-content-sha256": NO_BODY, "x-amz-date": time}
    if token := config.get("session_token"):
        headers["x-amz-security-token"] = token
    names, stated = ";".join(headers), "".join(f"{key}:{text}\n" for key, text in headers.items())
    request = hashlib.sha256(f"{method}\n{path}\n{query}\n{stated}\n{names}\n{NO_BODY}".encode())
    scope = f"{time[:8]}/{config.get('region', DEFAULT_REGION)}/s3/aws4_request"
    key = f"AWS4{config['secret_access_key']}".encode()
    for text in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{time}\n{scope}\n{request.hexdigest()}"):
        key = hmac.digest(key, text.encode(), "sha256")
    signed = f"Credential={config['access_key_id']}/{scope}, SignedHeaders={names}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {signed}, Signature={key.hex()}"}
