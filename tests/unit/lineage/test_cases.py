"""Scripts in each dialect, with the lineage that they mean. The answers are model-labelled.

A case in `cases/` has a `name` and `sql`. Names in a text are separated by spaces.

- `given`, `views`: the columns of tables, and the queries of views, that the caller knows.
- `writes`: each table that is written, with its sources. `reads`: others that are read.
- `columns`: the origins of the columns of the first table written, or else of the result.
  `?` is unknown, and `"*": "?"` says that there may be other columns.
- `dropped`; `unknown`: `reads` or `writes`, where the text cannot tell them.
- `unanswered`: the text tells, but the parser only says that it is unknown.
"""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from headrace.sql_lineage.namespace import namespace_of
from headrace.sql_lineage.script import sql_lineage

URLS = {
    "postgres": "postgresql://etl@db/dw",
    "mysql": "mysql://etl@db:3306/shop",
    "duckdb": "duckdb:///data/lake.duckdb",
    "sqlite": "sqlite:///data/app.db",
    "sqlserver": "jdbc:sqlserver://db:1433;databaseName=DW;encrypt=true",
    "oracle": "oracle://etl@db:1521/service",
    "clickhouse": "clickhouse://db:8123/logs",
    "trino": "trino://etl@db:8080/hive/web",
    "spark": "thrift://metastore:9083",
    "unknown": "jdbc:db2://db:50000/dw:currentSchema=etl;",
}
CASES = {
    f"{dialect}: {case['name']}": case | {"url": url}
    for dialect, url in URLS.items()
    for case in YAML(typ="safe").load(Path(__file__).with_name("cases") / f"{dialect}.yaml")
}


def names(text):
    return set((text or "").split())


def meant(case):
    writes = {table: names(sources) for table, sources in case.get("writes", {}).items()}
    columns = case.get("columns")
    return {
        "writes": writes,
        "reads": names(case.get("reads")).union(*writes.values()),
        "dropped": names(case.get("dropped")),
        "unknown": case.get("unknown"),
        "columns": columns and {name: names(origins) for name, origins in columns.items()},
    }


def found(case):
    namespace = namespace_of(case["url"])
    lineage = sql_lineage(
        case["sql"],
        namespace,
        columns={namespace.named(key): text.split() for key, text in case.get("given", {}).items()},
        views={namespace.named(key): text for key, text in case.get("views", {}).items()},
    )
    writes = {str(table): write for table, write in lineage.writes.items()}
    shown = writes.get(next(iter(case["writes"]))) if "writes" in case else lineage.result
    columns = None
    if shown and "columns" in case:
        columns = {"*": {"?"}} if shown.has_unknown_columns else {}
        for name, origins in shown.columns.items():
            columns[name] = {"?"} if origins is None else {f"{of}.{each}" for of, each in origins}
    doubt = "writes" if lineage.has_unknown_writes else "reads" if lineage.unknown else None
    return {
        "writes": {table: set(map(str, write.sources)) for table, write in writes.items()},
        "reads": set(map(str, lineage.reads)),
        "dropped": set(map(str, lineage.dropped)),
        "unknown": doubt,
        "columns": columns,
    }


@pytest.mark.parametrize("name", CASES)
def test_a_script_gives_the_lineage_that_it_means_or_says_unknown(name):
    got, right = found(CASES[name]), meant(CASES[name])
    if not CASES[name].get("unanswered"):
        assert got == right
        return
    assert got["unknown"] == "writes" or (
        got["unknown"] and got["writes"].keys() == right["writes"].keys()
    )
    assert got["reads"] <= right["reads"]
    assert got["writes"].keys() <= right["writes"].keys()


def test_at_least_95_in_100_of_over_150_cases_are_answered():
    assert len(CASES) > 150
    assert sum("unanswered" in case for case in CASES.values()) <= len(CASES) * 0.05
