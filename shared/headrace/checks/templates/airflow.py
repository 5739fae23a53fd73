"""Finds Airflow's templates, such as `{{ ds }}`, and says what to write in their place."""

import re
from collections.abc import Iterator

from headrace.checks.findings import Finding, job_title, title
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import quoted
from headrace.definitions.template_fields import templates_of

# An f-string is matched only to be passed over: its doubled braces are text.
F_STRING = r"""(?<![\w'"%./-])(?i:fr?|rf)(?:(\"\"\"|''')(?s:.*?)\1|(["'])(?:\\.|[^\\\n])*?\2)"""
# Not `${{ … }}`, and not a Postgres array such as '{{ds}}'::text[].
BRACES = r"(?<![${])\{\{-?(?P<inside>[^{}]{1,300}?)-?\}\}(?!'::\w+\[)"
CANDIDATE = re.compile(f"{F_STRING}|{BRACES}")
VARIABLE = re.compile(r"[\s(]*+([a-z_]\w*+)(?:\s*+\Z|[.\[(]|\s*+[|+~]|\s+(?:-|if|or)\s)")
QUOTED_NAME = r"""['"]([\w.-]+)['"]"""
MEMBER = re.compile(
    rf"(?:params|conf|value|json)(?:\.(?!get\()(\w+)|(?:\[|\.get\()\s*{QUOTED_NAME})"
)
PULLED_TASK = re.compile(rf"xcom_pull\(\s*(?:.*task_ids\s*=\s*)?{QUOTED_NAME}")
ADDED_DAYS = re.compile(r"macros\.ds_add\(\s*ds\s*,\s*(?:days\s*=\s*)?([+-]?[0-9]{1,5})\s*\)")

DATE, TIME = "yyyy-MM-dd", "yyyy-MM-dd HH:mm:ss"
INTERVAL_STARTS = {
    "ds": DATE,
    "ds_nodash": "yyyyMMdd",
    "ts": TIME,
    "ts_nodash": "yyyyMMddHHmmss",
    "logical_date": TIME,
    "execution_date": TIME,
    "data_interval_start": TIME,
}
INTERVAL_ENDS = {
    "next_ds": DATE,
    "next_ds_nodash": "yyyyMMdd",
    "next_execution_date": TIME,
    "data_interval_end": TIME,
}
DAYS_FROM_DS = {"prev_ds": -1, "yesterday_ds": -1, "tomorrow_ds": 1}
DAILY = "for a daily DAG with data intervals"
OTHERS = {
    "conn": 'Define a Connection, and name it in the job\'s "connection" or "connections"',
    "macros": 'See "Coming from Airflow" in the manual',
    "dag_run": 'See "Coming from Airflow" in the manual',
    "ti": 'See "Coming from Airflow" in the manual',
    "task_instance": 'See "Coming from Airflow" in the manual',
    "dag": "For the workflow's name, write #{Job.name}",
}


def airflow_templates(document: Document) -> Iterator[Finding]:
    """Each distinct one is reported once, at its first place in the definition."""
    definition, seen = document.definition, set()
    texts = [(path, text) for path, text, _ in templates_of(definition)]
    if isinstance(definition, Script):
        texts.append((("text",), definition.text))
    for path, text in texts:
        for found in CANDIDATE.finditer(text) if "{{" in text else ():
            inside = (found["inside"] or "").strip()
            if inside in seen or not (advice := advice_for(inside)):
                continue
            seen.add(inside)
            subject = title(document)
            if isinstance(definition, Workflow) and path[0] == "jobs":
                subject = job_title(document, int(path[1]), definition.jobs[int(path[1])].name)
            message = f"{subject} has Airflow's {quoted(found[0])}, which Headrace leaves as text"
            yield Finding(path, message, found.start(), advice=advice)


def advice_for(expression: str) -> str | None:
    """None unless it starts with one of Airflow's variables."""
    if not (variable := VARIABLE.match(expression)):
        return None
    name, member = variable[1], MEMBER.search(expression)
    key = member and (member[1] or member[2])
    if pattern := INTERVAL_STARTS.get(name):
        return (
            f"Write #{{Job.getYesterday('{pattern}')}} {DAILY}, "
            f"or #{{Job.getPlanTime('{pattern}')}} for the time that the schedule fires"
        )
    if pattern := INTERVAL_ENDS.get(name):
        return f"Write #{{Job.getPlanTime('{pattern}')}}"
    if (days := DAYS_FROM_DS.get(name.removesuffix("_nodash"))) is not None:
        return shifted_day(days, "yyyyMMdd" if name.endswith("_nodash") else DATE)
    if name == "macros" and (added := ADDED_DAYS.search(expression)):
        return shifted_day(int(added[1]), DATE)
    if key and name in ("params", "dag_run"):
        return f'Write ${{{key}}}, and declare it under "params"'
    if key and name == "var":
        return (
            f'Write ${{{key}}}, and declare it under the Workspace\'s "params". '
            f"For a password, write ${{secret.{key}}}"
        )
    if name in ("ti", "task_instance") and "xcom_pull" in expression:
        task = pulled[1] if (pulled := PULLED_TASK.search(expression)) else "NAME"
        return f'Write ${{jobs.{task}.output}}, and list that job in "after"'
    return OTHERS.get(name) if f"{name}." in expression else None


def shifted_day(days_from_ds: int, pattern: str) -> str:
    date = f"DateUtil.addDays(Job.planTime, {days_from_ds - 1})"
    return f"Write #{{DateUtil.format({date}, '{pattern}')}} {DAILY}"
