"""Stands before the api, and breaks off the first long answer."""

import http.server
import threading

import httpx

from tests.support.api import PLAIN_HTTP


class BreakingRelay(http.server.ThreadingHTTPServer):
    def __init__(self, target, after):
        super().__init__(("127.0.0.1", 0), Passing)
        self.target, self.after, self.has_broken = target, after, False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Passing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        relay, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        url, headers = relay.target + self.path, dict(self.headers)
        answer = httpx.request(self.command, url, content=body, headers=headers, **PLAIN_HTTP)
        content = answer.content
        self.send_response(answer.status_code)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if len(content) > relay.after and not relay.has_broken:
            content, relay.has_broken = content[: relay.after], True
        self.wfile.write(content)

    do_POST = do_GET
