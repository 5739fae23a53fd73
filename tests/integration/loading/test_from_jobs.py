"""`source: {job: …}` with a query's table. `jobs/test_frames.py` has frames."""

from tests.support.api import bash, error_of, job, query, workflow
from tests.support.stack import ask

VALUES = r"""
    select 1::int2 as small, 9007199254740993 as big, 0.1::float4 as single,
    12345678901234567890123456789012345678901.50 as exact, 'NaN'::float8 as nan,
    true as flag, E'a\tb\\N\n' as words, '' as empty,
    null::date as day, '2027-01-04 02:30:00.123456'::timestamp as at, '02:30'::time as hour,
    '2027-01-04 02:30+05:30'::timestamptz as instant, '1 mon 2 days'::interval as span,
    '\x00ff'::bytea as bytes, '{"a": [1, "b", null]}'::jsonb as doc, array['a"', null] as list,
    array[[true], [false]] as grid, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as id
"""


def load(name, source, table="t", **keys):
    target = {"connection": "warehouse", "table": table, "create": True}
    ends = {"source": {"job": source}, "target": target}
    return {"name": name, "type": "sync", "after": source} | ends | keys


def test_a_querys_table_is_loaded_with_its_types_and_values(api, warehouse):
    run = api.run_jobs(query("q", VALUES), load("load", "q"))
    assert job(run, "load")["output"] == 1, run["reason"]
    ask(warehouse, f"create table expected as {VALUES}")
    types = "select atttypid from pg_attribute where attrelid = %s::regclass order by attnum"
    assert ask(warehouse, types, "t") == ask(warehouse, types, "expected")
    assert ask(warehouse, "select t::text from t") == ask(
        warehouse, "select e::text from expected e"
    )


def test_a_table_that_is_not_whole_or_not_there_fails_its_reader(api, warehouse):
    api.secret("s", "hunter22")
    sources = {
        "cut": "cut short at 2 rows",
        "masked": "held a secret",
        "rounded": "cannot keep its JSON exactly",
        "checked": 'job "checked" failed, so it has no table',
    }
    run = api.run_jobs(
        query("cut", "select generate_series(1, 3)", limit=2),
        query("masked", "select '${secret.s}'"),
        query("rounded", "select '[0.12345678901234567890]'::jsonb"),
        query("checked", "select 1", fail_if="#{true}"),
        *(load(f"load-{name}", name, when="finished") for name in sources),
    )
    for name, cause in sources.items():
        assert cause in error_of(run, f"load-{name}")
    assert ask(warehouse, "select to_regclass('t')") == [(None,)]
    alone = api.run(only=["load-cut"])
    assert 'does not wait for job "cut"' in error_of(alone, "load-cut")


def test_a_source_that_could_never_be_read_is_refused(api, warehouse):
    refused = api.try_apply(
        workflow(
            bash("b"),
            query("q", "select 1"),
            load("no-table", "b"),
            load("early", "q", after=[]),
            load("narrowed", "q") | {"source": {"job": "q", "where": "a > 1"}},
            load("neither", "q") | {"source": {"table": "t"}},
        )
    ).json()["detail"]
    for cause in (
        "returns no table",
        "does not wait",
        'cannot have "where"',
        'or "job" in its source',
    ):
        assert cause in refused
