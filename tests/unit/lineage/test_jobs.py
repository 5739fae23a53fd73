import pytest
from pydantic import ValidationError

from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.job_lineage.workflow import workflow_lineage
from headrace.sql_lineage.namespace import namespace_of

URLS = {
    "dw": "postgresql://etl:${secret.pw}@db/dw",
    "shop": "mysql://db/shop",
    "hive": "thrift://metastore:9083",
    "api": "https://example.com/v1",
    "hidden": "${secret.url}",
}
COPY = "insert into ${to} select * from ${layer}.a"
CATALOG = Catalog(
    workspace=Workspace(kind="Workspace", params={"layer": "raw"}),
    connections={name: Connection(kind="Connection", name=name, url=URLS[name]) for name in URLS},
    scripts={
        "copy": Script(kind="Script", name="copy", language="sql", text=COPY, params={"to": "t"})
    },
    resources={("Container", "warm"): Container(kind="Container", name="warm", hive="hive")},
)
TARGET = {"connection": "dw", "table": "raw.T"}


def sql(text, **keys):
    return {"type": "sql", "connection": "dw", "sql": text} | keys


def sync(source, target=TARGET, **keys):
    return {"type": "sync", "source": source, "target": target} | keys


def lineage_of(job, *others, params=None, columns=None):
    jobs = [{"name": "it"} | job, *others]
    workflow = Workflow(kind="Workflow", name="w", jobs=jobs, params=params or {})
    return workflow_lineage(workflow, CATALOG, columns)["it"]


def shown(dataset):
    return f"{dataset.connection}/{dataset}".lstrip("/") + "~" * dataset.is_pattern


def edges(lineage):
    return {
        shown(each): " ".join(sorted(map(shown, write.sources)))
        for each, write in lineage.writes.items()
    }


def origins(lineage):
    (write,) = lineage.writes.values()
    return {
        name: of and {f"{table.name}.{column}" for table, column in of}
        for name, of in write.columns.items()
    }


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (
            sql("delete from t where a = '${quote}' and d = '$[yyyymmdd]' -- ${x}"),
            {"dw/public.t": ""},
        ),
        (
            sql("insert into t select * from a where n > ${jobs.x.output} limit #{1 + 1}"),
            {"dw/public.t": "dw/public.a"},
        ),
        (
            sql("insert into s.${item} table raw.${item}", for_each=["a", "B"]),
            {"dw/s.a": "dw/raw.a", "dw/s.b": "dw/raw.b"},
        ),
        (
            sql(
                "insert into ${item.to} table ${item.from}",
                for_each=[{"to": "s.t", "from": "${layer}.a"}],
            ),
            {"dw/s.t": "dw/raw.a"},
        ),
        (sql("delete from s.${item}", for_each="${names}"), {"dw/s.x": "", "dw/s.y": ""}),
        (sql("delete from raw.${item}", for_each="${jobs.x.output}"), {"dw/raw.*~": ""}),
        (sql("delete from t_${item}", for_each=list(range(2000))), {"dw/public.t_*~": ""}),
        (
            sql('delete from "T_${yyyymmdd}"; delete from ${free}'),
            {"dw/public.T_*~": "", "dw/*.*~": ""},
        ),
        (sql("delete from ${derived}.t_${masked}"), {"dw/eu_raw.t_*~": "", "dw/us_raw.t_*~": ""}),
        (sql("delete from T", connection="${where}"), {"dw/public.t": "", "shop/shop.T": ""}),
        (sql(None, use="copy", params={"to": "s.u"}), {"dw/s.u": "dw/raw.a"}),
        (
            {"type": "spark_sql", "sql": "insert into T select * from a", "hive": "hive"},
            {"hive/default.t": "hive/default.a"},
        ),
        (
            {"type": "spark_container_sql", "container": "warm", "sql": "truncate table t"},
            {"hive/default.t": ""},
        ),
        (
            sync({"connection": "shop", "table": "A", "where": "id in (select id from b)"}),
            {"dw/raw.t": "shop/shop.A shop/shop.b"},
        ),
        (
            sync({"connection": "shop", "sql": "select * from a join b using (id)"}),
            {"dw/raw.t": "shop/shop.a shop/shop.b"},
        ),
        (
            sync({"connection": "dw", "table": "a"}, {"file": "s3://out/$[yyyymmdd]/"}),
            {"s3://out/*/~": "dw/public.a"},
        ),
        (sync({"file": "sftp://me:pw@host/in/*.csv"}), {"dw/raw.t": "sftp://host/in/*.csv"}),
        (sync({"connection": "api", "url": "orders?key=${secret.k}"}), {"dw/raw.t": "api/orders"}),
        ({"type": "excel", "file": "a.xlsx", "target": TARGET}, {"dw/raw.t": "a.xlsx"}),
        (
            sync(
                {"connection": "shop", "tables": ["Orders", "s.log_*", "s.log_old", "!*_old"]},
                {"connection": "dw", "schema": "Raw_*"},
            ),
            {"dw/raw_shop.Orders": "shop/shop.Orders", "dw/raw_s.log_*~": "shop/s.log_*~"},
        ),
        (
            sync({"connection": "dw", "tables": "s.*"}, {"connection": "shop"}, mode="replicate"),
            {"shop/shop.*~": "dw/s.*~"},
        ),
        (
            {
                "type": "bash",
                "script": "x",
                "reads": ["shop/A", "s3://in/"],
                "writes": "dw/${layer}.T",
            },
            {"dw/raw.t": "s3://in/ shop/shop.A"},
        ),
        ({"type": "python", "script": "x", "writes": []}, {}),
        (
            sql("delete from t; call p()", reads=["dw/a"], writes=["dw/u"]),
            {"dw/public.t": "", "dw/public.u": "dw/public.a"},
        ),
        ({"type": "http", "url": "https://example.com"}, {}),
    ],
)
def test_a_definition_tells_what_its_job_writes_and_from_where(job, expected):
    params = {
        "quote": "it's",
        "names": '["x", "y"]',
        "free": {"type": "identifier"},
        "region": {"value": "eu", "choices": ["eu", "us"]},
        "derived": "${region}_${layer}",
        "masked": {"value": "hush", "masked": True},
        "where": {"choices": ["dw", "shop"]},
    }
    lineage = lineage_of(job, params=params)
    assert (edges(lineage), lineage.unknown) == (expected, ())


@pytest.mark.parametrize(
    "job",
    [
        {"type": "bash", "script": "psql"},
        {"type": "spark_app", "program": "a.py"},
        {"type": "bash", "script": "psql", "writes": ["nowhere/t"]},
        sql("${jobs.x.output}"),
        sql("delete from t", connection="hidden"),
        sql(None, use="missing"),
        sync({"connection": "shop", "table": "a"}, {"connection": "dw", "table": "${broken}"}),
    ],
)
def test_what_a_definition_does_not_tell_is_unknown(job):
    assert lineage_of(job, params={"broken": "a;b"}).has_unknown_writes


def test_a_load_maps_and_transforms_its_columns():
    columns = ["id", {"from": "x", "to": "y"}, {"to": "net", "transform": "round(price - tax, 2)"}]
    lineage = lineage_of(sync({"connection": "shop", "table": "a"}, columns=columns))
    assert origins(lineage) == {"id": {"a.id"}, "y": {"a.x"}, "net": {"a.price", "a.tax"}}


def test_a_load_of_every_column_takes_their_names_from_the_caller():
    job = sync({"connection": "shop", "table": "a"})
    (table,) = lineage_of(job).wanted
    assert all(write.has_unknown_columns for write in lineage_of(job).writes.values())
    target = namespace_of(URLS["dw"], connection="dw").named("raw.t")
    assert origins(lineage_of(job, columns={table: ["ID"], target: ["id"]})) == {"id": {"a.ID"}}


def test_a_load_from_a_job_has_the_sources_of_its_query():
    prql = "from a | filter day > '${yyyymmdd}' | select {net = price - tax}"
    lineage = lineage_of(
        sync({"job": "q"}), {"name": "q", "type": "prql", "connection": "shop", "prql": prql}
    )
    assert edges(lineage) == {"dw/raw.t": "shop/shop.a"}
    assert origins(lineage) == {"net": {"a.price", "a.tax"}}
    lineage = lineage_of(sync({"job": "q"}), {"name": "q", "type": "python", "call": "a:b"})
    assert [each.may_write for each in lineage.unknown] == [False]


def test_a_stated_table_needs_its_connection():
    with pytest.raises(ValidationError, match=r"must be a table such as dw/sales\.orders"):
        lineage_of({"type": "bash", "script": "x", "reads": ["sales.orders"]})
