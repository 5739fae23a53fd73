"""What queries do in a container. One container, on a real metastore, serves all of these."""

from contextlib import closing

import grpc
import psutil
import pytest

from tests.integration.spark.sql.cells import SELECT, ZONE, assert_cells
from tests.support.api import job, ok, workflow
from tests.support.functions import ALL_CALLED, ALL_RETURNED, HIVES, SPARKS, Gate, define_functions
from tests.support.waiting import eventually
from tests.unit.templates.quoting.awkward import FRAGMENTS, mixtures

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def api(stack, metastore, gate_folder):
    with closing(stack.api()) as client:
        define_functions(client)
        keys = {"functions": [*SPARKS, *HIVES], "hive": "hive", "cluster": "wide"}
        keys["conf"] = {
            "spark.connect.execute.reattachable.senderMaxStreamDuration": "1s",
            "spark.connect.execute.manager.detachedTimeout": "4s",
        }
        client.apply(
            metastore.connection(),
            {"kind": "Cluster", "name": "wide", "master": "local[4]"},
            {"kind": "Container", "name": "warm", **keys},
        )
        ok(client.post("containers/warm/start"))
        eventually(lambda: ok(client.get("containers/warm"))["state"] != "starting", 300)
        yield client
        ok(client.post("containers/warm/stop"))


def held(api, gate, name, **keys):
    query = {"name": "j", "type": "spark_container_sql", "container": "warm", "sql": gate.sql}
    api.apply(workflow(query | keys, name=name))
    run = api.start(name)
    eventually(gate.is_held, 120)
    return run


def test_each_type_arrives_unchanged(ask):
    done = ask(SELECT, {"timezone": ZONE})
    assert done["table"], done
    assert_cells(done["table"])


def test_a_table_is_cut_at_its_limit_and_keeps_its_order(ask):
    table = ask("with t as (select * from range(5000)) from t select id order by -id", limit=2500)
    assert table["table"]["rows"] == [[n] for n in range(4999, 2499, -1)]
    assert table["table"]["truncated"]
    assert not ask("select * from range(3)", limit=3)["table"]["truncated"]
    empty = ask("select 1 as n where false")["table"]
    assert (empty["columns"], empty["rows"]) == ([{"name": "n", "type": "int"}], [])


def test_outside_values_arrive_exactly_in_every_kind_of_quote(ask):
    texts = ["".join(FRAGMENTS), "${env:HOME}", "\\%\\_\\u0041\\101\\", *mixtures(seed=3, count=20)]
    params = {f"p{n}": text for n, text in enumerate(texts)}
    each = r"""array('@', "@", r'\@\', R"@") as `@` /* /* ' */ */"""
    sql = "select " + ", ".join(each.replace("@", f"${{{name}}}") for name in params)
    table = ask(sql, {"params": {name: {} for name in params}}, params)["table"]
    assert table["rows"] == [[[text, text, f"\\{text}\\", text] for text in texts]]
    assert [column["name"] for column in table["columns"]] == texts


def test_statements_run_once_in_order_on_hive_and_the_failing_one_is_named(api, ask):
    done = ask("""create database shop; create table shop.t (n int, s string) stored as parquet;
        with v as (select 1, 'a;b') insert into shop.t select * from v;
        begin declare i int = 2; while i < 4 do
          insert into shop.t values (i, '--'); set i = i + 1; end while; end;
        select n,
          assert_true(n < 3) from shop.t;
        drop table shop.t""")
    assert done["error"].startswith("statement 5, line 5: [USER_RAISED_EXCEPTION]"), done
    assert "Statement 4, line 3: BEGIN (" in api.logs(done["run"], "j", stream="run")
    assert ask("insert into shop.t values ('abc', '')")["error"].count("CANNOT_SAFELY_CAST")
    assert ask("insert into shop.t values (4, '')")["table"]["columns"] == []
    assert ask("select sort_array(collect_list(n)) from shop.t")["output"] == [1, 2, 3, 4]
    assert ask("show tables in shop")["table"]["rows"] == [["shop", "t", False]]
    error = ask("select 1;\nselect\n  nope")["error"]
    assert error.startswith("statement 2, line 3: [UNRESOLVED_COLUMN") and "\n" not in error
    error = ask("select ${a},\n  nope", {"params": {"a": "1,\n2"}}, path="sql/a.sql")["error"]
    assert error.startswith("statement 1, line 2 of sql/a.sql: [UNRESOLVED_COLUMN")


def test_functions_of_every_kind_are_called(ask):
    assert ask(ALL_CALLED)["table"]["rows"] == [ALL_RETURNED]
    assert "nothing to shout" in ask("select shout('') from range(1)")["error"]


def test_an_attempt_sees_nothing_of_another(ask):
    assert ask("create temp view mine as select 1; set a.b = 1; select * from mine")["output"] == 1
    assert "TABLE_OR_VIEW_NOT_FOUND" in ask("select * from mine")["error"]
    assert ask("set a.b")["table"]["rows"] == [["a.b", "<undefined>"]]


def test_a_cancel_interrupts_only_its_own_query(api, gate_folder):
    gates = {name: Gate(gate_folder) for name in ("one", "other")}
    runs = {name: held(api, gate, name) for name, gate in gates.items()}
    api.command(runs["one"], "cancel")
    done = job(api.finish(runs["one"]), "j")
    assert (done["state"], done["attempts"][0]["error"]) == ("cancelled", None)
    eventually(lambda: not gates["one"].is_held())
    assert gates["other"].is_held()
    gates["other"].open()
    assert api.finish(runs["other"])["state"] == "succeeded"


def test_the_query_of_a_killed_executor_in_another_pool_ends(stack, api, gate_folder):
    gate = Gate(gate_folder)
    with stack.serve("executor", "--pool", "doomed") as executor:
        held(api, gate, "lost", pool="doomed")
        executor.kill()
    eventually(lambda: not gate.is_held())
    assert ok(api.get("containers/warm"))["state"] == "running"


def test_it_listens_on_loopback_takes_only_its_token_and_shows_no_secret(stack, api, ask):
    api.secret("s", "correct-horse-battery-staple-and-then-some-more")
    failed = ask("select '${secret.s}', cast('x' as int), '${secret.s}' from range(1)")
    variable = "SPARK_CONNECT_AUTHENTICATE_TOKEN"
    assert ask(f"select java_method('java.lang.System', 'getenv', '{variable}')")["output"] == "***"
    run = {"id": ok(api.get("containers/warm"))["run"]}
    logs = api.logs(failed["run"], "j") + api.logs(run, "container")
    assert "ERROR" not in api.logs(run, "container")
    assert "CAST_INVALID_INPUT" in logs and "horse" not in logs and "some-more" not in logs
    [(address,)] = stack.sql("select address from attempts where run_id = %s", run["id"])
    family = psutil.Process(stack.info["pids"]["executor-default"]).children(recursive=True)
    ours = {c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert address["port"] in {each.port for each in ours}
    assert {each.ip.removeprefix("::ffff:") for each in ours} == {"127.0.0.1"}
    with grpc.insecure_channel(f"127.0.0.1:{address['port']}") as channel:
        call = channel.unary_unary("/spark.connect.SparkConnectService/Config")
        with pytest.raises(grpc.RpcError) as refusal:
            call(b"", metadata=[("authorization", "Bearer another")])
    assert refusal.value.code() is grpc.StatusCode.UNAUTHENTICATED


def test_a_retry_never_adds_rows_twice(api, ask):
    retry = {"max": 1, "interval": "1ms"}
    ask("create table added (n int) using parquet")
    failed = ask("insert into added select cast(v as int) from values ('x') t(v)", retry=retry)
    assert [each["committed"] for each in failed["attempts"]] == ["no", "no"]
    partly = ask("insert into added values (1); select assert_true(false)", retry=retry)
    assert [each["committed"] for each in partly["attempts"]] == ["partly"]
    assert "It is not retried" in partly["error"]
    assert ask("select count(*) from added")["output"] == 1
    again = "truncate table added; insert into added values (1); select assert_true(false)"
    assert len(ask(again, retry=retry)["attempts"]) == 2
