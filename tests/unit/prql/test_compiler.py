import pytest

from headrace.checks.validation import check
from headrace.definitions.parsing.loader import load
from headrace.prql.compiler_client import PrqlError, compile_prql
from headrace.sqltext.dialects import CLICKHOUSE, DUCKDB, MYSQL, POSTGRES, SQLSERVER, UNKNOWN
from tests.unit.templates.quoting.awkward import outside, refusal, render

WORKFLOW = """\
kind: Workflow
name: w
params: {x: a}
jobs:
  - name: j
    type: prql
    connection: db
    prql: |
"""


def problems(*lines):
    loaded = load(WORKFLOW + "".join(f"      {line}\n" for line in lines), "w.yaml")
    return [str(problem) for problem in check(loaded.documents, None) if not problem.note]


@pytest.mark.parametrize(
    ("dialect", "literal"),
    [(POSTGRES, r"'x\''y''''z'"), (MYSQL, r"'x\\''y''''z'"), (SQLSERVER, r"N'x\''y''''z'")],
)
def test_an_authors_string_is_escaped_for_the_dialect(dialect, literal):
    assert compile_prql(r'''from t | filter a == "x\\'y''z"''', dialect).endswith(literal)


def test_columns_are_left_out_or_the_query_is_refused():
    assert "EXCLUDE (a)" in compile_prql("from t | select !{a}", DUCKDB)
    assert compile_prql("from t | select {a, b} | select !{a}", MYSQL) == "SELECT b FROM t"
    with pytest.raises(PrqlError, match="cannot leave columns out") as caught:
        compile_prql("from größe\nselect !{a}", POSTGRES)
    assert caught.value.line == 2


def test_a_date_pattern_is_still_translated():
    assert "'YYYY'" in compile_prql('from t | select (date.to_text "%Y" d)', POSTGRES)


@pytest.mark.parametrize(
    ("source", "dialect", "cause"),
    [
        ("let f = x -> f x\nfrom t | select (f a)", POSTGRES, "gave up"),
        ("from t | select {b = -(-a), c}", POSTGRES, "two minus signs"),
        ("""from t | derive a = "x" | select s"'{a}'" """, POSTGRES, "quotes around"),
        ("from t | filter a > 1 | select {a = a - 7}", CLICKHOUSE, "new `a` for the old"),
        ("from t | sort a | select {a = 0 - a}", CLICKHOUSE, "new `a` for the old"),
        ("from t | select {a = a + 1} | filter a > 7", CLICKHOUSE, "new `a` for the old"),
        ('from t | filter a == "it\'s"', UNKNOWN, "dialect is not known"),
    ],
)
def test_what_prqlc_would_get_wrong_is_refused(source, dialect, cause):
    with pytest.raises(PrqlError, match=cause):
        compile_prql(source, dialect)


def test_validate_names_the_line_of_an_error():
    [problem] = problems("from t", "select {a}", 'filter b == "${x}"')
    assert problem.startswith('w.yaml:11: the PRQL of job "j" does not compile: Unknown name `b`')


def test_validate_leaves_alone_what_a_value_may_yet_make_right():
    assert problems("from ${x}", "select {${x}}", "filter a > @${x}", "take ${x}") == []


@pytest.mark.parametrize(
    ("template", "text", "written"),
    [
        ("take ${x}", "007", "take 7"),
        ("a - ${x}", "-5", "a - (-5)"),
        ("${x} @${x}", "2027-01-04 02:30", "@2027-01-04T02:30 @2027-01-04T02:30"),
        ("from sales_${x} # ${x}", "eu", "from sales_eu # ${x}"),
        ("`a ${x}`", "b c", "`a b c`"),
    ],
)
def test_an_outside_value_stands_bare_as_a_number_a_date_or_a_name(template, text, written):
    assert render("prql", template, outside(text)) == written


def test_an_s_string_is_quoted_as_the_databases_sql():
    source = render("prql", """from t | filter s"a = '${x}'" """, outside("\\'\""), MYSQL)
    assert compile_prql(source, MYSQL).endswith("""a = '\\\\''"'""")


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("filter ${x}", "true"),
        ('s"${x}"', "a"),
        ('f"{${x}}"', "a"),
        ("`${x}`", 'a"b'),
        ('"\\${x}"', "n"),
        ("${x}", "0.12345678901234567890"),
    ],
)
def test_an_outside_value_that_would_be_code_or_change_is_refused(template, text):
    assert refusal("prql", template, outside(text)).startswith("${x} ")
