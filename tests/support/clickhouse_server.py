"""ClickHouse's real engine, chDB, behind the part of its server's HTTP interface that clients use.

chDB has one user and gives its own ids to queries. So the users are known here, and a statement
bears its `query_id` in a comment, where KILL QUERY is made to look for it.
"""

import base64
import contextlib
import re
import secrets
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

PASSWORD = "click-0f-the-tests"
PROFILES = {
    "tester": "implicit_select = 0",
    "reader": "readonly = 1",
    "no_kill": "readonly = 1",
    "capped": "max_result_rows = 100000, result_overflow_mode = 'break'",
}
NOT_SETTINGS = {"query_id", "session_id", "session_check", "wait_end_of_query"}
NOT_SETTINGS |= {"client_protocol_version", "default_format"}
BUFFER = 1024 * 1024
"""An error has a status of its own only while the answer is shorter."""
ID_OF_QUERY = r"extract(query, '^/\\* (.*?) \\*/')"
STREAMS = re.compile(r"\s*(?:select|with)\b", re.IGNORECASE)
UNANSWERED = re.compile(r"`unanswered` ATTACH |EXCHANGE .*`unanswered`")
"""It is carried out, and then the connection breaks."""
FORMAT = re.compile(r"\sFORMAT\s+(\w+)\s*$", re.IGNORECASE)


def refusal(code, text, name):
    return RuntimeError(f"Code: {code}. DB::Exception: {text}. ({name})")


def quoted(text):
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


class Session:
    def __init__(self, path, user):
        self.link, self.lock = chdb.connect(path), threading.Lock()
        self.link.query(f"SET {PROFILES[user]}")

    def value(self, expression):
        return self.link.query(f"SELECT {expression}", "TSVRaw").bytes().decode()[:-1]

    @contextlib.contextmanager
    def given(self, parameters):
        """They hold for one request."""
        with contextlib.ExitStack() as undoing:
            for name, value in parameters.items():
                if name == "database":
                    before = self.value("currentDatabase()")
                    self.link.query(f"USE `{value}`")
                    undoing.callback(self.link.query, f"USE `{before}`")
                elif name not in NOT_SETTINGS:
                    before = self.value(f"getSetting('{name}')")
                    self.link.query(f"SET {name} = {quoted(value)}")
                    undoing.callback(self.link.query, f"SET {name} = {quoted(before)}")
            yield

    def chunks(self, sql, form, *, streams):
        """Each block comes with the names and types before it, and none comes for no rows."""
        header = None
        if streams:
            with contextlib.closing(self.link.send_query(sql, form)) as blocks:
                for data in (block.bytes() for block in blocks):
                    yield data[header or 0 :]
                    header = header or header_size(data)
        if header is None:
            yield self.link.query(sql, form).bytes()


def header_size(data):
    def count_at(at):
        size = next(n for n in range(1, 10) if data[at + n - 1] < 128)
        return sum((data[at + n] & 127) << 7 * n for n in range(size)), at + size

    columns, at = count_at(0)
    for _ in range(2 * columns):
        at = sum(count_at(at))
    return at


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        sql = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        sql = parameters.pop("query", "") + sql
        self.tag, self.held, self.has_begun = secrets.token_hex(8), b"", False
        clause = FORMAT.search(sql)
        self.form = self.headers["X-ClickHouse-Format"] or parameters.get("default_format", "TSV")
        self.form = clause[1] if clause else self.form
        try:
            self.run(sql, parameters)
        except ConnectionError:
            self.close_connection = True
        except RuntimeError as error:
            with contextlib.suppress(ConnectionError):
                self.fail(str(error)[str(error).index("Code: ") :])
        else:
            self.flush(b"0\r\n\r\n")

    def run(self, sql, parameters):
        user = self.user()
        streams = STREAMS.match(sql) and self.form == "RowBinaryWithNamesAndTypes"
        if sql.startswith("KILL QUERY"):
            if user == "no_kill":
                raise refusal(497, f"{user}: Not enough privileges", "ACCESS_DENIED")
            sql = sql.replace("query_id", ID_OF_QUERY)
        sql = f"/* {parameters.get('query_id')} */ {sql}"
        with (
            self.session(user, parameters) as session,
            session.given(parameters),
            contextlib.closing(session.chunks(sql, self.form, streams=streams)) as chunks,
        ):
            for data in chunks:
                self.held += data
                if len(self.held) > BUFFER:
                    self.flush()
        if UNANSWERED.search(sql):
            raise ConnectionError

    def user(self):
        login = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        user, _, password = login.partition(":")
        if self.headers["X-ClickHouse-SSL-Certificate-Auth"] and self.connection.getpeercert():
            user, password = self.headers["X-ClickHouse-User"], PASSWORD
        if user not in PROFILES or password != PASSWORD:
            why = "Authentication failed: password is incorrect, or there is no user with such name"
            raise refusal(516, f"{user}: {why}", "AUTHENTICATION_FAILED")
        return user

    @contextlib.contextmanager
    def session(self, user, parameters):
        sessions, key = self.server.sessions, (user, parameters.get("session_id"))
        if key not in sessions and parameters.get("session_check"):
            raise refusal(372, f"Session {key[1]} not found", "SESSION_NOT_FOUND")
        session = sessions.get(key) or Session(self.server.data, user)
        if key[1]:
            sessions[key] = session
        if not session.lock.acquire(blocking=False):
            why = f"Session {key[1]} is locked by a concurrent client"
            raise refusal(373, why, "SESSION_IS_LOCKED")
        try:
            yield session
        finally:
            session.lock.release()

    def flush(self, end=b"", status=200, **headers):
        if not self.has_begun:
            self.has_begun = True
            self.send_response(status)
            self.send_header("Transfer-Encoding", "chunked")
            for name, value in {"Format": self.form, "Exception-Tag": self.tag, **headers}.items():
                self.send_header(f"X-ClickHouse-{name}", value)
            self.end_headers()
        data, self.held = self.held, b""
        self.wfile.write((b"%x\r\n%b\r\n" % (len(data), data) if data else b"") + end)

    def fail(self, error):
        message = f"{error} (version {chdb.engine_version} (official build))\n".encode()
        if not self.has_begun:
            self.held = message
            self.flush(b"0\r\n\r\n", 500, **{"Exception-Code": re.findall(r"\d+", error)[0]})
            return
        mark, tag = b"\r\n__exception__\r\n", self.tag.encode()
        self.held += b"%b%b\r\n%b%d %b%b" % (mark, tag, message, len(message), tag, mark)
        self.flush()
        self.close_connection = True  # with no last chunk

    def log_message(self, *_):
        pass


def main(folder, port, tls_port):
    plain, secure = (ThreadingHTTPServer(("127.0.0.1", int(p)), Handler) for p in (port, tls_port))
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/ca.pem")
    tls.load_cert_chain(f"{folder}/certificate.pem", f"{folder}/key.pem")
    tls.verify_mode = ssl.CERT_OPTIONAL
    secure.socket = tls.wrap_socket(secure.socket, server_side=True)
    plain.data = secure.data = f"{folder}/data"
    plain.sessions, secure.sessions = {}, {}
    with chdb.connect(plain.data):  # the engine ends with its last connection
        threading.Thread(target=secure.serve_forever).start()
        print("ready", flush=True)
        plain.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
