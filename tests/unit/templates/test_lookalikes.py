"""Text that looks like a reference gives the value or is refused, and never passes for text."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace.definitions.fields import Language
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.parsing.loader import load
from headrace.prql.compiler_client import compile_prql
from headrace.sqltext.dialects import DIALECTS, POSTGRES
from headrace.sqltext.statements import split
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Loop
from tests.unit.templates import scopes
from tests.unit.templates.scopes import failure, layers, scope, text

BASH, PYTHON, SQL, TEXT = Language.BASH, Language.PYTHON, Language.SQL, Language.TEXT
KNOWN = {"workflow": {"p": "it's", "my-day": "mon", "env": "prod"}}


@pytest.mark.parametrize(
    ("template", "language"),
    [
        *((f"select '${{p{form}}}'", SQL) for form in (":-x", ":x", "//a/b", "^^", "[0]", " + 1")),
        *((form, TEXT) for form in ("${#p}", "${ p }", "${p:-'x'}", "${secret.key:-x}")),
        *((f"echo ${{{name}:-x}}", BASH) for name in ("my-day", "jobs.a.output", "dlf.p")),
        ("print('${p:-x}')", PYTHON),
    ],
)
def test_a_parameter_with_an_operator_is_refused(template, language):
    assert "takes no operator" in str(failure(template, language, **KNOWN))


@pytest.mark.parametrize(
    ("template", "language"),
    [
        ("select '${other:-x}', '${env:HOME}' -- ${p:-x}", SQL),
        ('print(f"${p:.2f} ${p[0]}", "$[0]")', PYTHON),
        ("Template('${yyyymmdd}').substitute(yyyymmdd=1)", PYTHON),
        ("yyyy=2024; echo $[yyyy+1] ${yyyy-0} \\$[hh24] $[mm+1] ${yyyymm}", BASH),
        ("read -r yyyy mm; echo $[yyyy-mm]", BASH),
        ("""select $${"a":1}$$::json, $${}$$, $${1,2}$$::int[], $${other}$$""", SQL),
        ("""cursor.execute('select $${"a":1}$$')""", PYTHON),
        ("""psql -c 'select $${"a":1}$$'""", BASH),
    ],
)
def test_what_belongs_to_the_language_is_left_to_it(template, language):
    assert text(template, language, **KNOWN) == template


def test_a_parameter_that_is_only_misused_still_reaches_the_job_that_refuses_it():
    templates = [("${p:-x} ${env-x}", BASH), ("${my-day:-x}", SQL)]
    assert needs(templates, layers(**KNOWN), "${}").params == {"p", "env", "my-day"}


@pytest.mark.parametrize("language", [BASH, PYTHON])
def test_short_date_forms_work_in_scripts(language):
    template = '"$[yyyymmdd] $[yyyy-mm-dd-1] $[hh24:mi] $[mmdd] ${yyyy-mm-dd} ${yyyymmdd-0}"'
    assert text(template, language) == '"20240301 2024-02-29 02:30 0301 2024-02-29 20240229"'


@pytest.mark.parametrize(
    ("template", "sql"),
    [
        ("select $$${p}$$", "select $$it's$$"),
        ("select $q$${p}$q$", "select $q$it's$q$"),
        ("select $$${p} and ${p}$$, $$${p}$$", "select $$it's and it's$$, $$it's$$"),
        ("""select $${"a": "${p}"}$$::json""", """select $${"a": "it's"}$$::json"""),
        ("""select $$${"a":1}$$::json""", """select $${"a":1}$$::json"""),
        ("select '$${p}$${p}', $$ $${p} is text $$", "select '${p}${p}', $$ ${p} is text $$"),
    ],
)
def test_a_reference_may_follow_a_dollar_quote(template, sql):
    assert text(template, SQL, **KNOWN) == sql


def test_an_outside_value_cannot_end_the_dollar_quote_that_it_follows():
    sql = text("select $$${p}$$", SQL, **scopes.given(p="$$; drop table t; --"))
    assert len(split(sql)) == 1


def test_a_dollar_that_a_quote_and_a_reference_would_share_is_refused():
    assert "write $$${p}$$ for the value" in str(failure("select $${p}$$", SQL, **KNOWN))


def test_a_reference_may_follow_the_id_of_bashs_process():
    assert text("echo $$${env}", BASH, **KNOWN) == "echo $$prod"


def from_windows(script):
    return "\ufeff" + script.replace("\n", "\r\n")


@pytest.mark.parametrize("word", ["${env}", "prod"])
def test_a_bash_script_from_windows_runs(word):
    script = f"#!/bin/bash\nif true; then\n  echo a \\\n'b\nc'\nfi\ncat <<E\n{word}\nE\n"
    job = BashJob(name="j", type="bash", script=from_windows(script))
    rendered = Renderer(scope(**KNOWN)).fields(job).script
    assert subprocess.check_output(["bash", "-c", rendered]) == b"a b\nc\nprod\n"


@pytest.mark.parametrize(
    ("script", "language"),
    [("printf 'a\r\n'", BASH), ("cat <<E\na\r\nE\n", BASH), ("select 'a\r\nb'", SQL)],
)
def test_a_crlf_that_is_data_stays(script, language):
    assert text(script, language) == script


def test_a_python_script_from_windows_gets_its_values_exactly():
    script = from_windows("a = 'x\\\n${p}'  # it's\nb = '''\n${p}'''\n")
    found = {}
    exec(text(script, PYTHON, **scopes.given(p="'\r\n")), found)
    assert (found["a"], found["b"]) == ("x'\r\n", "\n'\r\n")


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda each: each.name)
def test_sql_from_windows_has_the_same_statements(dialect):
    script = {
        "sqlserver": "select 1 -- it's\nGO\nselect '${p}'\nGO 2\n",
        "oracle": "begin\n null;\nend;\n/\nselect '${p}' from dual;\n",
        "mysql": "DELIMITER //\nselect 1; --\n//\nDELIMITER ;\nselect '${p}';\n",
    }.get(dialect.name, "select 1; -- it's\nselect\n'${p}';\n")

    def statements(template):
        sql = Renderer(scope(**KNOWN)).render(template, SQL, dialect)
        return [(each.line, each.text.split()) for each in split(sql, dialect)]

    assert statements(from_windows(script)) == statements(script)


def test_prql_from_windows_compiles():
    script = from_windows('from t # all\nfilter a == "${env}"\ntake 1\n')
    assert "a = 'prod'" in compile_prql(text(script, Language.PRQL, **KNOWN), POSTGRES)


def items_of(document):
    [loaded] = load(document, "f").documents
    items = Renderer(scope()).items(loaded.definition.jobs[0].for_each).data
    return [text("${item}", loop=Loop(item=item, index=0, outside=False)) for item in items]


TYPED = st.from_regex(r"[-+]?[0-9_]{0,22}[.:]?[0-9]{1,22}([eE][-+]?[0-9]{1,3})?", fullmatch=True)
WORDS = ["2026.10", "1.0", "-0", "1e3", "0x1F", "0o7", "010", "no", "True", "true", ".nan", "1e-05"]


@given(st.lists(TYPED | st.sampled_from(WORDS), min_size=1, max_size=20))
def test_an_item_is_the_text_that_was_typed(words):
    listed = ", ".join(words)
    job = f"{{name: j, type: bash, script: a, for_each: [{listed}]}}"
    assert items_of(f"kind: Workflow\nname: w\njobs: [{job}]") == words


@pytest.mark.parametrize("for_each", ["[2026.10, 2026.11, 3]", '"[2026.10, 2026.11, 3]"'])
def test_an_item_in_json_keeps_its_zeros(for_each):
    job = {"name": "j", "type": "bash", "script": "a", "for_each": "@"}
    document = json.dumps({"kind": "Workflow", "name": "w", "jobs": [job]})
    assert items_of(document.replace('"@"', for_each)) == ["2026.10", "2026.11", "3"]
