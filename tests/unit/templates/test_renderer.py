import subprocess
import sys
from datetime import UTC, datetime

import pytest

from headrace.definitions.fields import Language
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.jobs.http import HttpJob
from headrace.definitions.kinds.connection import Connection
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.render.run_input import check_input, shown_params
from headrace.templates.scope import Loop, Response, Upstream
from tests.unit.templates.scopes import failure, given, in_job, queried, returned, scope, text

KEY = {"value": "s3cr3t", "masked": True}
JOBS = {
    "count": returned("7"),
    "fan": returned(["a", "é"]),
    "query": queried([["a", 1], ["b", None]]),
    "broke": Upstream(state="failed"),
    "left": Upstream(state="absent"),
    "leaky": returned("***", changed="masked"),
    "long": queried([["a", 1]], truncated=True),
    "secretive": queried([["a", 1]], masked=True),
}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("${jobs.count.output} #{${jobs.count.output} + 1}", "7 8"),
        ("${jobs.fan.output} #{${jobs.fan.output}[1]}", '["a","é"] é'),
        ("#{JSONUtil.parse(${jobs.fan.output}).size() + ${jobs.fan.output}.size()}", "4"),
        ("${jobs.query.output} ${jobs.long.output}", "a a"),
        ("#{empty ${jobs.broke.output} && empty Job.getNodeOutput('broke')}", "true"),
        ("#{Job.getNodeOutput('query')}", '[["a","1"],["b",null]]'),
        ("#{Job.getNodeOutput('count').length()}", "1"),
        ("#{Job.getNodeRows('query')[0][1] + 1}", "2"),
        ("${qing.query.result_data}", '[["name","n"],["a","1"],["b",null]]'),
        ("#[[get_table_value('${qing.query.result_data}', 2, 1, 'sample')]]", "b"),
        ("#[[get_json_value('${qing.left.result_data}', 'a', 'sample')]]", "sample"),
        ("#[[get_regex_value(via, '(a)', 'sample')]]", "sample"),
        ("#{Job.getNodeStatus('count')} #{Job.getNodeStatus('broke')}", "success fail"),
        ("#{Job.getNodeStatus('left')}", "skip"),
    ],
)
def test_upstream_jobs_can_be_read(template, expected):
    assert text(template, jobs=JOBS, workflow={"via": "${jobs.left.output}"}) == expected


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("${jobs.cuont.output}", 'Did you mean "count"?'),
        ("${jobs.broke.output}", "null"),
        ("${jobs.left.output}", "not in this run"),
        ("${jobs.leaky.output}", "held a secret"),
        ("#{Job.getNodeRows('long')}", "truncated"),
        ("${qing.long.result_data}", "truncated"),
        ("#{Job.getNodeOutput('secretive')}", "held a secret"),
        ("#{Job.getNodeRows('count')}", "no table"),
        ("#[[get_json_value(${jobs.broke.output}, 'a', 'sample')]]", "nothing at that path"),
        ("#{Loop.offset}", "for_each"),
        ("#{Response.status}", "poll"),
        ("${secret.absent}", 'no secret "absent"'),
    ],
)
def test_what_is_missing_or_not_whole_cannot_be_read(template, message):
    assert message in str(failure(template, jobs=JOBS))


def test_a_run_knows_its_names_and_start():
    run = in_job(timezone="Asia/Shanghai", start_time=datetime(2024, 3, 2, tzinfo=UTC))
    template = (
        "#{Job.name} #{Job.projectId} #{Job.startTime} ${qing.work_name} ${qing.work_id}"
        " ${qing.work_instance_id} ${qing.workflow_id} ${qing.workflow_instance_id}"
    )
    expected = "sales ws-1 2024-03-02 08:00:00 load wf-1.load run-1.load wf-1 run-1"
    assert text(template, within=run) == expected


def test_an_item_is_a_declared_parameter_in_a_loop():
    loop = Loop(item={"n": 2}, index=1, outside=False, items=[0, {"n": 2}])
    template = "${item} ${item.n} ${dlf.item.n} #{item.n + Loop.offset} #{Loop.dataArray.size()}"
    assert text(template, loop=loop) == '{"n":2} 2 2 3 2'
    assert text("echo ${item.n}", Language.BASH, loop=loop) == "echo 2"
    assert text("echo ${item}", Language.BASH) == "echo ${item}"


@pytest.mark.parametrize(
    ("template", "outside"),
    [
        *(("${own} #{now()}", False), ("#{true ? own : x}", False), ("${item}", True)),
        *(("${x}", True), ("a${via}", True), ("#{x == 'a' ? 'yes' : 'no'}", True)),
        *(("#{Job.getParam('via').length()}", True), ("#{Job.getParam(x)}", True)),
        *(("#{Loop.current}", True), ("#{Response.json.a}", True), ("${jobs.count.output}", True)),
        *(("#{Job.getNodeRows('query')[0][0]}", True), ("#{empty Event.data}", True)),
    ],
)
def test_whatever_is_computed_from_outside_text_is_outside(template, outside):
    run = scope(
        input={"x": "own"},
        workflow={"x": {}, "own": "1", "via": "-${x}"},
        jobs=JOBS,
        loop=Loop(item="a", index=0, outside=True),
        response=Response(status=200, text='{"a": 1}'),
    )
    assert Renderer(run).value(template).outside is outside


def test_only_a_choice_itself_is_chosen():
    workflow = {"r": {"choices": ["eu"]}, "alias": "${r}", "more": "${r}x"}
    renderer = Renderer(scope(input={"r": "eu"}, workflow=workflow))
    templates = ["${r}", "${alias}", "${more}", "${r}${r}", "#{r + 'x'}"]
    assert [renderer.value(each).chosen for each in templates] == [True, True, False, False, False]


def test_masked_values_and_what_comes_of_them_are_noted_and_hidden():
    renderer = Renderer(scope(workflow={"key": KEY, "day": "mon"}, secrets={"token": "t0k"}))
    template = "echo ${day} '#{Job.getParam('key').toUpperCase()} ${{ secret.token }}'"
    assert renderer.render(template, Language.BASH) == "echo mon 'S3CR3T t0k'"
    assert renderer.shown(template, Language.BASH) == "echo mon '*** ***'"
    assert renderer.condition("#{key != ''}")
    assert renderer.hidden == {"s3cr3t", "S3CR3T", "t0k"}


@pytest.mark.parametrize(
    "template",
    [
        *("#{key * 2}", "#{key.toUpperCase() ? 1 : 2}", "#{JSONUtil.parse(key)}", "${typed}"),
        *("#{key.substring(9)}", "#{JSONUtil.path('1', key + '*')}", "${chosen}", "${broken}"),
        *("#{DateUtil.parseDate(key, 'yyyy')}", "#{Job.getNodeOutput(key)}", "${key}"),
        *("#{get_regex_value(key, '(x)')}", "#{get_regex_value('a', '(' + key)}"),
        "#{Job.getParam(key)}",
    ],
)
def test_no_error_quotes_a_masked_value(template):
    workflow = {
        "key": KEY,
        "typed": {"value": "${key}", "type": "number"},
        "chosen": {"value": "x", "choices": ["s3cr3t"], "masked": True},
        "broken": {"value": "#{s3cr3t!}", "masked": True},
        "s3cr3t": {},
    }
    with pytest.raises(TemplateError) as raised:
        Renderer(scope(workflow=workflow)).condition(template)
    assert "s3cr3t" not in str(raised.value).lower()
    assert "is 6" not in str(raised.value)


def test_refused_input_for_a_masked_parameter_is_not_quoted():
    run = scope(input={"pin": "s3cr3t"}, workflow={"pin": {"type": "number", "masked": True}})
    expected = ['parameter "pin": it must be a number such as 12 or -1.5']
    assert check_input(run.params) == shown_params(run)[1] == expected


def test_a_condition_is_true_or_false_after_trimming():
    renderer = Renderer(scope())
    assert renderer.condition(" #{1 < 2}\n") is True
    assert renderer.condition("false") is False
    with pytest.raises(TemplateError, match='true or false, not "1 < 2"'):
        renderer.condition("#{1} < 2")


def test_a_whole_reference_in_json_keeps_its_type():
    workflow = {"n": {"type": "number", "value": "1.5"}, "t": "5", "q": '"'}
    data = {"${t}": ["${n}", "${t}", "${n}${q}", "#{null}", "#{1/4 > 0}", "${jobs.fan.output}", 1]}
    rendered = Renderer(scope(workflow=workflow, jobs=JOBS)).json(data)
    assert rendered == {"5": [1.5, "5", '1.5"', None, True, ["a", "é"], 1]}


def test_json_loses_no_digit_that_was_given():
    data = ["#{12345678901234567.89}", "#{123456789012345678901}", "#{1/3}"]
    assert Renderer(scope()).json(data) == ["12345678901234567.89", 123456789012345678901, 1 / 3]


def test_input_cannot_replace_another_json_key():
    with pytest.raises(TemplateError, match="same as an earlier one"):
        Renderer(scope(**given(k="role"))).json({"role": "user", "${k}": "admin"})


@pytest.mark.parametrize(
    ("for_each", "items", "outside"),
    [
        (["a", {"y": "${yyyy}"}], ["a", {"y": "2024"}], False),
        (["${x}"], ['a","b'], True),
        ('["${x}", ${yyyy}]', ['a","b', 2024], True),
        ("#{StringUtil.split('a,b', ',')}\n", ["a", "b"], False),
        ("#{Job.getNodeRows('query')}", [["a", 1], ["b", None]], True),
        ("${list}", [1, 2], True),
    ],
)
def test_for_each_gives_a_list(for_each, items, outside):
    value = Renderer(scope(jobs=JOBS, **given(x='a","b', list="[1, 2]"))).items(for_each)
    assert (value.data, value.outside) == (items, outside)


@pytest.mark.parametrize(
    ("for_each", "message"),
    [
        ("a,b", "must give a JSON list"),
        ("#{1}", "not a number"),
        (["${key}"], "masked"),
        ("${key}", "masked"),
        ([0] * 100_001, "the most is 100,000"),
    ],
)
def test_for_each_refuses_anything_else(for_each, message):
    with pytest.raises(TemplateError, match=message):
        Renderer(scope(workflow={"key": KEY})).items(for_each)


def test_a_jobs_fields_are_rendered_but_for_its_control_fields():
    control = {"name": "a", "type": "http", "if": "${no}", "connection": "${no}"}
    control["poll"] = {"url": "${no}", "until": "${no}"}
    job = HttpJob(**control, url="/${x}", headers={"A": "${x}"}, json={"k": "${x}"})
    expected = HttpJob(**control, url="/a%20b", headers={"A": "a b"}, json={"k": "a b"})
    assert Renderer(scope(**given(x="a b"))).fields(job) == expected


def test_a_connections_fields_are_rendered():
    connection = Connection(
        kind="Connection", name="c", url="https://${host}/", password="${secret.pw}"
    )
    renderer = Renderer(scope(workspace={"host": "db"}, secrets={"pw": "p'w"}))
    rendered = renderer.fields(connection)
    assert (rendered.url, rendered.password, renderer.hidden) == ("https://db/", "p'w", {"p'w"})


def test_an_error_in_a_field_names_the_field_line_and_column():
    job = BashJob(name="a", type="bash", script="true", args=["", "a\n #{1/0}"])
    with pytest.raises(TemplateError) as raised:
        Renderer(scope()).fields(job)
    assert str(raised.value) == "args[1], line 2, column 5: #{1/0}: division by zero"


def test_references_in_comments_are_not_even_parsed():
    assert text("select 1 -- #{1 +} ${no}", Language.SQL) == "select 1 -- #{1 +} ${no}"


def test_regular_expressions_and_quoting_are_loaded_only_when_used():
    program = (
        "import sys, headrace.templates.render.renderer, headrace.templates.analysis.linter\n"
        "print([name for name in sys.modules if name == 're2' or 'quoting' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
