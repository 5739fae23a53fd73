"""A local S3 server, which notes how each request was signed."""

import threading

import boto3
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server


class S3:
    def __init__(self):
        self.requests = []
        app = create_backend_app("s3")

        def noting(environ, respond):
            self.requests.append(environ)
            return app(environ, respond)

        self._server = make_server("127.0.0.1", 0, noting, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self._server.port}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name="us-east-1",
            aws_access_key_id="tests",
            aws_secret_access_key="tests",
        )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def keys(self, bucket):
        pages = self.client.get_paginator("list_objects").paginate(Bucket=bucket)
        return [each["Key"] for page in pages for each in page.get("Contents", [])]
