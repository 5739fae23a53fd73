"""A user's web server."""

import base64
import http.server
import threading
import time
from typing import NamedTuple


class Seen(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes
    at: float


class Site(http.server.ThreadingHTTPServer):
    """A web server that gives each path its answers in turn, and then repeats the last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = {}
        self.otherwise = (404, "no such page")
        self.seen = []
        self.waiting = 0
        self.login = None
        """USER:PASSWORD, if it wants one."""

    def on(self, path, *answers):
        """An answer is (status, body) or (status, body, headers); or "hang", or "drop".

        A function is given what was seen, and gives the answer.
        """
        self.answers[path] = list(answers)
        return self.url + path


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(Seen(self.command, self.path, self.headers, body, time.monotonic()))
        answers = self.server.answers.get(self.path.partition("?")[0], [self.server.otherwise])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(self.server.seen[-1]) if callable(answer) else answer
        basic = self.headers.get("Authorization", "").removeprefix("Basic ")
        if self.server.login and base64.b64decode(basic).decode() != self.server.login:
            answer = (401, "who are you?", {"WWW-Authenticate": "Basic"})
        if answer == "hang":
            self.server.waiting += 1
            self.rfile.read()
            self.server.waiting -= 1
        elif answer != "drop":
            status, content, headers = (*answer, {})[:3]
            content = content.encode() if isinstance(content, str) else content
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        yield site
        site.shutdown()
