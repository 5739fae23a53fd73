"""The classes that build definitions in Python."""

import json
import subprocess
import sys
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import mean
from zoneinfo import ZoneInfo

import pytest

import headrace
from headrace import (
    Bash,
    Connection,
    DefinitionError,
    Http,
    Parameter,
    Python,
    Retry,
    Schedule,
    Sql,
    Workflow,
)
from headrace.checks.validation import check
from headrace.definitions.fields import keys_of
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.kinds.registry import KINDS, to_body
from headrace.definitions.parsing.loader import load
from headrace.sdk.as_json import as_json
from headrace.sdk.models import MODELS, TAGS, argument_for

HERE = Path(__file__).read_text().splitlines()


def line_with(mark):
    [line] = (number for number, text in enumerate(HERE, 1) if text.endswith(f"# {mark}"))
    return line


def loaded(*definitions):
    [(file, text)] = as_json(definitions, None).items()
    found = load(text, file)
    assert found.problems == []
    return found.documents


def refusal(build):
    with pytest.raises(DefinitionError) as raised:
        build()
    [problem] = raised.value.problems
    assert problem.file == __file__
    return problem


def at_top():
    return 1


def test_every_kind_job_type_and_section_has_a_class_with_its_keys():
    assert {*KINDS.values(), *JOB_TYPES.values()} < set(MODELS.values())
    for name, model in MODELS.items():
        keys = set(map(argument_for, keys_of(model))) - set(TAGS.get(model, ()))
        assert set(getattr(headrace, name).__annotations__) == keys, "run: python docs/generate.py"
    assert all(getattr(headrace, name).__name__ == name for name in headrace.__all__)


def test_objects_mean_what_their_yaml_means():
    dw = Connection(name="dw", url="postgresql://dw/bi")
    get = Python(name="get", call=mean, with_={"data": (1, 2.5), "on": date(2027, 1, 4), "id": "7"})
    jobs = [
        get,
        Sql(name="sum", after=get, connection=dw, sql="select 1", if_="${a} > 1"),
        Http(name="tell", after={"sum", get}, url="http://a", json={"n": None}, expect=200),
    ]
    workflow = Workflow(
        name="w",
        timezone=ZoneInfo("Europe/Berlin"),
        params={"a": 2, "b": Parameter(choices=["x", "y"])},
        schedules=(Schedule(cron="0 2 * * *", start=datetime(2027, 1, 4, 2)) for _ in [1]),  # noqa: DTZ001
        late_after=timedelta(hours=1, seconds=1),
        jobs=jobs,
    )
    jobs.clear()
    [written] = load(
        """
        kind: Workflow
        name: w
        timezone: Europe/Berlin
        params: {a: 2, b: {choices: [x, y]}}
        schedules: [{cron: 0 2 * * *, start: 2027-01-04T02:00}]
        late_after: 1h1s
        jobs:
          - {name: get, type: python, call: "statistics:mean",
             with: {data: [1, 2.5], on: 2027-01-04, id: "7"}}
          - {name: sum, type: sql, after: [get], connection: dw, sql: select 1, if: "${a} > 1"}
          - {name: tell, type: http, after: [sum, get], url: "http://a", json: {n: null},
             expect: 200}
        """,
        "w.yaml",
    ).documents
    [built] = loaded(workflow, workflow)
    assert to_body(built.definition) == to_body(written.definition)


def test_a_wrong_argument_is_refused_at_its_own_line():
    problem = refusal(
        lambda: Bash(
            name="a",
            timeout="soon",  # timeout
        )
    )
    assert problem.line == line_with("timeout")
    assert (
        problem.message == '"timeout" of Bash "a" must be a duration such as 90s, 5m, 1h30m or 2d'
    )


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Bash(name="a", depends_on=["b"]), 'Did you mean "after"?'),
        (lambda: Bash(name="a", condition="x"), 'Did you mean "if_"?'),
        (lambda: Bash("a"), "by name"),
        (lambda: Bash(name="a", type="python"), "must be bash"),
        (lambda: Sql(name="a"), 'Sql "a" needs "connection"'),
        (lambda: Retry(max=-1), '"max" of Retry must be at least 0'),
        (lambda: Bash(name="a", retry=Schedule(cron="* * * * *")), "cannot hold a Schedule"),
        (lambda: Bash(name="a", timeout=timedelta(microseconds=1)), "at least 1ms"),
        (lambda: Python(name="a", with_={"x": Bash(name="b")}), "${jobs.b.output}"),
        (lambda: Python(name="a", with_={"x": float("nan")}), "holds nan"),
        (lambda: Python(name="a", with_={"x": object()}), "holds only text"),
        (lambda: Python(name="a", call=lambda: 1), "is a lambda"),
        (lambda: Python(name="a", call=partial(mean, [1])), "is a partial"),
        (lambda: Python(name="a", call=json.JSONEncoder().encode), "is not what importing"),
        (lambda: Python(name="a", call=at_top), "Move the function to a module of its own"),
        (lambda: Workflow(name="w", jobs=[]), "must not be empty"),
    ],
)
def test_a_refusal_says_what_to_do(build, words):
    assert words in refusal(build).message


def test_a_nested_function_is_refused():
    def inner():
        return 1

    assert (
        "is defined inside test_a_nested" in refusal(lambda: Python(name="a", call=inner)).message
    )


def test_an_object_cannot_be_changed():
    job = Bash(name="a", after=["b"])
    with pytest.raises(AttributeError, match="as you build it"):
        job.after = ["c"]
    assert (job.after, job.script) == (("b",), None)


def test_later_checks_name_the_line_of_the_key_and_of_the_text():
    early = Bash(
        name="early",
        script="true",
        after=[
            "late",
            "missing",  # missing
        ],
    )
    script = """
        echo one
        echo ${jobs.nobody.output} # nobody
    """
    late = Bash(
        name="late",
        script="""
            echo one
            echo ${jobs.unknown.output} # unknown
        """,
    )
    apart = Bash(name="apart", script=script)  # apart
    problems = check(loaded(Workflow(name="w", jobs=[late, apart, early])), None)
    assert {problem.line for problem in problems} == set(
        map(line_with, ["missing", "unknown", "apart"])
    )


def test_importing_headrace_loads_nothing_and_its_classes_load_no_server():
    program = """
import sys, json, headrace
print(json.dumps(list(sys.modules)))
from headrace import Client, Workflow
print(json.dumps(list(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    first, then = map(json.loads, printed.splitlines())
    assert [name for name in first if name.startswith(("headrace", "pydantic", "httpx"))] == [
        "headrace"
    ]
    servers = ("headrace_", "headrace.store", "headrace.broker", "headrace.service", "fastapi")
    assert [name for name in then if name.startswith((*servers, "sqlalchemy", "asyncpg"))] == []


@pytest.mark.wide
def test_mypy_checks_the_arguments(tmp_path):
    program = """\
from datetime import timedelta
from headrace import Bash, Client, Python, Retry, Schedule, Workflow
a = Bash(name="a", script="true", timeout=timedelta(1), retry=Retry(max=1, interval="5m"))
b = Python(name="b", call=print, with_={"n": 1}, after=[a, "c"], if_="true", env={"N": 1})
Workflow(name="w", jobs=[a, b], schedules=[Schedule(cron="* * * * *")], params={"n": 1})
state: str = Client().run("w", params={"n": 1}).wait().state
Bash(name="a", scrpt="true")
Bash(name="a", when="sometimes")
Workflow(name="w", jobs=[Retry(max=1)])
Workflow(name="w")
from headrace import Bsh
"""
    (tmp_path / "flows.py").write_text(program)
    command = [sys.executable, "-m", "mypy", "--strict", "flows.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {int(line.split(":")[1]) for line in said.splitlines() if ": error: " in line}
    assert wrong == {7, 8, 9, 10, 11}, said
