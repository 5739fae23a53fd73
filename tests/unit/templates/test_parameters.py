import pytest

from headrace.templates.render.renderer import Renderer
from headrace.templates.render.run_input import check_input, shown_params
from headrace.templates.scope import Given, Loop
from tests.unit.templates.scopes import failure, layers, scope, text

NUMBER = {"type": "number"}


def test_the_highest_layer_with_a_value_wins():
    stack = {name: {"x": name} for name in ("input", "job", "workflow", "workspace", "script")}
    for name in list(stack):
        assert text("${x}", **stack) == name
        del stack[name]


def test_a_declaration_without_a_value_falls_through_or_is_required():
    assert text("${x}", workflow={"x": {}}, script={"x": "low"}) == "low"
    assert "must give one" in str(failure("${x}", workflow={"x": {}}))


def test_a_jobs_params_refer_to_the_layers_below_it_and_to_input():
    stack = {"job": {"a": "${b}!", "b": "${a}?"}, "workflow": {"a": "1", "b": "2"}}
    assert text("${a} ${b}", **stack) == "2! 1?"
    assert text("${t}", job={"t": "t_${d}"}, workflow={"d": "1"}, input={"d": "9"}) == "t_9"


def test_a_scripts_values_see_the_job_but_the_workflows_do_not():
    stack = {"job": {"d": "job"}, "workflow": {"d": "run", "w": "${d}"}, "script": {"s": "${d}"}}
    assert text("${w} ${s} #{Job.getParam('d')}", **stack) == "run job job"
    assert "no parameter" in str(failure("${w}", workflow={"w": "${s}"}, script={"s": "1"}))


def test_the_workspaces_values_see_neither_input_nor_the_workflow():
    stack = {"input": {"a": "in"}, "workflow": {"a": "wf"}, "workspace": {"a": "ws", "b": "${a}"}}
    assert text("${a} ${b} #{Env.get('a')}", **stack) == "in ws ws"


def test_input_for_another_jobs_script_does_not_reach_this_one():
    assert text("${x}", input={"x": "in"}, workspace={"x": "ws"}) == "ws"


def test_an_item_reaches_a_jobs_params_but_not_the_workflows():
    loop = Loop(item="a", index=0, outside=False)
    assert text("${x}", job={"x": "${item}"}, loop=loop) == "a"
    assert "for_each" in str(failure("${x}", workflow={"x": "#{Loop.current}"}, loop=loop))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("${days} * 24", "72"),
        ("days / 2", "1.5"),
        ("007.50", "7.5"),
        ("#{days}", "3"),
        ("$[mm] + #{1 + 1}", "5"),
        ("${secret.port}", "5432"),
    ],
)
def test_a_numbers_value_is_an_expression(value, expected):
    workflow = {"days": "3", "n": {**NUMBER, "value": value}}
    assert text("${n}", workflow=workflow, secrets={"port": "5432"}) == expected


def test_a_bare_name_has_its_declared_type():
    workflow = {"n": {**NUMBER, "value": "4"}, "t": "${n}"}
    assert text("#{n + 1} #{t + 'x'} #{Job.getParam('n') + 1}", workflow=workflow) == "5 4x 5"


def test_input_inside_a_numbers_value_is_never_code():
    workflow = {"days": {}, "n": {**NUMBER, "value": "${days} * 24"}}
    assert "a number is needed" in str(failure("${n}", workflow=workflow, input={"days": "1+1"}))


def test_run_ids_are_given_in_values():
    assert text("${x}", workflow={"x": "$job_id/$instance_id"}, run_id="run-1") == "wf-1/run-1"


@pytest.mark.parametrize("supplier", ["job", "workflow", "workspace"])
def test_a_scripts_declaration_holds_whoever_supplies_the_value(supplier):
    script = {"t": {"type": "identifier"}, "c": {"choices": ["eu"]}, "k": {"masked": True}}
    good = Renderer(scope(script=script, **{supplier: {"t": "dw.t", "c": "eu", "k": "pw"}}))
    assert good.parameter("t").type == "identifier"
    assert good.parameter("c").chosen
    assert good.parameter("k").masked
    bad = {"script": script, supplier: {"t": "a b", "c": "us"}}
    assert "identifier" in str(failure("${t}", **bad))
    assert '(eu), not "us"' in str(failure("${c}", **bad))


@pytest.mark.parametrize(
    ("declaration", "given", "message"),
    [
        ({"value": "a", "constant": True}, "b", "is a constant"),
        ({"choices": ["eu", "us"]}, "EU", "one of its choices (eu, us)"),
        (NUMBER, "1+1", "must be a number"),
        (NUMBER, "1\n", "must be a number"),
        (NUMBER, "9" * 5000, "at most 1,000 digits"),
        ({"type": "identifier"}, "a;b", "must be an identifier"),
        ({}, "x" * 1_000_001, "longer than"),
        ({}, None, "must give one"),
    ],
    ids=range(8),
)
def test_bad_input_is_refused_with_its_name(declaration, given, message):
    input = {} if given is None else {"x": given}
    [error] = check_input(layers(input=input, workflow={"x": declaration}))
    assert error.startswith('parameter "x"')
    assert message in error


def test_input_names_only_what_the_workflow_or_script_declares():
    stack = {"workflow": {"day": "1"}, "workspace": {"bucket": "b"}, "script": {"s": {}}}
    misspelt, workspaces = check_input(layers(input={"dya": "", "bucket": "", "s": ""}, **stack))
    assert 'Did you mean "day"?' in misspelt
    assert "belongs to the workspace" in workspaces


def test_a_workspace_constant_yields_only_to_a_workflows_own_value():
    stack = {"input": {"x": "in"}, "workspace": {"x": {"value": "ws", "constant": True}}}
    assert "constant" in check_input(layers(workflow={"x": {}}, **stack))[0]
    assert text("${x}", workflow={"x": {}}, **stack) == "ws"
    assert check_input(layers(workflow={"x": "own"}, **stack)) == []


def test_a_numbers_choices_are_compared_by_value():
    stack = {"input": {"n": "1.50"}, "workflow": {"n": {**NUMBER, "choices": ["1.5"]}}}
    assert check_input(layers(**stack)) == []
    assert Renderer(scope(**stack)).parameter("n").data == 1.5


def test_a_preview_hides_what_is_masked_and_marks_what_only_the_run_knows():
    workflow = {
        "key": {"value": "s3cr3t", "masked": True},
        "passed": {},
        "url": "https://x?k=${key}&t=${secret.token}",
        "cut": "#{key.substring(2)}",
        "from_secret": "#{url.substring(30)}",
        "file": "${yyyy}_$instance_id",
        "via": "/${file}",
        "count": {**NUMBER, "value": "${jobs.a.output} + 1", "choices": ["1"]},
        "start": "#{Job.startTime}",
    }
    given = {"passed": Given(text="s3cr3t", masked=True)}
    preview = scope(workflow=workflow, input=given, script={"table": "t_${from_the_job}"})
    assert shown_params(preview) == (
        {
            **dict.fromkeys(["key", "passed", "cut", "from_secret"], "***"),
            "url": "https://x?k=***&t=***",
            "file": "2024_<known at run time: $instance_id>",
            "via": "/2024_<known at run time: $instance_id>",
            "count": "<known at run time: ${jobs.a.output} + 1>",
            "start": "<known at run time: #{Job.startTime}>",
            "table": "t_<known at run time: ${from_the_job}>",
        },
        [],
    )


def test_a_parameters_error_is_reported_once_with_its_name():
    workflow = {
        "user": "${bad}",
        "bad": "x\n#{1/0}",
        "a": "${b}",
        "b": "${a}",
        "c": "${b}",
        "r": {},
    }
    assert shown_params(scope(workflow={**workflow, "fine": "1"})) == (
        {"fine": "1"},
        [
            'parameter "bad", line 2, column 4: #{1/0}: division by zero',
            "parameters form a cycle: b → a → b",
            'parameter "r" has no value, so the run must give one',
        ],
    )


def test_a_broken_workspace_parameter_stops_only_the_runs_that_use_it():
    workspace = {"bad": "#{1/0}", "good": "1"}
    assert shown_params(scope(workspace=workspace)) == ({"good": "1"}, [])
    assert '"bad"' in shown_params(scope(workspace=workspace, workflow={"x": "${bad}"}))[1][0]
