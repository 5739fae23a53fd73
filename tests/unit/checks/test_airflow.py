import json
import re

import pytest

from headrace.checks.validation import airflow_notes
from headrace.definitions.parsing.loader import load
from tests.unit.definitions.samples import EVERYTHING, catalog_of, headed, job, problems

YESTERDAY = "#{Job.getYesterday('yyyy-MM-dd')}"
ADVICE = {
    "{{ ds }}": YESTERDAY,
    "{{ds}}": YESTERDAY,
    "{{- ds | replace('-', '') -}}": YESTERDAY,
    "{{ ds_nodash }}": "#{Job.getYesterday('yyyyMMdd')}",
    "{{ data_interval_start }}": "#{Job.getYesterday('yyyy-MM-dd HH:mm:ss')}",
    "{{ (logical_date - macros.timedelta(hours=1)).hour }}": "#{Job.getPlanTime(",
    "{{ data_interval_end.isoformat() }}": "Write #{Job.getPlanTime('yyyy-MM-dd HH:mm:ss')}",
    "{{ macros.ds_add(ds, -1) }}": "addDays(Job.planTime, -2), 'yyyy-MM-dd')}",
    "{{ prev_ds_nodash }}": "addDays(Job.planTime, -2), 'yyyyMMdd')}",
    "{{ params.x }}": 'Write ${x}, and declare it under "params"',
    "{{ params['x'] }}": "Write ${x},",
    "{{ dag_run.conf.get('x', 1) }}": "Write ${x},",
    "{{ var.value.x }}": "Write ${x}, and declare it under the Workspace's",
    "{{ ti.xcom_pull('count')[0] }}": "Write ${jobs.count.output},",
    "{{ task_instance.xcom_pull(key='n', task_ids='count') }}": "Write ${jobs.count.output},",
    "{{ conn.db.host }}": "Define a Connection",
    "{{ dag.dag_id }}": "#{Job.name}",
    "{{ macros.uuid.uuid4() }}": "Coming from Airflow",
}


def notes(text):
    loaded = load(text, "f")
    assert loaded.problems == []
    return [str(note) for note in airflow_notes(loaded.documents)]


def script(code, type="bash"):
    return job(f"script: {json.dumps(code)}", type)


def test_a_leftover_template_is_noted_once_on_its_line_and_is_no_problem():
    text = job("script: |\n  cd /\n  echo {{ ds }}\n  echo {{ ds }}")
    assert problems(text) == []
    assert notes(text) == [
        'f:8: note: job "j" has Airflow\'s "{{ ds }}", which Headrace leaves as text. '
        f"Write {YESTERDAY} for a daily DAG with data intervals, "
        "or #{Job.getPlanTime('yyyy-MM-dd')} for the time that the schedule fires"
    ]


@pytest.mark.parametrize(("template", "advice"), ADVICE.items())
def test_a_note_says_what_to_write_and_that_is_valid(template, advice):
    (note,) = notes(script(f"echo {template}"))
    assert advice in note
    advised = " ".join(re.findall(r"[$#]\{.*?\}", note))
    jobs = f"""
        - {{name: count, type: bash, script: x}}
        - {{name: j, type: bash, after: count, script: {json.dumps(f"echo {advised}")}}}
    """
    assert problems(headed("params: {x: 1}", jobs), catalog_of("", secrets={"x"})) == []


@pytest.mark.parametrize(
    "text",
    [
        headed("params: {day: '{{ ds }}'}"),
        job("connection: db\nsql: select '{{ ds }}'::date", "sql"),
        job("url: http://h\njson: {a: [{b: '{{ ds }}'}]}", "http"),
        script("print(f'{1}', '{{ ds }}')", "python"),
        script("case $1 in 'f') echo '{{ ds }}';; esac"),
        "kind: Script\nname: s\nlanguage: bash\ntext: echo {{ ds }}",
    ],
)
def test_it_is_found_in_any_template(text):
    assert len(notes(text)) == 1


@pytest.mark.parametrize(
    "code",
    [
        "docker ps --format '{{.Names}} {{ .params.x }} {{json .}} {{range .ts}}{{ $ds }}{{end}}'",
        "echo ${{ params.x }} {{ var('day') }} {{ ref('ds') }} {{ dsn }} {{ params }} {{ dag }}",
        """print(f"{{ds}} {{ params.x }} {{{ds}}}", rf'{{ ts }}', f'{{"ds": {ds}}}')""",
        'print(f"""\n  "{{ ds }}"\n""")',
        "select '{{1,2},{3,4}}', '{{ds,ts},{a,b}}', '{{ds},{ts}}', '{{ds,ts}}', '{{ds}}'::text[]",
        '{"params": {"ds": {"ts": 1}}, "text": "{{\\"ds\\": 1}}"}',
    ],
)
def test_other_doubled_braces_are_left_alone(code):
    assert notes(script(code)) == notes(script(code, "python")) == []


def test_text_that_is_no_template_is_left_alone():
    assert notes(headed("description: This used {{ ds }}")) == notes(EVERYTHING) == []
