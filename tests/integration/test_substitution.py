"""Awkward text, given as a run's input, arrives exactly or is refused before the job starts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.support.api import bash, error_of, job, states, workflow
from tests.support.stack import ask
from tests.unit.templates.quoting.awkward import FRAGMENTS, mixtures
from tests.unit.templates.quoting.positions import BASH, PYTHON, SQL

# Every fragment is in one of them, and each is short enough to be part of a name in Postgres.
TEXTS = [
    "",
    *("".join(FRAGMENTS[at : at + 5]) for at in range(0, len(FRAGMENTS), 5)),
    *(text for text in mixtures(seed=3, count=10) if len(text.encode()) <= 60),
]


def run_with_each(api, texts, *jobs):
    api.apply(workflow(*jobs, params={"x": {}, "n": {}}))
    started = [api.start(params={"x": text, "n": str(n)}) for n, text in enumerate(texts)]
    return [api.finish(run) for run in started]


def arrivals(positions, text):
    return [expected.replace("@", text) for _, expected in positions]


def test_input_arrives_exactly_at_each_place_in_bash(api, scratch):
    script = "".join(f"{template}\nprintf '\\0'\n" for template, _ in BASH)
    runs = run_with_each(api, TEXTS, bash("a", f"exec > {scratch}/${{n}} 2>&1\n{script}"))
    for n, (text, run) in enumerate(zip(TEXTS, runs, strict=True)):
        assert run["state"] == "succeeded", error_of(run, "a")
        printed = (scratch / str(n)).read_bytes().decode()
        assert printed.split("\0")[:-1] == arrivals(BASH, text)


def test_input_arrives_exactly_at_each_place_in_python(api):
    strings = ",\n".join(template for template, _ in PYTHON)
    script = f"import json\nprint(json.dumps([{strings}]).encode().hex())"
    runs = run_with_each(api, TEXTS, {"name": "a", "type": "python", "script": script})
    for text, run in zip(TEXTS, runs, strict=True):
        assert run["state"] == "succeeded", error_of(run, "a")
        assert json.loads(bytes.fromhex(job(run, "a")["output"])) == arrivals(PYTHON, text)


def test_input_arrives_exactly_at_each_place_in_postgres(api, warehouse):
    ask(warehouse, "create table seen (run int, place int, text text)")
    sql = ""
    for place, (template, _) in enumerate(SQL):
        setup, _, query = template.rpartition(";")
        sql += f"{setup};\ninsert into seen values (${{n}}, {place}, ({query}));\n"
    load = {"name": "a", "type": "sql", "connection": "warehouse", "sql": sql}
    for n, (text, run) in enumerate(zip(TEXTS, run_with_each(api, TEXTS, load), strict=True)):
        assert run["state"] == "succeeded", error_of(run, "a")
        rows = ask(warehouse, "select text from seen where run = %s order by place", n)
        assert [seen for (seen,) in rows] == arrivals(SQL, text)


@pytest.fixture
def server():
    """Keeps each request under the first part of its path."""

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            running.seen[self.path.split("/")[1]] = self
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder, bind_and_activate=False) as running:
        running.request_queue_size = 64
        running.server_bind()
        running.server_activate()
        running.seen, running.url = {}, f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.05,)).start()
        yield running
        running.shutdown()


def post(name, url, **keys):
    return {"name": name, "type": "http", "method": "POST", "url": url, **keys}


def test_input_arrives_exactly_in_a_path_a_query_and_json(api, server):
    url = server.url + "/${n}/-${x}?a=${x}"
    call = post("a", url, query={"b": "${x}"}, json={"c": "-${x}"})
    for n, (text, run) in enumerate(zip(TEXTS, run_with_each(api, TEXTS, call), strict=True)):
        assert run["state"] == "succeeded", error_of(run, "a")
        request = server.seen[str(n)]
        parts = urlsplit(request.path)
        assert [unquote(part) for part in parts.path.split("/")] == ["", str(n), "-" + text]
        assert parse_qs(parts.query, keep_blank_values=True) == {"a": [text], "b": [text]}
        assert json.loads(request.body) == {"c": "-" + text}


def test_a_header_arrives_exactly_or_no_request_is_sent(api, server):
    texts = ["a 'b' \"c\" \\ $(d) ${x} %41", "a\r\nX-Other: b", " a", "订单"]
    call = post("a", server.url + "/${n}", headers={"X-Text": "${x}"})
    _, *refused = run_with_each(api, texts, call)
    assert {n: request.headers["X-Text"] for n, request in server.seen.items()} == {"0": texts[0]}
    for run in refused:
        assert "in the query or the body" in error_of(run, "a")


def test_input_that_would_be_code_is_refused_before_the_job_starts(api, warehouse, scratch, server):
    ask(warehouse, "create sequence started")
    sql = "select nextval('started'); select ${x}"
    [run] = run_with_each(
        api,
        ["a[0]"],
        bash("sum", f"touch {scratch}/sum; echo $((${{x}} + 1))"),
        bash("command", f"touch {scratch}/command; ${{x}}"),
        {"name": "python", "type": "python", "script": f"open('{scratch}/py', 'w')\nprint(${{x}})"},
        {"name": "sql", "type": "sql", "connection": "warehouse", "sql": sql},
        post("host", server.url + "${x}"),
    )
    assert set(states(run).values()) == {"failed"}
    for name in states(run):
        assert "${x} comes from outside" in error_of(run, name)
    assert not list(scratch.iterdir())
    assert not server.seen
    assert ask(warehouse, "select is_called from started") == [(False,)]


def test_ordinary_scripts_run_untouched(api):
    shell = 'a=(1 2 3); mm=4; [ -d "${HOME}" ] && echo "${#a[@]} ${none:-b} $[mm+1] ${mm} ${x}"'
    python = 'i = 2\nprint(f"row #{i} ${i} {i:03d} {{}} ${x}")  # ${secret.none}'
    [run] = run_with_each(
        api, ["it's"], bash("a", shell), {"name": "b", "type": "python", "script": python}
    )
    assert job(run, "a")["output"] == "3 b 5 4 it's"
    assert job(run, "b")["output"] == "row #2 $2 002 {} it's"


def test_what_was_typed_reaches_scripts_and_sql_through_json(api, warehouse):
    sql = """select $$${month}$$ || ' ' || ($${"a":1}$$::json ->> 'a')"""
    query = {"name": "q", "type": "query", "connection": "warehouse", "sql": sql}
    script = bash("a", "if true; then\r\n  echo ${month} $[yyyymmdd]\r\nfi\r\n")
    api.apply(workflow(query, script, params={"month": {}}))
    body = '{"params": {"month": 2026.10}, "plan_time": "2024-03-01T02:30"}'
    run = api.finish(api.post("workflows/w/runs", content=body).json())
    assert [job(run, name)["output"] for name in "qa"] == ["2026.10 1", "2026.10 20240301"]


def test_a_stored_script_that_would_ignore_a_parameter_does_not_start(api):
    script = {"language": "bash", "text": "true\necho ${day:-x}", "params": {"day": "mon"}}
    api.apply({"kind": "Script", "name": "s", **script})
    [refused] = api.finish(api.post("scripts/s/runs", json={}).json())["jobs"]
    assert refused["reason"].startswith("script, line 2, column 6: day is read as a bash variable")


def test_an_error_that_quotes_the_script_does_not_show_an_escaped_secret(api):
    api.secret("key", "hunter2$'ü{")
    run = api.run_jobs(
        bash("a", 'echo "${secret.key}" )'),
        {"name": "b", "type": "python", "script": 'len("${secret.key}") / 0'},
    )
    assert states(run) == {"a": "failed", "b": "failed"}
    assert "hunter2" not in json.dumps(run) + api.logs(run, "a") + api.logs(run, "b")
