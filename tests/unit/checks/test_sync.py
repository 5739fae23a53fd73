import json

import pytest

from headrace.checks.validation import check
from headrace.definitions.parsing.loader import load
from headrace.sqltext.table_names import parts_of

END = {"connection": "db", "table": "t"}
HIVE = {"connection": "hive", "table": "t"}


def problems(**keys):
    job = {"name": "j", "type": "sync", "source": END, "target": END, **keys}
    connections = {"db": "postgresql://db/dw", "web": "https://example.com"}
    connections |= {"hive": "thrift://a:9083", "other": "thrift://b:9083"}
    connections |= {"mssql": "sqlserver://db/dw", "oracle": "jdbc:oracle:thin:@db/dw"}
    documents = [{"kind": "Connection", "name": n, "url": url} for n, url in connections.items()]
    documents.append(
        {"kind": "Connection", "name": "jar", "url": "jdbc:oracle:", "driver": "o.jar"}
    )
    loaded = load(json.dumps([*documents, {"kind": "Workflow", "name": "w", "jobs": [job]}]), "f")
    return [each.message for each in (*loaded.problems, *check(loaded.documents, None))]


def test_a_job_with_every_key_is_valid():
    assert not problems(
        source=END | {"where": "a > 1"},
        target=END | {"create": True},
        mode="UPSERT",
        keys="id",
        columns=["a", {"from": "b", "to": "ID"}],
        partition_key="a",
        partitions=8,
        concurrency=2,
        incremental={"column": "a", "initial": 0, "lookback": 100},
    )


def test_hive_ends_and_computed_columns_are_valid():
    assert not problems(source=HIVE, size="low", mode="upsert", keys="id")
    assert not problems(source=HIVE, target=HIVE | {"replace_where": "day = 1"})
    assert not problems(columns=[{"to": "n", "transform": "a + 1"}], size="low")


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"mode": "upsert"}, 'but no "keys"'),
        ({"keys": "id"}, "does not use"),
        ({"source": END | {"sql": "select 1"}}, 'both "table" and "sql"'),
        ({"source": {"connection": "db"}}, 'needs "table" or "sql"'),
        ({"source": END | {"where": "WHERE a"}}, "Write only the condition"),
        ({"source": END | {"where": "a = ${nope}"}}, '"nope"'),
        ({"source": END | {"connection": "web"}}, "https://"),
        ({"target": END | {"table": "t; drop table u"}}, "is not a name"),
        ({"target": END | {"replace_where": " "}}, 'empty "replace_where"'),
        ({"target": {"connection": "db"}}, 'needs "table" in its target'),
        ({"target": {"table": "t"}}, 'needs "connection" in its target'),
        ({"allow_empty": True}, "deletes no rows"),
        ({"for_each": [1, 2], "mode": "overwrite"}, "only one item's rows would be kept"),
        ({"for_each": [1], "target": END | {"replace_where": "a = 1"}}, 'same "replace_where"'),
        ({"for_each": [1], "target": END | {"replace_where": "a -- ${item}"}}, "only one item"),
        (
            {
                "for_each": [{"t": "a", "n": 1}, {"t": "b", "n": 2}, {"t": "a", "n": 3}],
                "target": END | {"table": "${item.t}"},
                "mode": "overwrite",
            },
            "the same target for its items 1 and 3",
        ),
        ({"partitions": 4}, 'no "partition_key"'),
        ({"incremental": {"column": "a"}}, 'needs "mode: upsert"'),
        ({"columns": ["a", {"from": "b", "to": "a"}]}, "twice"),
        ({"mode": "upsert", "keys": "id", "columns": ["a"]}, "does not load"),
        ({"size": "low"}, "does not run on Spark"),
        ({"columns": [{"to": "a"}]}, 'needs "from"'),
        ({"columns": [{"transform": "1"}]}, 'needs "from"'),
        ({"columns": [{"from": "a", "transform": " "}]}, 'empty "transform"'),
        ({"target": HIVE, "mode": "upsert", "keys": "id"}, "Hive has no transactions"),
        ({"target": HIVE | {"create": True}, "keys": "id"}, "no primary key"),
        ({"source": HIVE, "partition_key": "id"}, "splits a Hive table by its files"),
        ({"source": HIVE, "target": HIVE | {"connection": "other"}}, "two Hive metastores"),
        ({"target": END | {"connection": "mssql"}}, "SQL Server is loaded only through its JDBC"),
        ({"target": END | {"connection": "oracle"}}, "Oracle is loaded only through its JDBC"),
        ({"target": END | {"connection": "jar"}, "mode": "upsert", "keys": "id"}, "merge it in a"),
    ],
)
def test_keys_that_do_not_fit_together_are_named(keys, told):
    [problem] = problems(**keys)
    assert told in problem


@pytest.mark.parametrize(
    "target",
    [
        {"table": "t_${item}"},
        {"connection": "${item.db}"},
        {"table": "t_#{Loop.offset}"},
        {"replace_where": "a = '#{Loop.current}'"},
        {"replace_where": "a = '#{Job.getParam('item')}'"},
    ],
)
def test_items_may_each_replace_rows_of_their_own(target):
    assert not problems(for_each=["a", "b"], mode="overwrite", target=END | target)


def test_functions_need_a_transform():
    assert any('no "transform"' in problem for problem in problems(functions=["f"]))


def test_a_tables_name_is_read_in_any_quotes():
    assert [name for name, _ in parts_of('[a.b] . "c""d".e f')] == ["a.b", 'c"d', "e f"]
    for name in ("", "a.", "a..b", '"a', "a.b.c.d", '"a"b'):
        with pytest.raises(ValueError, match="is not a name"):
            parts_of(name)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"mode": "overwrite"}, '"mode: overwrite" would delete the rows of files'),
        ({"target": END | {"replace_where": "a = 1"}}, '"replace_where" would delete'),
        ({"target": HIVE}, "Hive has no transaction in which"),
        ({"target": {"file": "out/a.csv"}}, "a file has no transaction in which"),
        ({"target": END | {"connection": "jar"}}, "cannot make the table of loaded files"),
    ],
)
def test_once_is_refused_where_it_could_not_be_kept(keys, fault):
    [problem] = problems(source={"file": "in/*.csv", "once": True}, **keys)
    assert fault in problem
