"""A webhook that prints each message: `python webhook.py [PORT]`."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Printer(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(f"== {message['subject']}\n{message['text']}", flush=True)
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8701), Printer)
    print(f"Listening on port {server.server_port}", flush=True)
    server.serve_forever()
