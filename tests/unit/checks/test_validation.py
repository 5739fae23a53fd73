import subprocess
import sys

import pytest

from headrace.checks.validation import check
from headrace.definitions.catalog import Wanted, mentions
from headrace.definitions.parsing.loader import load
from tests.unit.definitions.samples import (
    EVERYTHING,
    catalog_of,
    definitions,
    job,
    only_problem,
    problems,
    workflow,
)

STORED = catalog_of(EVERYTHING, secrets={"token"})


def bash(name, more=""):
    return f"- {{name: {name}, type: bash, script: x, {more}}}\n"


def runs(name, other):
    return workflow(f"- {{name: j, type: workflow, workflow: {other}}}", name=name)


def test_sound_definitions_have_no_problems_with_or_without_a_workspace():
    assert problems(EVERYTHING) == problems(EVERYTHING, None) == []


def test_a_missing_job_is_named_with_the_nearest():
    assert only_problem(workflow(bash("extract") + bash("load", "after: [extrct]"))) == (
        'f:5: job "load" waits for "extrct", which does not exist. Did you mean "extract"?'
    )


def test_each_cycle_is_shown_once():
    jobs = bash("a", "after: c") + bash("b", "after: a") + bash("c", "after: [b, a]")
    first, second = problems(workflow(jobs + bash("d", "after: [a, d]")))
    assert first.startswith("f:4:") and "a → c → b → a" in first
    assert second.startswith("f:7:") and "d → d" in second


def test_what_is_defined_twice_points_at_the_first():
    assert "the first is on line 4" in only_problem(workflow(bash("a") * 2))
    assert "the first is at f:1" in only_problem("kind: Workspace\n---\nkind: Workspace")


@pytest.mark.parametrize(
    ("type", "keys", "line", "cause"),
    [
        ("bash", "", 4, 'needs "script", "path", or'),
        ("bash", "script: ' '", 6, 'an empty "script"'),
        ("bash", "script: a\nwhen: failed", 7, 'but no "after"'),
        ("bash", "script: a\nmax_parallel: 2", 7, 'but no "for_each"'),
        ("bash", "script: a\nfor_each: a, b", 7, "is not a list"),
        ("bash", "script: a\npool: big one", 7, "is no name"),
        ("bash", "script: a\nparams: {a: b}", 7, "uses no stored script"),
        ("bash", "use: cleanup", 6, 'the script "cleanup" is sql'),
        ("bash", "script: a\nconnections: {DB: warehose}", 7, 'Did you mean "warehouse"?'),
        ("bash", "script: a\nenv: {A: b}\nconnections: {A: crm}", 8, "in both"),
        ("sql", "connection: warehouse\nsql: a\nuse: cleanup", 8, 'both "sql" and "use"'),
        ("sql", "connection: warehouse\nuse: cleanup@7", 7, '"cleanup@7", which does not exist'),
        ("sql", "connection: warehouse\nuse: cleanup\nparams: {cutof: a}", 8, 'mean "cutoff"?'),
        ("sql", "connection: postgresql://a:b@c\nsql: a", 6, "needs the name of a connection"),
        ("query", "connection: crm\nsql: a", 6, "starts with https://"),
        ("http", "connection: warehouse", 6, "needs a http:// or https:// connection"),
        ("http", "", 4, 'needs "url" or "connection"'),
        ("http", "url: /a", 6, "must start with http://"),
        ("http", "connection: crm\njson: 0\nbody: b", 8, "a request has one body"),
        ("http", "connection: crm\nexpect: [20x]", 7, "such as 200"),
        ("http", "connection: crm\nheaders: {A B: c}", 7, "a header's name"),
        ("workflow", "workflow: chld", 6, 'Did you mean "child"?'),
        ("workflow", "workflow: child", 4, 'gives no value for "file"'),
        ("workflow", "workflow: w", 6, "w → w"),
        ("workflow", "workflow: daily-sales\nparams: {schema: a}", 7, "is a constant"),
        ("workflow", "workflow: daily-sales\nparams: {region: a}", 7, 'must be "eu" or "us"'),
        ("bash", "script: |\n  a\n\n  echo ${secret.tokn}", 9, 'Did you mean "token"?'),
        ("bash", "script: |\n  company=a\n  echo ${company}", 8, "assigns company"),
        ("bash", "for_each: [1]\nscript: item=a; echo ${item}", 7, "assigns item"),
        ("bash", "script: |\n  a\n  rm -r x/${company//-/}", 8, "company as a bash variable"),
        ("bash", "script: echo ${company:0:4}", 6, "company as a bash variable"),
        ("bash", "script: echo $((company + 1))", 6, "company as a bash variable"),
        ("bash", "script: echo ${#company}", 6, "company as a bash variable"),
        ("bash", "script: |\n  cat <<E\n  $company\n  E", 8, "company as a bash variable"),
        ("bash", 'for_each: [1]\nscript: echo "$item"', 7, "Only exactly ${item} is"),
        ("bash", "script: a\nif: '#{Job.getPlanTime(yyyy) > 1}'", 7, "date pattern in quotes"),
        ("bash", "script: a\nif: '#{OBSUtil.isExistOBSPath(1)}'", 7, "Do that in a job"),
        ("bash", "script: a\nretry: 3", 7, "such as {max: 3"),
        ("bash", "script: a\nwhen: all_done", 7, 'Did you mean "finished"?'),
        ("bash", "script: a\ntrigger_rule: a", 7, 'Did you mean "when"?'),
        ("bash", "script: echo ${jobs.j.output}", 6, 'only its "fail_if" can'),
        ("bash", "script: echo ${jobs.k.output}", 6, 'the job "k", which does not exist'),
        ("bash", "script: a\nargs: ['${item}']", 7, 'each item of a "for_each"'),
        ("bash", "script: a\nfor_each: [1]\nif: '${item}'", 8, 'each item of a "for_each"'),
        ("bash", "script: a\nif: 1 == 1", 7, "true or false"),
        ("bash", "script: a\nif: '#{1 +}'", 7, 'in "if" of job "j", #{1 +}'),
        ("sql", "connection: warehouse\nsql: |\n  a\n  '${buckt}'", 9, 'Did you mean "bucket"?'),
        ("sql", "connection: warehouse\nsql: >\n  a\n  b\n\n  ${c}\n  d", 11, 'reads "c"'),
        ("sql", "connection: warehouse\nsql: a\n  b\n  ${c}", 9, 'reads "c"'),
    ],
)
def test_a_job_that_cannot_work_says_where_and_why(type, keys, line, cause):
    problem = only_problem(job(keys, type), STORED)
    assert problem.startswith(f"f:{line}: ")
    assert cause in problem


@pytest.mark.parametrize(
    "keys",
    [
        "script: company=a; echo ${company^^}",
        "script: while read -r company; do echo $company; done",
        "script: for company in a b; do echo $company; done",
        "script: for ((company = 0; company < 2; company++)); do echo $company; done",
        "script: jq --arg company ${company} '.[$company]'",
        "script: |\n  cat <<'E'\n  $company\n  E\n  # $company",
        "script: echo $${company:-none} \\$company $${company}",
        "script: company=$1; echo ${company:-none}",
        "script: echo ${company:-none}\nenv: {company: '${company}'}",
        "script: |\n  echo a # ${company:-none}",
        "script: yyyymmdd=$(date +%Y%m%d); echo ${yyyymmdd}",
        "script: ((++company)); echo company $company",
        "script: declare -A m; m[company]=1; echo company",
        "script: . ./settings; echo $company",
        "script: echo $company\nenv: {company: '${company}'}",
    ],
)
def test_a_variable_that_may_be_set_is_the_scripts_own_despite_a_parameter_of_its_name(keys):
    assert problems(job(keys, "bash"), STORED) == []


@pytest.mark.parametrize(
    "script",
    [
        *(f"echo ${{company{form}}}" for form in (":-x", "-x", ":=x", ":+x", "+x", ":?x", "[@]")),
        *(f"echo ${{company{form}}}" for form in ("^^", "//a/b", "%x", "#x", ":0:4", "@Q", "[0]")),
        "echo ${#company}",
        "company=${company:-x}; echo $company",
        "company=$(date -d ${company:-x})",
        ". ./settings; echo ${company:-x}",
        "bash -c 'echo ${company:-x}'",
    ],
)
def test_a_parameter_with_one_of_bashs_operators_is_refused(script):
    problem = only_problem(job(f"script: |\n  {script}", "bash"), STORED)
    assert problem.startswith("f:7: ")
    assert "Only exactly ${company} is the parameter" in problem


def test_a_business_date_that_bash_would_take_for_a_variable_is_answered_with_its_form():
    assert "write ${yyyymmdd-0}" in only_problem(job("script: echo ${yyyymmdd}", "bash"))


def test_a_parameter_with_an_operator_is_refused_in_the_value_of_another():
    text = job("script: a", "bash") + "params: {a: b, c: '/${a:-x}/'}\n"
    assert "takes no operator" in only_problem(text)


def test_a_stored_script_that_takes_a_parameter_for_a_variable_is_refused_where_it_is_used():
    script = "kind: Script\nname: s\nlanguage: bash\ntext: echo $day\nparams: {day: a}\n---\n"
    assert "reads day as a bash variable" in only_problem(script + job("use: s", "bash"))


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ("a: {value: x, choices: [y, z]}", 'must be "y" or "z"'),
        ("a: {value: a b, type: identifier}", "must be an identifier"),
        ("a: {value: 1 +, type: number}", 'in parameter "a"'),
        ("a: {type: number, choices: [1, x]}", "choice 2"),
        ("a: {constant: true}", "no run can set it"),
        ("a: {value: x, masked: true, choices: [x]}", "shown in clear"),
        ("a: {value: 2 * 3, masked: true, type: number}", "a plain number"),
        ("a: '${b}', b: '#{a}'", "a → b → a"),
        ("a: '${jobs.k.output}'", "does not exist"),
    ],
)
def test_a_parameter_that_cannot_work_says_why(params, cause):
    assert cause in only_problem(workflow(bash("j"), f"params: {{{params}}}\n"))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:hunter2/x@h/d",
        "postgresql://u:12/hunter2@h/d",
        "https://u:hunter2#x@h",
        "postgresql://u:hunter2%ff@h",
        "host=h password=hunter2",
    ],
)
def test_a_url_whose_password_cannot_be_found_is_refused_without_showing_it(url):
    problem = only_problem(f"kind: Connection\nname: c\nurl: {url}")
    assert problem.startswith('f:3: the "url"') and "hunter2" not in problem


@pytest.mark.parametrize(
    "url",
    ["postgresql://u@a:1,[::1]:2/d?user=a@b", "postgresql:///d", "s3://${bucket}", "${bucket}/a"],
)
def test_unusual_but_sound_urls_pass(url):
    assert problems(f"kind: Connection\nname: c\nurl: {url}", STORED) == []


def test_a_job_reads_only_jobs_that_it_waits_for_however_indirectly():
    reads = "args: '${jobs.a.output}'"
    chain = bash("a") + bash("b", "after: a") + bash("c", f"after: b, {reads}")
    assert problems(workflow(chain)) == []
    assert 'Add "a" to its "after"' in only_problem(workflow(chain + bash("d", reads)))
    through = workflow(bash("a") + bash("b", "args: '${p}'"), "params: {p: '${jobs.a.output}'}\n")
    assert 'through the parameter "p"' in only_problem(through)


def test_a_loop_of_workflows_is_found_through_stored_ones():
    stored = catalog_of(
        "---\n".join([runs("b", "c"), runs("c", "a"), workflow(bash("j"), name="a")])
    )
    assert "a → b → c → a" in only_problem(runs("a", "b"), stored)


def test_the_batch_wins_over_the_workspace():
    text = (
        job("connection: crm\nsql: a", "sql")
        + "---\nkind: Connection\nname: crm\nurl: postgres://h"
    )
    assert problems(text, STORED) == []


SCRIPT = "kind: Script\nname: s\nlanguage: sql\ntext: |\n  select 1,\n  '${day}'\n"
USES = "- {name: j, type: sql, connection: warehouse, use: s}"


def test_a_mistake_in_a_script_is_shown_once_on_the_scripts_own_line():
    assert only_problem(f"{SCRIPT}---\n{workflow(USES)}", STORED).startswith("f:6:")


def test_a_script_is_checked_again_for_each_job_that_uses_it():
    supplies = workflow(USES, "params: {day: a}\n", name="supplies")
    assert problems(f"{SCRIPT}---\n{supplies}", STORED) == []
    problem = only_problem(f"{SCRIPT}---\n{supplies}---\n{workflow(USES)}", STORED)
    assert problem.startswith('f:17: the script "s" of job "j" reads "day"')
    assert "line 2, column 2 of the script" in problem


def test_offline_what_a_workspace_could_supply_is_a_note():
    jobs = (
        "- {name: a, type: sql, connection: c, sql: '${p} ${secret.k}'}\n"
        "- {name: b, type: sql, connection: c, use: s}\n"
        "- {name: d, type: workflow, workflow: other}"
    )
    documents = load(workflow(jobs), "f").documents
    assert [problem.note for problem in check(documents, None)] == [True] * 5
    assert [problem.note for problem in check(documents, STORED)] == [False] * 6


def test_many_notes_do_not_crowd_out_an_error():
    jobs = "".join(bash(f"j{n}", f"connections: {{A: c{n}}}") for n in range(300))
    found = check(load(workflow(jobs + bash("z", "args: '#{'")), "f").documents, None)
    assert [problem.line for problem in found if not problem.note] == [304]


def test_a_bad_job_hides_none_of_its_workflows_other_problems():
    jobs = (
        "- {name: a, type: sql, after: b, connection: none, sql: x, timeout: soon}\n"
        "- {name: b, type: spark, after: [a, gone]}"
    )
    found = "\n".join(problems(workflow(jobs)))
    for cause in ("duration", '"spark"', "a → b → a", '"gone"', 'connection "none"'):
        assert cause in found
    assert found.count("\n") == 4


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("after: [count]", "aftr: [count]"),
        ("after: [count]", "after: {a: b}"),
        ("- name: count", "- nme: count"),
        ("type: query", "type: qery"),
        ("type: query", "typ: query"),
        ("type: query", "type: teradata"),
        ("for_each: [eu, us]", "for_each: {a: b}"),
        ("use: cleanup", "use: [a]"),
        ("kind: Connection", "kind: Conection"),
        ("kind: Connection", "knd: Connection"),
        ("url: postgresql:", "url: a: postgresql:"),
        ("language: sql", "language: pascal"),
        ('params: {cutoff: "2020-01-01"}', "params: [cutoff]"),
        ("params: {bucket", "params: @{bucket"),
        ("params:\n  day", "parms:\n  day"),
        ("constant: true, type", "constant: maybe, type"),
        ("jobs:\n  - name: count", "tasks:\n  - name: count"),
    ],
)
def test_one_mistake_causes_no_false_ones_elsewhere(right, wrong):
    assert right in EVERYTHING
    assert len(problems(EVERYTHING.replace(right, wrong, 1))) == 1


def test_a_long_chain_and_a_wide_join_pass():
    chain = [bash(f"j{n}", f"after: j{n - 1}, args: '${{jobs.j0.output}}'") for n in range(1, 5000)]
    join = bash("end", f"after: [{', '.join(f'j{n}' for n in range(5000))}]")
    assert problems(workflow("".join([join, *reversed(chain), bash("j0")]))) == []


def test_thousands_of_mistakes_give_the_first_hundred():
    found = problems(workflow("".join(bash(f"job{n}", f"after: jb{n}") for n in range(3000))))
    assert len(found) == 101
    assert found[99].endswith('Did you mean "job99"?')
    assert "only the first 100" in found[100]


def test_mentions_names_all_that_a_definition_needs():
    jobs = (
        "- {name: a, type: sql, connection: '${db}', use: s@2, params: {p: '${secret.k}'}}\n"
        "- {name: b, type: bash, script: 'echo $${secret.no}', connections: {A: c}}\n"
        "- {name: d, type: workflow, workflow: other}"
    )
    [found] = definitions(workflow(jobs, "params: {db: {choices: [x, y]}}\n"))
    assert mentions(found) == Wanted({"c", "x", "y"}, {"s@2"}, {"other"}, {"k"})


def test_validating_loads_no_heavy_library():
    code = (
        "import sys; from headrace.checks.validation import check;"
        "from headrace.definitions.parsing.loader import load;"
        "check(load(sys.stdin.buffer.read(), 'f').documents, None);"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], input=EVERYTHING.encode())
    assert not {b"sqlglot", b"sqlalchemy", b"httpx", b"tree_sitter", b"re2"} & set(modules.split())
