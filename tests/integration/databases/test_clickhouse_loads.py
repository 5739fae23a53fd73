"""ClickHouse as a target. Each load starts a driver's process, so most of these are `wide`."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from headrace.sqltext.dialects import CLICKHOUSE
from headrace_executor.databases.clickhouse.proof import TableIds, proof_of
from headrace_executor.databases.clickhouse.staging import Staging
from tests.conformance.test_round_trip import COLUMNS, RARER, printed, seeded
from tests.support.api import workflow
from tests.support.databases import sync_job

BY_PART = "engine MergeTree partition by p order by id"


@pytest.fixture
def house(database):
    house = database("clickhouse")
    house(
        f"create table t (p Int32, id Int32, note String default 'new') {BY_PART}",
        "insert into t values (1, 1, 'old'), (2, 2, 'old')",
    )
    return house


@pytest.fixture
def rows(database):
    source = database("postgres")
    return lambda values, names="p, id": source.at(
        sql=f"select * from (values {values}) v({names})"
    )


def ids(house):
    return [each for (each,) in house("select id from t order by id")]


def test_each_mode_changes_the_table_in_one_step(sync, rows, house):
    assert sync(rows("(2, 3), (3, 4)"), house.at("t")) == 2
    assert sync(rows("(2, 5)"), house.at("t", replace_where="t.p = 2 -- all of it")) == 1
    assert house("select * from t order by id") == [(1, 1, "old"), (3, 4, "new"), (2, 5, "new")]
    error = sync(rows("(1, 6), (1, null)"), house.at("t"), mode="overwrite", fails=True)
    assert 'the column "id" (Int32) of t: it is NULL' in error
    assert sync(rows("(9, 7)"), house.at("t"), mode="overwrite") == 1
    assert (ids(house), house.tables()) == ([7], ["t"])


class Direct:
    """A session with no driver."""

    dialect = CLICKHOUSE

    def __init__(self, house, name="attempt"):
        self.house, self.name = house, name
        self.address = SimpleNamespace(dialect=CLICKHOUSE)

    async def execute(self, sql):
        self.house(sql)

    async def rows_of(self, sql):
        return [[str(cell) for cell in row] for row in self.house(sql)]

    async def end_others(self, names):
        return True


@pytest.mark.parametrize(
    ("statements", "answer"),
    [
        ([], "no"),
        (["insert into t values (1, 8, 'of another writer')"], "no"),
        (["alter table t attach partition all from {}"], "yes"),
        (["alter table t replace partition 1 from {}"], "yes"),
        (["exchange tables t and {}"], "yes"),
        (["insert into t values (1, 8, '')", "system start merges t", "optimize table t"], "maybe"),
        (["create or replace table t (x Int8) engine Memory"], "maybe"),
    ],
)
def test_a_commit_that_was_lost_is_told_by_ids(house, statements, answer):
    session, name = Direct(house), house.url.rpartition("/")[2]
    staging = Staging(session, name, "t", session.name)
    house(
        "system stop merges t",
        f"create table {staging.stage} as t {BY_PART} settings assign_part_uuids = 1",
        f"insert into {staging.stage} values (1, 3, '')",
    )
    proof = asyncio.run(proof_of(session, name, "t", staging.stage_name, swaps=False))
    house("select 1", *(each.format(staging.stage) for each in statements))
    for _ in range(2):
        assert asyncio.run(TableIds(session).check(proof)) == answer
    assert house.tables() == ["t"]


def test_a_turn_is_kept_by_a_live_load_and_taken_from_a_dead_one(house):
    name = house.url.rpartition("/")[2]
    first, second, third = (Staging(Direct(house), name, "t", each) for each in "abc")

    def takes(staging, *, alone=True, lost=()):
        return asyncio.run(staging.take_turn(alone=alone, lost=lost))

    assert takes(first)
    house(f"create table {first.stage} as t")
    [turn] = [each for each in house.tables() if "_turn_" in each]
    silence = f"alter table {turn} modify comment '{first.stage_name[15:]} 0'"
    house(silence)
    asyncio.run(first.keep_turn())
    assert (takes(second), takes(second, alone=False)) == (False, True)
    asyncio.run(second.remove())
    assert first.stage_name in house.tables()
    house(silence)
    assert (takes(second), takes(third), takes(third, lost=["b"])) == (True, False, True)
    asyncio.run(third.remove())
    assert house.tables() == ["t"]


@pytest.mark.wide
def test_seeded_rows_come_back_as_they_left(sync, database):
    home, away = seeded(database("postgres"), COLUMNS | RARER), database("clickhouse")
    assert sync(home.at("sent"), away.at("t", create=True), keys="id") == 300
    assert sync(away.at("t"), home.at("back")) == 300
    assert printed(home, "back") == printed(home, "sent")
    made = "select engine, sorting_key from system.tables where database = currentDatabase()"
    assert away(made) == [("MergeTree", "id")]


@pytest.mark.wide
def test_a_table_is_copied_within_clickhouse_with_its_types(sync, house):
    values = [
        each for each in house.engine.values if each.postgres_type not in ("json", "interval")
    ]
    values = [each for each in values if not each.declared.startswith(("BFloat", "Interval"))]
    declared = ", ".join(f"c{n} {each.declared}" for n, each in enumerate(values))
    house(
        f"create table a ({declared}) engine MergeTree order by ()",
        f"insert into a values ({', '.join(each.literal for each in values)})",
    )
    assert sync(house.at("a"), house.at("b", create=True)) == 1
    assert (house("describe b"), house("from b select *")) == (
        house("describe a"),
        house("from a select *"),
    )


CHANGED = [
    ("Date", "'2200-01-01'::date", "out of the column's range"),
    ("Nullable(DateTime('Asia/Tokyo'))", "'1960-01-01'::timestamptz", "out of the column's range"),
    ("Array(Date)", "array['1960-01-01'::date]", "has an element that is out of"),
    ("Array(Int8)", "array[1, null]", "has a NULL element"),
    ("String default 'x'", "null::text", "it is NULL"),
    ("UInt8", "256", "out of the column's range"),
    ("UInt256", "-1", "out of the column's range"),
    ("Decimal(5, 1)", "1.25", "would be rounded"),
    ("Enum8('a' = 1)", "'1'", "not one of the column's values"),
    ("Nullable(IPv4)", "'nowhere'", "IPv4"),
    ("Nullable(FixedString(2))", "'abc'", "too long"),
    ("Map(String, Int8)", "'{}'::json", "could change a value"),
]


@pytest.mark.wide
def test_no_value_is_clamped_or_given_a_default(sync, rows, house):
    for declared, value, cause in CHANGED:
        house(f"create or replace table t (v {declared}) engine MergeTree order by ()")
        assert cause in sync(rows(f"({value})", "v"), house.at("t"), fails=True), declared
        assert (house("select * from t"), house.tables()) == ([], ["t"])


@pytest.mark.wide
def test_what_cannot_be_done_in_one_step_is_refused(sync, rows, house):
    def refusal(values, table="t", **keys):
        return sync(rows(values), house.at(table, **keys), fails=True)

    assert "in terms of p alone" in refusal("(1, 1)", replace_where="id = 1")
    assert "covers the partitions 1 and 2" in refusal("(1, 1)", replace_where="p > 0")
    assert "does not cover 1 row" in refusal("(1, 1), (2, 2)", replace_where="p = 1")
    house("create table m as t engine Memory")
    assert "its engine is Memory" in refusal("(1, 1)", "m")
    house("create materialized view v to m as select * from t")
    assert "feeds the materialized view v" in refusal("(1, 1)")
    assert (ids(house), house.tables()) == ([1, 2], ["m", "t", "v"])


@pytest.mark.wide
def test_create_follows_the_source_and_blanks_no_column(sync, rows, house):
    house("alter table t add column n Int8")
    wider = rows("(3, 3, 300, 'x')", "p, id, n, added")
    assert sync(wider, house.at("t", create=True)) == 1
    assert house("select n, added from t order by id") == [(0, None), (0, None), (300, "x")]
    error = sync(rows("(1, 1)"), house.at("t", create=True), mode="overwrite", fails=True)
    assert 'the source has no column "n"' in error
    nothing = rows("(1, 1)") | {"where": "false"}
    assert sync(nothing, house.at("t", replace_where="p = 3"), allow_empty=True) == 0
    assert ids(house) == [1, 2]
    name = house.url.rpartition("/")[2]
    assert sync(rows("(1, 1)"), house.at(f"{name}_new.t", create=True)) == 1


@pytest.mark.wide
def test_loads_that_race_double_nothing_and_readers_see_no_part_of_one(api, database, house):
    many = database("postgres").at(sql="select n % 40 p, n id from generate_series(1, 4000) n")
    loads = [sync_job(many, house.at("u", create=True), mode="overwrite")] * 3
    loads += [sync_job(many, house.at("t"))] * 2
    seen, done = set(), threading.Event()

    def look():
        while not done.is_set():
            seen.add(int(house("select count() from t")[0][0]))

    reader = threading.Thread(target=look)
    reader.start()
    try:
        run = api.run_jobs(*(each | {"name": f"j{n}"} for n, each in enumerate(loads)))
    finally:
        done.set()
        reader.join()
    assert run["state"] == "succeeded", run["reason"]
    assert seen <= {2, 4002, 8002}
    assert (len(ids(house)), len(house("from u select id"))) == (8002, 4000)
    assert house.tables() == ["t", "u"]


@pytest.mark.wide
@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_commit_whose_answer_is_lost_is_settled_and_not_repeated(sync, rows, house, mode):
    house("create table unanswered as t")
    assert sync(rows("(1, 1), (2, 2)"), house.at("unanswered"), mode=mode, retry={"max": 1}) == 2
    [attempt] = sync.last["jobs"][0]["attempts"]
    assert (attempt["committed"], bool(attempt["interruption"])) == ("yes", True)
    assert (len(house("from unanswered select id")), house.tables()) == (2, ["t", "unanswered"])


@pytest.mark.wide
def test_a_whole_schema_is_copied(sync, database, house):
    shop = database("postgres")
    shop("create table a as select 1 id; alter table a add primary key (id); create table b ()")
    shop("alter table b add name text; insert into b values ('x')")
    sync(shop.at(tables=["public.*"]), house.at(create=True), mode="overwrite")
    assert (house("from a select *"), house("from b select *")) == ([(1,)], [("x",)])


@pytest.mark.wide
def test_an_upsert_leaves_each_key_once_and_keeps_the_other_columns(sync, rows, house):
    def upsert(values, table="r", **keys):
        return sync(rows(values, "c0, id"), house.at(table), mode="upsert", keys="id", **keys)

    columns = "(c0 Int32, id Int32, note String default 'new') engine ReplacingMergeTree"
    house(
        f"create table r {columns} partition by id % 2 order by id",
        f"create table moving {columns} partition by c0 order by id",
        f"create table versioned {columns}(c0) order by id",
        "insert into r values (1, 1, 'old'), (2, 2, 'old')",
    )
    assert upsert("(7, 2), (7, 3)") == 2
    assert "(4) in more than one row" in upsert("(1, 4), (2, 4)", fails=True)
    assert house("select * from r order by id") == [(1, 1, "old"), (7, 2, "old"), (7, 3, "new")]
    assert "could be in two partitions" in upsert("(1, 1)", "moving", fails=True)
    assert "needs ENGINE = ReplacingMergeTree" in upsert("(1, 1)", "versioned", fails=True)


@pytest.mark.wide
def test_an_incremental_schema_starts_over_when_its_rows_are_lost(api, database, house):
    shop, keys = database("postgres"), {"incremental": {"column": "v", "lookback": "0"}}
    shop("create table a (id int primary key, v int); insert into a values (1, 1), (2, 2), (3, 3)")
    api.apply(workflow(sync_job(shop.at(tables=["public.*"]), house.at(create=True), **keys)))

    def loaded():
        run = api.run()
        assert run["state"] == "succeeded", run["reason"]
        assert house("from a select * order by id") == shop("select * from a order by id")
        return run["jobs"][0]["output"]

    whole = loaded()
    shop("update a set v = 4 where id = 3")
    assert loaded() != whole
    house("truncate table a")
    assert loaded() == whole
    shop("alter table a add note text default 'x'")
    assert loaded() == whole
