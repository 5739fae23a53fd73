import random

import pytest

from headrace.sql_lineage.limits import shortened
from headrace.sql_lineage.namespace import namespace_of
from headrace.sql_lineage.script import sql_lineage
from headrace.sqltext.dialects import DIALECTS, MYSQL, POSTGRES

DW = namespace_of("postgresql://db/dw")


def edges(lineage):
    return {each.name: {of.name for of in write.sources} for each, write in lineage.writes.items()}


@pytest.mark.parametrize(
    ("url", "keys", "table"),
    [
        ("postgresql://db/dw?options=-csearch_path%3Dsales,public", {}, "sales.t"),
        ("postgresql://db/dw", {"options": {"options": "-c search_path=Sales"}}, "sales.t"),
        ("jdbc:postgresql://db/dw?currentSchema=sales", {}, "sales.t"),
        ("mysql://me:a/b@db/Shop?ssl=true", {}, "Shop.T"),
        ("jdbc:oracle:thin:@//db:1521/shop", {"user": "etl"}, "ETL.T"),
        ("clickhouse://db", {}, "default.T"),
        ("duckdb:", {}, "main.t"),
        ("jdbc:sqlite:/data/app.db", {}, "main.t"),
    ],
)
def test_a_connection_gives_the_default_schema(url, keys, table):
    assert str(namespace_of(url, **keys).named("T")) == table


def test_a_write_names_the_statements_that_count_its_rows():
    sql = """create table n as select 1; analyze n; insert into n select 2;
        with d as (delete from q returning 1) insert into n select * from d;
        alter table n rename to t"""
    writes = sql_lineage(sql, DW).writes
    assert {each.name: write.statements for each, write in writes.items()} == {
        "t": (0, 2, 3),
        "q": (),
    }


def test_what_is_unknown_has_its_line_and_nothing_kept_has_a_string(caplog):
    sql = "create view v as select id from a where k = 'hush';\n\nfrob 'hush';\nselect 'hush' from"
    lineage = sql_lineage(sql, DW)
    assert [each.line for each in lineage.unknown] == [3, 4]
    assert "hush" not in repr(lineage) + caplog.text
    views = {each: write.view for each, write in lineage.writes.items()}
    assert {each.name for each in sql_lineage("table v", DW, views=views).reads} == {"v", "a"}


def test_the_database_may_say_which_functions_write():
    sql = "select tidy(x), mask(y), clean(y) from a"
    assert not sql_lineage(sql, DW, writing_functions=()).unknown
    assert sql_lineage(sql, DW, writing_functions={"TIDY"}).has_unknown_writes


@pytest.mark.parametrize("dialect", [POSTGRES, MYSQL])
def test_long_lists_of_constants_are_never_parsed(dialect):
    rows = ",\n".join(["(1, 'it''s; (a)', NULL, -1.5e3, DATE '2027-01-31', now())"] * 20_000)
    ids = ", ".join(map(str, range(20_000)))
    sql = f"insert into t values {rows}, ((select 1 from a));"
    sql += f"delete from u where id in ({ids});\ncall p()"
    text, is_whole = shortened(sql, dialect)
    assert is_whole
    assert len(text.replace("\n", "")) < 300
    lineage = sql_lineage(sql, namespace_of(f"{dialect.name}://db/dw"))
    assert edges(lineage) == {"t": {"a"}, "u": set()}
    assert [each.line for each in lineage.unknown] == [20_001]


def test_the_rest_of_a_script_past_the_limit_is_unknown(monkeypatch):
    monkeypatch.setattr("headrace.sql_lineage.limits.MOST_TOKENS", 9)
    lineage = sql_lineage("delete from t;\ninsert into u select * from a", DW)
    assert edges(lineage) == {"t": set(), "u": set()}
    assert [(each.line, each.may_write) for each in lineage.unknown] == [(2, True)]


def test_deep_nesting_is_unknown_and_leaves_the_rest_known():
    lineage = sql_lineage(f"select {'(' * 1000}1{')' * 1000}; delete from t", DW)
    assert edges(lineage) == {"t": set()}
    assert lineage.has_unknown_writes


def query_over(chance, tables, depth=0):
    """A query of one column `v`, with the tables that it reads and those that give its values."""
    if depth > 2 or chance.random() < 0.3:
        name = chance.choice(sorted(tables))
        return f"select v from {name}", *tables[name]
    left, reads, origins = query_over(chance, tables, depth + 1)
    form = chance.randrange(4)
    inner = tables | {(cte := chance.choice("abc")): (reads, origins)} if form == 3 else tables
    right, more, others = query_over(chance, inner, depth + 1)
    return [
        (f"({left}) union all ({right})", reads | more, origins | others),
        (f"select l.v + r.v as v from ({left}) l, ({right}) r", reads | more, origins | others),
        (f"select l.v from ({left}) l where l.v in ({right})", reads | more, origins),
        (form == 3 and f"with {cte} as ({left}) select x.v from ({right}) x", more, others),
    ][form]


@pytest.mark.parametrize("seed", range(40))
def test_any_nesting_and_staging_keeps_the_sources_and_origins(seed):
    chance, before, after = random.Random(seed), [], []
    tables = {name: ({name}, {name}) for name in "abcd"}
    given = {DW.named(name): ["v"] for name in tables}
    for name in ("w1", "w2", "w3"):
        sql, *tables[name] = query_over(chance, tables)
        kind = chance.choice(["temp table", "table", "temp view", "view"])
        before.append(f"create {kind} {name} as {sql}")
        after.insert(0, f"drop {kind.removeprefix('temp ')} {name}")
    sql, reads, origins = query_over(chance, tables)
    script = ";\n".join([*before, f"create table n as {sql}", "alter table n rename to t", *after])
    lineage = sql_lineage(script, DW, columns=given)
    assert edges(lineage) == {"t": reads}
    assert {each.dataset.name for each in lineage.writes[DW.named("t")].columns["v"]} == origins
    assert not lineage.unknown


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda each: each.name)
def test_any_text_gives_a_lineage_whose_reads_hold_its_sources(dialect):
    text = """select|insert into|update|delete from|create table|create view|drop table|alter table
    |with|as|rename to|from|join|set|use|begin|rollback|to|savepoint|values|t|a.b|(|)|,|;|*|=|'x'
    |'|#|@|\0"""
    words = text.split("|")
    chance, namespace = random.Random(dialect.name), namespace_of("", dialect=dialect)
    for _ in range(100):
        lineage = sql_lineage(" ".join(chance.choices(words, k=chance.randrange(12))), namespace)
        assert all(write.sources <= lineage.reads for write in lineage.writes.values())
