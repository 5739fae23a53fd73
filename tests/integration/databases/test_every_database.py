"""What holds on each database that has a native driver."""

import pytest

from tests.support.api import job, workflow
from tests.unit.templates.quoting import positions
from tests.unit.templates.quoting.awkward import FRAGMENTS, mixtures

OTHERS = ["mysql", "duckdb", "sqlite"]
MYSQL_8 = pytest.param("mysql_8", marks=pytest.mark.wide)
on_the_others = pytest.mark.parametrize("db", OTHERS, indirect=True)
on_all = pytest.mark.parametrize("db", ["postgres", *OTHERS, MYSQL_8], indirect=True)
TEXTS = ["", "".join(FRAGMENTS), *FRAGMENTS[:4], "a''b\\'", *mixtures(seed=5, count=5)]


def arrivals(db, kind, template, setup=""):
    """For each of TEXTS, given as a run's input, the row that the template's query gives."""
    names = [f"x{n}" for n in range(len(TEXTS))]
    code = setup + template(names)
    db.api.apply(workflow(db.job(kind, code), params={name: {} for name in names}))
    run = db.api.run(params=dict(zip(names, TEXTS, strict=True)))
    assert run["state"] == "succeeded", job(run, "j")["attempts"][-1]["error"]
    return db.api.result(run, "j")["rows"]


def check_sql(db, places, setup=""):
    def template(names):
        cells = (text.replace("${x}", f"${{{name}}}") for name in names for text, _ in places)
        return "select " + ", ".join(f"({cell}) as c{n}" for n, cell in enumerate(cells))

    expected = [shape.replace("@", text) for text in TEXTS for _, shape in places]
    assert arrivals(db, "query", template, setup) == [expected]


@on_the_others
def test_input_arrives_exactly_at_each_place(request, db):
    check_sql(db, getattr(positions, request.node.callspec.params["db"].upper()))


@pytest.mark.parametrize("mode", ["NO_BACKSLASH_ESCAPES", "ANSI", "ANSI,NO_BACKSLASH_ESCAPES"])
@pytest.mark.parametrize("db", ["mysql", MYSQL_8], indirect=True)
def test_input_arrives_exactly_under_any_sql_mode(db, mode):
    check_sql(db, positions.MYSQL, setup=f"set sql_mode = '{mode}';\n")


@on_all
def test_input_arrives_exactly_through_prql(db):
    def template(names):
        cells = (text.replace("${x}", f"${{{x}}}") for x in names for text, _ in positions.PRQL)
        listed = ",\n".join(f"c{n} = {cell}" for n, cell in enumerate(cells))
        return f"from [{{n = 1}}]\nselect {{{listed}}}"

    expected = [shape.replace("@", text) for text in TEXTS for _, shape in positions.PRQL]
    assert arrivals(db, "prql", template) == [expected]


@on_the_others
def test_line_ends_comments_and_placeholders_are_read_as_written(db):
    text = "SELECT 1;\r\nSELECT 'a;b', 'ab?', '50%', ':x', '$1', '${day}'; -- end;\r\n"
    table = db.table(text, params={"day": "2027-01-04"})
    assert table["rows"] == [["a;b", "ab?", "50%", ":x", "$1", "2027-01-04"]]
    assert table["log"].count("Statement") == 2


@on_the_others
def test_a_failure_undoes_the_script_unless_it_has_no_transaction(db):
    db.table("create table t (n int)")
    script = "insert into t values (1), (2);\nselect nope from t"
    done = db.do("sql", script)
    assert done["error"].startswith("statement 2, line 2: ")
    assert "nope" in done["error"]
    assert "INSERT, 2 rows" in done["log"]
    assert "Rolled back: the script has changed nothing" in done["log"]
    db.error(script, transaction=False)
    assert db.rows("select count(*) from t") == [[2]]


@on_the_others
def test_a_transaction_left_open_is_a_failure(db):
    assert "no COMMIT" in db.error("create table t (n int); begin; insert into t values (1)")
    assert db.rows("select count(*) from t") == [[0]]


@on_the_others
def test_a_limit_does_not_cut_short_what_a_statement_writes(db):
    values = ", ".join(f"({n})" for n in range(5000))
    script = f"create table t (n int); insert into t values {values} returning n"
    assert db.rows(script, limit=2) == [[0], [1]]
    assert db.rows("select count(*) from t") == [[5000]]
