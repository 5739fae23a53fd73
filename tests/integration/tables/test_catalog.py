"""The tables of a workspace: their ids, their lineage and their updates."""

from headrace_api.definition_store.lineage.update import MOST_JOBS_AT_ONCE
from tests.support.api import bash, ok, workflow
from tests.support.stack import ask
from tests.support.waiting import eventually


def connection(name="dw", url="postgresql://db.example/dw", **keys):
    return {"kind": "Connection", "name": name, "url": url, **keys}


def sql(name, text, on="dw", **keys):
    return {"name": name, "type": "sql", "connection": on, "sql": text, **keys}


def copy(name, source, target, on="dw"):
    return sql(name, f"insert into {target} (id) select id from {source}", on)


def ids(api, **query):
    return [each["id"] for each in ok(api.get("tables", params=query))["items"]]


def table(api, table_id):
    return ok(api.get("table", params={"id": table_id}))


def graph(api, **query):
    return ok(api.get("lineage", params=query))


def edges(api, **query):
    found = graph(api, **query)["edges"]
    return [f"{each['from']} > {each['to']}".replace("dw/public.", "") for each in found]


def updates(api, table_id):
    found = table(api, table_id)["updates"]
    return [(each["kind"], each["rows"], each["counts_downstream"]) for each in found]


def test_lineage_follows_the_live_version(api):
    script = {
        "kind": "Script",
        "name": "s",
        "language": "sql",
        "text": "insert into c select * from b",
    }
    uses = {"name": "two", "type": "sql", "connection": "dw", "use": "s"}
    api.apply(connection(), script, workflow(copy("one", "a", "b"), uses))
    assert edges(api, table="dw/b") == ["a > b", "b > c"]
    found = table(api, "dw/PUBLIC.B")
    assert (found["id"], found["updated_at"], found["fresh"]) == ("dw/public.b", None, None)
    assert found["writers"] == [{"workflow": "w", "job": "one"}]
    assert found["readers"] == [{"workflow": "w", "job": "two"}]

    api.apply(workflow(copy("one", "drafted", "b"), uses), draft=True)
    api.apply(script | {"text": "insert into d select * from b"})
    assert edges(api) == ["a > b", "b > d"]
    api.apply(workflow(copy("one", "x", "b")))
    assert ids(api) == ["dw/public.b", "dw/public.x"]
    ok(api.delete("workflows/w"))
    assert ids(api) == []


def test_the_graph_has_directions_depths_columns_and_cycles(api):
    chain = [copy(one, one, other) for one, other in ("ab", "bc", "cd", "db")]
    side = sql("side", "insert into c (note) select remark from notes")
    api.apply(connection(), workflow(*chain, side, sql("call", "call refresh()")))
    assert edges(api, table="dw/a", direction="upstream") == []
    assert edges(api, table="dw/a") == ["a > b", "b > c", "c > d", "d > b"]
    assert edges(api, table="dw/c", direction="upstream", depth=1) == ["b > c", "notes > c"]
    assert not graph(api, table="dw/c")["truncated"]
    cut = graph(api, table="dw/c", limit=2)
    assert (len(cut["tables"]), cut["truncated"]) == (2, True)
    [edge] = graph(api, table="dw/c", column="NOTE")["edges"]
    assert edge["columns"] == [{"from": "remark", "to": "note"}]
    assert [each["job"] for each in table(api, "dw/a")["unknown_writers"]] == ["call"]

    first = ok(api.get("tables", params={"limit": 3}))
    assert ids(api, cursor=first["next"]) == ["dw/public.d", "dw/public.notes"]
    assert ids(api, search="NOT dw/") == ["dw/public.notes"]
    missing = api.get("table", params={"id": "dw/public.notez"})
    assert (missing.status_code, 'mean \\"dw/public.notes' in missing.text) == (404, True)
    assert "CONNECTION/SCHEMA.TABLE" in api.get("lineage", params={"table": "notes"}).text


def test_an_odd_name_is_found_by_the_id_that_is_shown(api):
    api.apply(connection(), workflow(copy("j", '"a.b"."Or/""ders"', 's."Ü x"')))
    assert ids(api) == ['dw/"a.b"."Or/""ders"', 'dw/s."Ü x"']
    assert [table(api, each)["id"] for each in ids(api)] == ids(api)


def test_history_follows_a_connection_that_is_renamed_or_moved(api, stack):
    url = stack.new_database()
    ask(url, "create table t (id int)")
    api.secret("url", url.replace("postgresql:", "postgres:"))
    write = "insert into t values (1), (2)"
    api.apply(connection(url=url), connection("other", "${secret.url}"))
    api.apply(workflow(sql("j", "select * from t", "other"), name="reader"))
    api.run_jobs(sql("j", write))
    history = table(api, "other/t")["updates"]
    assert (ids(api), len(history)) == (["dw/public.t"], 1)

    api.apply(connection("renamed", url), workflow(sql("j", write, "renamed")))
    ok(api.delete("connections/dw"))
    assert table(api, "dw/t")["id"] == "renamed/public.t"

    api.apply(connection("renamed", "postgresql://new.example/dw"))
    assert ids(api) == ["other/public.t", "renamed/public.t"]
    assert table(api, "other/t")["updates"] == history
    api.secret("url", "jdbc:postgresql://NEW.example:5432/dw")
    assert ids(api) == ["renamed/public.t"]
    found = table(api, "other/t")
    assert (found["updates"], len(found["readers"]), len(found["writers"])) == (history, 1, 1)


def test_lineage_is_caught_up_after_a_large_apply(api):
    jobs = [bash(f"j{n}") for n in range(MOST_JOBS_AT_ONCE)]
    api.apply(connection(), workflow(copy("j", "a", "b"), *jobs))
    eventually(lambda: edges(api) == ["a > b"])


def test_stated_tables_may_be_on_any_connection_that_exists(api):
    api.apply(connection())
    script = {"name": "s", "type": "bash", "script": "true", "reads": ["dw/a"]}
    api.apply(workflow(script | {"writes": ["dw/b"]}))
    assert edges(api) == ["a > b"]
    refused = api.try_apply(workflow(script | {"writes": ["dww/b"]}))
    assert "dww" in refused.text
    assert "does not exist" in refused.text
