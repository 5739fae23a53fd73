import http.server
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import bash, ok
from tests.support.stack import ask
from tests.support.waiting import eventually


class Guarded(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.headers["Authorization"] == "Bearer right-token" else 401)
        self.end_headers()


@pytest.fixture
def site():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def connection(name, url, **keys):
    return {"kind": "Connection", "name": name, "url": url, **keys}


def hidden_runs_of(stack, api):
    own = "select r.id from runs r join workspaces w on w.id = r.workspace_id where w.name = %s"
    return stack.sql(own, api.workspace)


def test_a_database_is_tested_and_nothing_is_left_or_told(stack, api, warehouse, site, broker):
    outcomes = broker.outcomes(f"{api.workspace}.#")
    defaults = {
        "retry": {"max": 5, "interval": "1h"},
        "alerts": [{"when": "failed", "notify": "n"}],
    }
    api.apply(
        {"kind": "Workspace", "defaults": defaults},
        {"kind": "Notifier", "name": "n", "url": site},
        connection("wrong", warehouse + "_none"),
    )
    assert "PostgreSQL" in ok(api.post("connections/warehouse/test"))["server"]
    failed = ok(api.post("connections/wrong/test"))
    assert (failed["ok"], "_none" in failed["error"]) == (False, True)
    assert api.post("connections/none/test").status_code == 404
    assert hidden_runs_of(stack, api) == ok(api.get("alerts"))["items"] == []
    api.run_jobs(bash("after"))
    assert eventually(outcomes).routing_key == f"{api.workspace}.w.succeeded"


def test_an_http_connection_must_accept_its_token(api, site):
    api.secret("site", site)
    api.apply(
        connection("right", "${secret.site}", token="right-token"),
        connection("wrong", site, token="wrong-token"),
    )
    assert ok(api.post("connections/right/test"))["ok"]
    assert "401" in ok(api.post("connections/wrong/test"))["error"]


def test_a_silent_server_is_given_up_and_the_run_is_never_listed(stack, api):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        api.apply(connection("silent", f"http://127.0.0.1:{silent.getsockname()[1]}"))
        tested = pool.submit(api.post, "connections/silent/test?wait=3")
        eventually(lambda: hidden_runs_of(stack, api))
        assert ok(api.get("runs"))["items"] == ok(api.get("workflows"))["items"] == []
        assert "within 3s" in tested.result().text


def test_without_an_executor_the_answer_is_plain(stack, api, warehouse):
    refused = api.post("connections/warehouse/test?pool=empty")
    assert "no executor for query in pool empty" in refused.json()["detail"]
    assert (refused.status_code, hidden_runs_of(stack, api)) == (409, [])


def test_a_sample_has_the_first_rows_of_a_source(api, warehouse):
    ask(warehouse, "create table numbers as select n from generate_series(1, 100) n")
    source = {"connection": "warehouse", "table": "numbers", "where": "n > 10"}
    found = ok(api.post("sample", json={"source": source}))
    assert [each["name"] for each in found["columns"]] == ["n"]
    assert (found["rows"], found["truncated"]) == ([[n] for n in range(11, 31)], True)
    refused = api.post("sample", json={"source": source | {"table": "none"}})
    assert (refused.status_code, "none" in refused.text) == (422, True)


def test_a_sample_has_the_first_rows_of_a_file(api):
    ok(api.put("files/in/people.csv", content="name,city\nAda,London\n"))
    assert ok(api.post("sample", json={"file": "in/people.csv"}))["rows"] == [["Ada", "London"]]
    ok(api.put("files/old.csv", content="name\nZoë\n".encode("cp1252")))
    assert ok(api.post("sample", json={"file": "old.csv", "encoding": "cp1252"}))["rows"] == [
        ["Zoë"]
    ]
    assert 'no file "none.csv"' in api.post("sample", json={"file": "none.csv"}).json()["detail"]


@pytest.mark.parametrize(
    "body", [{}, {"sheet": "a"}, {"source": {"connection": "a"}}, {"file": "a", "header_row": -1}]
)
def test_a_sample_needs_one_thing_to_read(api, body):
    assert api.post("sample", json=body).status_code == 422
