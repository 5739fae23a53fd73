"""Whatever goes wrong in preparing one attempt fails that attempt alone."""

import pytest

from tests.support.api import bash, error_of, states, workflow

NUL = """#{JSONUtil.parse('{"c": "d\\u0000w"}')['c']}"""
REFUSING = """
    create function refuse() returns trigger language plpgsql as $$ begin raise 'no'; end $$;
    create trigger refuse before update on attempts for each row
    when (new.parcel is not null) execute function refuse()
"""


def beside_a_chain(api, bad):
    chain = [bash(f"j{n}", after=[f"j{n - 1}"] if n else []) for n in range(20)]
    api.apply(workflow(*chain, name="chain"), workflow(bash("a"), name="child", params={"c": ""}))
    api.apply(workflow(bad | {"name": "bad"}, bash("good", "sleep 0.2"), params={"c": NUL}))
    other, run = api.start("chain"), api.run()
    assert api.finish(other)["state"] == "succeeded"
    assert states(run) == {"bad": "failed", "good": "succeeded"}
    return error_of(run, "bad")


@pytest.mark.parametrize(
    "bad",
    [
        {"type": "sql", "connection": "${c}", "sql": "select 1"},
        {"type": "spark_sql", "cluster": "${c}", "sql": "select 1"},
        {"type": "notify", "notifier": "${c}", "subject": "a", "text": "b"},
        {"type": "bash", "script": "true", "pool": "${c}"},
        {"type": "bash", "script": "true", "node": "${c}"},
        {"type": "wait", "file": "${c}", "timeout": "1m"},
        {"type": "excel", "file": "${c}", "target": {"connection": "warehouse", "table": "t"}},
    ],
    ids=lambda bad: "-".join(bad),
)
def test_a_name_with_a_nul_fails_its_job_alone(api, warehouse, bad):
    assert "control character" in beside_a_chain(api, bad)


def test_half_a_surrogate_pair_fails_its_job_alone(api):
    half = NUL.replace("u0000", "ud800")
    run = api.run_jobs(bash("bad", 'echo "${c}"'), bash("good"), params={"c": half})
    assert states(run) == {"bad": "failed", "good": "succeeded"}


def test_an_sql_error_in_an_assignment_fails_its_attempt_alone(stack, api):
    stack.sql(REFUSING)
    try:
        error = beside_a_chain(api, bash("bad", "# " + "x" * 800_000))
    finally:
        stack.sql("drop function refuse cascade")
    assert "could not prepare it" in error
