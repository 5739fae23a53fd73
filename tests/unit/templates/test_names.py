import pytest

from headrace.definitions.fields import Language
from tests.unit.definitions.samples import problems, workflow
from tests.unit.templates.scopes import given, returned, text

with_marks = pytest.mark.parametrize("name", ["बिक्री", "ยอดที่", "cafe\u0301"])


@with_marks
def test_a_name_with_combining_marks_is_read_in_every_form(name):
    within = {
        "workflow": {name: "1", "map": f'{{"{name}": 4}}'},
        "jobs": {name: returned("2")},
        "secrets": {name: "3"},
    }
    template = "${X} #{X + '!'} ${jobs.X.output} ${secret.X} #{JSONUtil.parse(map).X}"
    assert text(template.replace("X", name), **within) == "1 1! 2 3 4"
    assert text(f"echo ${{{name}}}", Language.BASH, **within) == "echo 1"


@with_marks
def test_an_identifier_may_hold_combining_marks(name):
    within = {"input": {"t": name}, "workflow": {"t": {"type": "identifier"}}}
    assert text("table ${t}", Language.SQL, **within) == f"table {name}"
    assert text("table sales_${t}", Language.SQL, **given(t=name)) == f"table sales_{name}"
    head = f"params: {{t: {{type: identifier, value: {name}}}}}\n"
    assert problems(workflow("- {name: j, type: bash, script: x}", head)) == []


@with_marks
def test_a_check_sees_a_reference_to_such_a_name(name):
    jobs = f"- {{name: j, type: bash, script: 'echo ${{jobs.{name}.output}}'}}"
    assert "which does not exist" in problems(workflow(jobs))[0]
