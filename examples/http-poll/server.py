"""A stand-in for a slow service: `python server.py [PORT]`. An export is done at its third poll."""

import json
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4


class Exports(BaseHTTPRequestHandler):
    polls: Counter[str] = Counter()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.answer(202, {"id": uuid4().hex})

    def do_GET(self) -> None:
        self.polls[self.path] += 1
        done = self.polls[self.path] >= 3
        self.answer(200, {"state": "done", "rows": 1250} if done else {"state": "running"})

    def answer(self, status: int, body: dict[str, object]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8700), Exports)
    print(f"Listening on port {server.server_port}", flush=True)
    server.serve_forever()
