import json
from datetime import timedelta

import pytest

from headrace.definitions.kinds.registry import to_body
from headrace.definitions.parsing.loader import load, load_one
from headrace.definitions.parsing.tree import LARGEST_TEXT
from tests.unit.definitions.samples import (
    EVERYTHING,
    definitions,
    job,
    only_problem,
    problems,
    workflow,
)

BODIES = [to_body(each) for each in definitions(EVERYTHING)]


def first_job(keys, type="bash"):
    return definitions(job(keys, type))[0].jobs[0]


def test_each_document_knows_its_file_and_line():
    loaded = load(
        "# hello\n---\n---\nkind: Workspace\n---\n\n" + job("script: a") + "---", "a.yaml"
    )
    assert [(d.file, d.line) for d in loaded.documents] == [("a.yaml", 4), ("a.yaml", 7)]
    assert loaded.problems == []


@pytest.mark.parametrize(
    "data",
    [
        EVERYTHING.encode("utf-8-sig"),
        EVERYTHING.encode("utf-16"),
        EVERYTHING.replace("\n", "\r\n"),
        EVERYTHING.replace("\n", "\r"),
        EVERYTHING.replace("---", "\ufeff---"),
        "%YAML 1.2\n---\n" + EVERYTHING + "...\n",
        json.dumps(BODIES),
        json.dumps(BODIES, indent="\t", ensure_ascii=False).encode("utf-8-sig"),
        json.dumps(BODIES, indent=2)[:-1].rstrip() + ",\n]",
    ],
    ids=["bom", "utf-16", "crlf", "cr", "joined", "directive", "json", "tabs", "last-comma"],
)
def test_a_file_means_the_same_however_it_was_saved(data):
    assert definitions(data) == definitions(EVERYTHING)


@pytest.mark.parametrize(
    "text",
    ["no", "08", "007", "1.10", "1e3", "0x1F", "1_000", "18:00", "2027-01-04", "True", ".nan"],
)
def test_unquoted_text_stays_as_typed(text):
    found = first_job(f"script: {text}\nargs: [{text}]\nenv:\n  A: {text}")
    assert (found.script, found.args, found.env) == (text, [text], {"A": text})
    assert type(found.script) is str


def test_a_json_number_stays_as_typed_where_text_is_wanted():
    assert (
        definitions('{"kind": "Workspace", "params": {"v": 1.10}}')[0].params["v"].value == "1.10"
    )


def test_json_data_keeps_its_types_and_its_leading_zeros():
    written = '[1, -2.5, 1e3, 0x1F, "3", 007, 08, 00.5, +49, 1_000, no, true, ~, 18:00, {1: 2}]'
    meant = [1, -2.5, 1000.0, "0x1F", "3", "007", "08", "00.5", "+49", "1_000", "no", True, None]
    found = first_job(f"json: {written}\nfor_each: {written}", "http")
    meant += ["18:00", {"1": 2}]
    assert json.dumps(found.json_) == json.dumps(meant)
    assert json.dumps(found.for_each) == json.dumps([1, -2.5, "1e3", *meant[3:]])


@pytest.mark.parametrize("number", [".nan", "-.inf", "1e999", "1e-999", "9" * 25, "0." + "3" * 25])
def test_a_number_that_json_would_change_is_refused(number):
    assert "cannot keep as a number" in only_problem(
        job(f"url: http://a\njson: [{number}]", "http")
    )


def test_short_and_loose_forms_mean_what_they_say():
    found = first_job(
        "after: x\nmethod: post\nexpect: 404\noptional: yes\nheaders:\ntimeout: 1h 30m\n"
        "retry: {max: 08, on_timeout: off}",
        "http",
    )
    assert (found.after, found.method, found.expect, found.headers) == (["x"], "POST", ["404"], {})
    assert (found.optional, found.retry.max, found.retry.on_timeout) == (True, 8, False)
    assert found.timeout == timedelta(minutes=90)


@pytest.mark.parametrize("name", ["größe", "销售", "बिक्री", "ยอดเงิน", "2027"])
def test_a_name_may_be_in_any_script(name):
    assert definitions(workflow("- {name: j, type: bash}", name=name))[0].name == name


def test_a_merge_yields_to_the_keys_beside_it():
    jobs = "- &a {name: a, type: bash, script: x, pool: big}\n- {name: b, <<: *a, script: y}"
    second = definitions(workflow(jobs))[0].jobs[1]
    assert (second.name, second.script, second.pool) == ("b", "y", "big")


@pytest.mark.parametrize(
    ("keys", "line", "cause"),
    [
        ("script: a\n\tpool: b", 7, "Indent with spaces"),
        ("script: a\n\xa0\xa0pool: b", 7, "no-break spaces"),
        ("script: echo a: b", 6, 'holds ": "'),
        ("script: *.sh", 6, "starts with *"),
        ("script: @x", 6, "starts with @"),
        ("script: `date`", 6, "starts with `"),
        ("script: ! grep x", 6, "starts with !"),
        ("script: &x", 6, "starts with &"),
        ("script: - x", 6, "starts with -"),
        ("script: {{ x }}", 6, "starts with {"),
        ("script: { echo; }", 6, "starts with {"),
        ("script: [ -f x ] && y", 6, "starts with ["),
        ("script: [ -f x ]", 6, "must be text, not a list"),
        ("script: >out", 6, "starts on the next line"),
        ('script: "$A" b', 6, "follows a closing quote"),
        ('script: "a\npool: b', 6, "never closed"),
        ('script: "C:\\dir"', 6, "backslash"),
        ("script: a\nargs: [${x}]", 7, '["${day}"]'),
        ("script: a\nenv: {A: ${x}}", 7, '["${day}"]'),
        ("script: a\nenv: {A: b,c}", 7, "holds a comma"),
        ("script: a\nargs: [a\npool: b", 7, "is not closed"),
        ("script: a\npool\nargs: b", 7, "Add the colon"),
        ("script: a\nscript: b", 7, '"script" is given twice, first on line 6'),
        ("script: a\nif: #{true}", 7, "as a comment"),
        ("script: a\nif: #[[true]]", 7, "as a comment"),
        ("script: a\nif:\n  #{true}", 8, "as a comment"),
        ('script: echo "on #{Job.name}"', 6, "as a comment"),
        ("script: a\nargs: [\n  a,\n  #{1},\n  b]", 9, "as a comment"),
        ("script: a\nenv: {A: #{1}}", 7, "as a comment"),
        ("script: a\npool: #big", 7, "this key has no value"),
        ("script: a\0", 6, "NUL"),
        ('script: "a\\0"', 6, "NUL"),
        ("script: a\ud800", 6, "surrogate"),
        ('script: "\\ud800"', 6, "surrogate"),
        ("script: a\u2028b", 6, "U+2028"),
        ("script: a\ntimeot: 1", 7, 'unknown key "timeot". Did you mean "timeout"?'),
        ("script: a\ndepends_on: []", 7, 'Did you mean "after"?'),
        (
            "script: a\nretry: {mx: 1}",
            7,
            '"retry" of job "j" has an unknown key "mx". Did you mean',
        ),
        ("script: a\nretry: {max: 1, backoff: nan}", 7, "must be a number"),
        ("script: a\ntimeout: 1 30", 7, "must be a duration"),
        ("script: a\npoll_interval: 2h", 7, "must be from 1s to 1h"),
        ("script: a\nwhen: faild", 7, 'Did you mean "failed"?'),
        ("script: a\nenv:\n  A:", 8, 'write "" for empty text'),
        ("script: a\nenv:\n  A-B: c", 8, 'the key "A-B" in "env"'),
        ("use: a@b", 6, "cleanup@3"),
    ],
)
def test_a_mistake_gives_one_problem_with_its_line_and_cause(keys, line, cause):
    problem = only_problem(job(keys))
    assert problem.startswith(f"f:{line}: ")
    assert cause in problem


def test_an_expression_lost_after_a_dash_is_named():
    assert "f:8: YAML drops an unquoted #{" in problems(job("script: a\nargs:\n  - #{1}"))[0]


def test_real_comments_and_quoted_expressions_pass():
    keys = 'script: |\n  echo #{1}\n#{old: line}\nif: "#{true}" # was #{false}\n'
    keys += "args: a#{1}\npool: # none"
    assert first_job(keys).script == "echo #{1}\n"


def test_an_unknown_kind_or_type_names_the_nearest():
    assert only_problem("kind: workspace").endswith('Did you mean "Workspace"?')
    assert only_problem(job("script: a", "bsh")).endswith('"bsh". Did you mean "bash"?')
    assert 'needs "kind"' in only_problem("name: a")
    assert "a definition is a mapping" in only_problem("hello")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (
            '[\n\t{\n\t\t"kind": "Workspace",\n\t\t"zone": 1\n\t}\n]',
            "f:4: the workspace has an unkn",
        ),
        ('{"kind": "Workspace",\n"kind": "Workspace"}', 'f:2: the key "kind" is given twice'),
        ('{"kind": "Workspace"\n"timezone": "UTC"}', "f:2: this is not valid JSON"),
        ('{"kind": "Workspace"}\n{"kind": "Workspace"}', "f:2: this is not valid JSON"),
        (
            '// by hand\n{\n"kind": "Workspace"}',
            "f:1: this is not valid JSON at column 1: JSON has",
        ),
        ("kind:\xa0Workspace\ntimezone: UTC", "f:1: a no-break space"),
        ("kind: Workspace\ntimezone:\xa0UTC\nparams: {}", "f:2: a no-break space"),
        ("```yaml\nkind: Workspace\n```", "f:1: this line is a Markdown fence"),
        ('{"kind": "Workspace",\n"description": NaN}', "f:2: NaN is not a JSON value"),
        ('{"kind": "Workspace",\n"description": "\\udc00"}', "f:2: this text holds half"),
        ("kind: Workspace\ndescription: ü".encode("cp1252"), "f:2: this line is not UTF-8"),
    ],
)
def test_json_and_bytes_have_lines_too(text, start):
    assert only_problem(text).startswith(start)


@pytest.mark.parametrize(
    "line",
    [
        "password: [hunter2]",
        "password: *hunter2",
        "password: !hunter2",
        "password: &hunter2",
        "password: #hunter2",
        "password: hunter2: x",
        "password: {hunter2}",
        "password: x${hunter2}",
        "password: x#{hunter2",
        "pasword: hunter2",
        "options: {password:hunter2}",
        "options: {password: x,hunter2}",
        "headers: {'Authorization: hunter2': x}",
    ],
)
def test_no_problem_shows_a_password(line):
    found = problems(f"kind: Connection\nname: c\nurl: https://a\n{line}\n")
    assert found
    assert "hunter2" not in str(found)


def alias_bomb():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    return "\n".join(["a0: &a0 [x]", *levels])


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: b"#" * (LARGEST_TEXT + 1), "larger than 16 MiB"),
        (lambda: "[" * 100_000, "more than 64 deep"),
        (lambda: "a: " + "[" * 100_000, "more than 64 deep"),
        (lambda: f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "more than 64 deep"),
        (alias_bomb, "more than 500,000 keys and values"),
        (lambda: f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 200}]", "more than 16 MiB of text"),
        (lambda: "---\n" * 10_002, "more than 10,000 documents"),
        (lambda: json.dumps([{}] * 10_001), "more than 10,000 documents"),
        (lambda: workflow("- {}\n" * 10_001), "more than 10,000 entries"),
        (lambda: "a: &a [*a]", "none of that name"),
    ],
)
def test_a_file_past_a_limit_is_refused(make, limit):
    assert limit in only_problem(make())


def test_one_definition_may_leave_out_its_kind_and_name():
    body = '{"jobs": [{"name": "a", "type": "bash", "script": "x"}]}'
    [document] = load_one(body, "request", "Workflow", "daily").documents
    assert (document.definition.kind, document.definition.name) == ("Workflow", "daily")
    assert load_one(job("script: a"), "r", "Workflow", "x", rename=False).problems == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (job("script: a"), 'the name must be "daily"'),
        ("kind: Workspace", 'the kind must be "Workflow"'),
        (EVERYTHING, "there are 8 definitions"),
        ("", "there are 0 definitions"),
    ],
    ids=["name", "kind", "several", "none"],
)
def test_one_definition_must_be_the_one_that_was_asked_for(text, cause):
    [problem] = load_one(text, "request", "Workflow", "daily").problems
    assert cause in problem.message
