import pytest

from headrace.definitions.fields import Language
from headrace.definitions.kinds.registry import from_body, to_body
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.scope import Layers
from tests.unit.definitions.samples import (
    EVERYTHING,
    catalog_of,
    definitions,
    only_problem,
    workflow,
)

CATALOG = catalog_of(EVERYTHING)
TABLE = "'${jobs.%s.table}'"


def with_upstream(keys):
    return workflow(f"""\
        - {{name: n, type: python, {keys}}}
        - {{name: one, type: query, connection: warehouse, sql: select 1}}
        - {{name: many, type: python, call: "m:f", for_each: [1]}}
        - {{name: plain, type: python, script: pass}}""")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("call: shop.extract", "such as shop.extract:orders"),
        ("call: 'shop/extract.py:f'", "such as shop.extract:orders"),
        ("call: 'extract.py:f'", "such as shop.extract:orders"),
        ("call: 'm:f()'", "such as shop.extract:orders"),
        ("call: 'm:${f}'", "is no template"),
        ("call: 'm:f', script: pass", 'both "call" and "script"'),
        ("script: pass, with: {a: 1}", '"with" but no "call"'),
        ("call: 'm:f', with: {a: [1234567890123456.7]}", "Put it in quotes"),
        ("call: 'm:f', with: {a-b: 1}", "the name of a parameter"),
        ("call: 'm:f', with: {a: '${nothing}'}", "which is no parameter"),
        (f"call: 'm:f', with: {{a: {TABLE % 'one'}}}", 'Add "one" to its "after"'),
        (f"call: 'm:f', with: {{a: [{TABLE % 'onee'}]}}", 'Did you mean "one"?'),
        (f"call: 'm:f', after: plain, with: {{a: {TABLE % 'plain'}}}", "returns no table"),
        ("call: 'm:f', after: one, with: {a: 'a ${jobs.one.table}'}", 'whole value in "with"'),
        (f"call: 'm:f', after: one, env: {{A: {TABLE % 'one'}}}", 'whole value in "with"'),
    ],
)
def test_a_bad_call_is_refused_on_its_line(keys, cause):
    problem = only_problem(with_upstream(keys), CATALOG)
    assert problem.startswith("f:4: ") and cause in problem


def test_a_call_is_stored_with_the_types_of_its_values():
    values = f"{{a: [{TABLE % 'many'}], b: 1, c: '1', d: false, e: null, f: 2027-01-04}}"
    [written] = definitions(with_upstream(f"call: 'm:C.f', after: many, with: {values}"))
    call = from_body(to_body(written)).jobs[0]
    assert list(call.with_.values())[1:] == [1, "1", False, None, "2027-01-04"]
    assert call.passed_tables == {("with", "a", 0): "many"}


def test_passing_a_table_needs_only_its_jobs_state():
    found = needs([("${jobs.a.table}", Language.JSON)], Layers(), "${}")
    assert (found.jobs, found.tables, found.any_table) == ({"a"}, set(), False)
