"""A relay in front of the test's api, which loses answers as a restart would."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.api import PLAIN_HTTP


class Relay(ThreadingHTTPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Forward)
        self.target, self.url = target, f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self._faults = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def break_next(self, method, word, after=None):
        """The api gets that request. Of its answer nothing comes back, or `after` bytes."""
        self._faults.append((method, word, after))

    def take_fault(self, method, path):
        for fault in self._faults:
            if fault[0] == method and fault[1] in path:
                self._faults.remove(fault)
                return fault
        return None


class Forward(BaseHTTPRequestHandler):
    def forward(self):
        relay = self.server
        relay.requests.append((self.command, self.path))
        answer = httpx.request(
            self.command,
            relay.target + self.path,
            headers=dict(self.headers),
            content=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            timeout=100,
            **PLAIN_HTTP,
        )
        fault = relay.take_fault(self.command, self.path)
        if fault and fault[2] is None:
            return
        with contextlib.suppress(ConnectionError):
            self.send_response(answer.status_code)
            self.send_header("Content-Type", answer.headers.get("Content-Type", ""))
            self.send_header("Content-Length", len(answer.content))
            self.end_headers()
            self.wfile.write(answer.content[: fault[2] if fault else None])

    do_GET = do_POST = forward

    def log_message(self, *_):
        pass
