import json

import pytest

from headrace.checks.validation import check
from headrace.definitions.parsing.loader import load

END = {"connection": "pg", "table": "t"}
URLS = {"pg": "postgresql://db/dw", "my": "mysql://db/dw", "duck": "duckdb:///dw.duckdb"}
URLS |= {"house": "clickhouse://db/dw", "hive": "thrift://a:9083"}


def problems(workflow=None, **keys):
    job = {"name": "j", "type": "sync", "mode": "replicate", "source": END, "target": END, **keys}
    documents = [{"kind": "Connection", "name": name, "url": url} for name, url in URLS.items()]
    documents.append(
        {"kind": "Connection", "name": "jar", "url": "jdbc:postgresql:", "driver": "j"}
    )
    documents.append({"kind": "Workflow", "name": "w", "jobs": [job], **(workflow or {})})
    loaded = load(json.dumps(documents), "f")
    return [each.message for each in (*loaded.problems, *check(loaded.documents, None))]


def test_one_table_or_many_are_replicated():
    assert not problems(
        columns=["id", {"from": "a", "to": "b"}], target=END | {"connection": "duck"}
    )
    assert not problems(
        {"mode": "continuous"},
        source={"connection": "pg", "tables": ["public.*"]},
        target={"connection": "my", "schema": "shop", "create": True},
    )


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"source": END | {"where": "a > 1"}}, 'cannot have "where"'),
        ({"source": {"connection": "pg", "sql": "select 1"}}, 'cannot have "sql"'),
        ({"target": END | {"replace_where": "a > 1"}}, 'cannot have "replace_where"'),
        ({"columns": [{"to": "a", "transform": "1"}]}, 'cannot have a "transform"'),
        ({"keys": "id"}, "primary key is used"),
        ({"incremental": {"column": "a"}}, 'cannot have "incremental"'),
        ({"source": {"job": "other"}}, "goes from tables of Postgres"),
        ({"source": END | {"connection": "my"}}, "only Postgres's log"),
        ({"source": END | {"connection": "jar"}}, "through a jar"),
        ({"target": END | {"connection": "house"}}, "can keep a replica"),
        ({"target": END | {"connection": "hive"}}, "can keep a replica"),
        (
            {"workflow": {"mode": "continuous"}, "target": END | {"connection": "duck"}},
            "nobody else could open its file",
        ),
    ],
)
def test_what_the_log_cannot_serve_is_refused(keys, told):
    assert any(told in message for message in problems(**keys)), problems(**keys)
