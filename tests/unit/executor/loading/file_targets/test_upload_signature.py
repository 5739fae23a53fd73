"""The mock of S3 checks no signature, so ours is compared with that of AWS's own library."""

from datetime import UTC, datetime

import httpx
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from headrace_executor.places.s3_uploads import signature


def test_a_request_is_signed_as_botocore_signs_it():
    url = "https://minio.test:9000/lake/k%3DK%C3%B6ln/a%252F%20b?prefix=a%2F.b&uploads="
    request = AWSRequest("DELETE", url)
    S3SigV4Auth(Credentials("key", "secret", "token"), "s3", "eu-west-1").add_auth(request)
    now = datetime.strptime(request.headers["X-Amz-Date"], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
    config = {"access_key_id": "key", "secret_access_key": "secret", "session_token": "token"}
    ours = signature("DELETE", httpx.URL(url), config | {"region": "eu-west-1"}, now)
    assert ours["authorization"] == request.headers["Authorization"]
