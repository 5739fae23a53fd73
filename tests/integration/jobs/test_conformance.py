"""What every job type must do. A new type adds its cases to `cases`."""

import json
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import psutil
import pytest

from headrace_executor.jobs import TYPES
from tests.support.api import job, workflow
from tests.support.dbt.shop import environment_files
from tests.support.functions import Gate, define_functions
from tests.support.snapshots import apply_project
from tests.support.spark import upload
from tests.support.stack import ask
from tests.support.waiting import eventually

SECRET = "hunter2-Zq9"


@dataclass
class Cases:
    succeeds: dict
    output: object
    fails: dict
    """With the word "broken" in its error."""
    hangs: dict
    at_work: Callable[[], bool]
    """Whether the job that hangs is at work, seen from outside Headrace."""
    tells: dict
    """Gives back `${secret.s}`."""
    fails_telling: dict


def bash_cases(request, tag):
    return Cases(
        {"script": "echo 42"},
        "42",
        {"script": "echo broken >&2; exit 3"},
        {"script": f"exec -a {tag} sleep 600"},
        lambda: has_process(tag),
        {"script": 'echo "${secret.s}" >&2; echo "${secret.s}"'},
        {"script": 'echo "${secret.s}" >&2; false'},
    )


def python_cases(request, tag):
    return Cases(
        {"script": "print(42)"},
        "42",
        {"script": "raise ValueError('broken')"},
        {"script": "import time; time.sleep(600)", "args": [tag]},
        lambda: has_process(tag),
        {"script": "print('${secret.s}')"},
        {"script": "raise ValueError('${secret.s}')"},
    )


def sql_cases(request, tag, output=None):
    url = request.getfixturevalue("warehouse")
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep' and query like %s"

    def sql(text):
        return {"connection": "warehouse", "sql": text}

    return Cases(
        sql("select 42"),
        output,
        sql("select broken"),
        sql(f"select pg_sleep(600), '{tag}'"),
        lambda: bool(ask(url, sleeping, f"%{tag}%")),
        sql("do $$begin raise notice '%', '${secret.s}'; end$$; select '${secret.s}'"),
        sql("select '${secret.s}'::int"),
    )


def prql_cases(request, tag):
    as_sql = sql_cases(request, tag)

    def prql(value):
        return {"connection": "warehouse", "prql": f"from [{{n = 1}}] | select {{v = {value}}}"}

    return Cases(
        prql("42"),
        42,
        prql('s"broken"'),
        prql(f"""s"pg_sleep(600)::text || '{tag}'" """),
        as_sql.at_work,
        prql('"${secret.s}"'),
        prql('("${secret.s}" | as int)'),
    )


def http_cases(request, tag):
    site = request.getfixturevalue("site")
    query = {"key": "${secret.s}"}
    return Cases(
        {"url": site.on("/good", (200, "42"))},
        "42",
        {"url": site.on("/bad", (500, "broken"))},
        {"url": site.on("/slow", "hang")},
        lambda: site.waiting > 0,
        {"url": site.on("/tell", (200, SECRET)), "query": query},
        {"url": site.on("/refuse", (403, SECRET)), "query": query},
    )


def notify_cases(request, tag):
    api, mail = request.getfixturevalue("api"), request.getfixturevalue("mail")
    refusals = {"bad": "550 broken", "slow": "hang", "echo": f"550 {SECRET}"}
    mail.refusals = {f"{name}@example.com": answer for name, answer in refusals.items()}
    for name in ("good", *refusals):
        api.apply({"kind": "Notifier", "name": name, "url": mail.url(f"{name}@example.com")})
    return Cases(
        {"notifier": "good", "text": "42"},
        None,
        {"notifier": "bad", "text": "42"},
        {"notifier": "slow", "text": "42"},
        lambda: mail.waiting > 0,
        {"notifier": "good", "subject": "${secret.s}", "text": "${secret.s}"},
        {"notifier": "echo", "text": "${secret.s}"},
    )


def sync_cases(request, tag):
    url = request.getfixturevalue("warehouse")
    ask(url, "create table copied (n integer)")
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep' and query like %s"

    def copy(sql):
        return {
            "source": {"connection": "warehouse", "sql": sql},
            "target": {"connection": "warehouse", "table": "copied"},
        }

    return Cases(
        copy("select generate_series(1, 42) as n"),
        42,
        copy("select 'broken' as n"),
        copy(f"select length('{tag}' || pg_sleep(600)) as n"),
        lambda: bool(ask(url, sleeping, f"%{tag}%")),
        copy("select length('${secret.s}') as n"),
        copy("select '${secret.s}' as n"),
    )


def excel_cases(request, tag):
    api, url = request.getfixturevalue("api"), request.getfixturevalue("warehouse")
    ask(url, "create table loaded (n integer check (length(pg_sleep(n)::text) = 0))")
    sleeping = (
        "select 1 from pg_stat_activity where wait_event = 'PgSleep' and datname = current_catalog"
    )

    def load(name, text, **keys):
        assert api.put(f"files/{name}", content=text).is_success
        return {"file": name, "target": {"connection": "warehouse", "table": "loaded"}, **keys}

    return Cases(
        load("good.csv", "n\n" + "0\n" * 42),
        42,
        load("bad.csv", "n\n0\nbroken"),
        load("slow.csv", "n\n600"),
        lambda: bool(ask(url, sleeping)),
        load("tell.csv", f"n,s\n0,1\n0,{SECRET}", columns=["n"], sheet="${secret.s}"),
        load("refuse.csv", f"n\n0\n{SECRET}", sheet="${secret.s}"),
    )


def spark_app_cases(request, tag):
    """None starts a SparkContext, which takes seconds and is tested elsewhere."""
    api = request.getfixturevalue("api")

    def program(name, text, *args):
        return {"program": upload(api, f"{name}.py", f"import os, sys\n{text}"), "args": args}

    return Cases(
        program("good", """print('headrace:result\\n[["n"], [42]]\\nheadrace:end')"""),
        42,
        program("bad", "raise ValueError('broken')"),
        program("slow", f"os.execv('/bin/sleep', ['{tag}', '600'])"),
        lambda: has_process(tag),
        program("tell", "print(sys.argv[1])", "${secret.s}"),
        program("refuse", "raise ValueError(sys.argv[1])", "${secret.s}"),
    )


def spark_sql_cases(request, tag, container=None):
    api, gate = request.getfixturevalue("api"), Gate(request.getfixturevalue("gate_folder"))
    define_functions(api)
    holding = {"functions": ["hold"]}
    if container:
        api.apply({"kind": "Container", "name": container, **holding})

    def sql(text, **keys):
        return {"sql": text, **({"container": container} if container else keys)}

    return Cases(
        sql("select 42"),
        42,
        sql("select broken"),
        sql(gate.sql, **holding),
        gate.is_held,
        sql("select '${secret.s}'"),
        sql("select cast('${secret.s}' as int)"),
    )


def dbt_cases(request, tag):
    api, as_sql = request.getfixturevalue("api"), sql_cases(request, tag)
    files = environment_files(request.getfixturevalue("scratch")) | {
        "dbt_project.yml": "name: one\nmodels: {+materialized: table}",
        "models/one.sql": "{{ log(env_var('SQL'), info=true) }} {{ env_var('SQL') }}",
    }
    api.apply = partial(apply_project, api, files)

    def model(sql):
        return {"connection": "warehouse", "env": {"SQL": sql}}

    return Cases(
        model("select 42 as n"),
        None,
        model("select broken"),
        model(f"select '{tag}' as tag from pg_sleep(600)"),
        as_sql.at_work,
        model("select '${secret.s}' as s"),
        model("select '${secret.s}'::int as n"),
    )


MAKERS = {
    "bash": bash_cases,
    "python": python_cases,
    "sql": sql_cases,
    "query": lambda request, tag: sql_cases(request, tag, output=42),
    "prql": prql_cases,
    "http": http_cases,
    "sync": sync_cases,
    "excel": excel_cases,
    "notify": notify_cases,
    "spark_app": spark_app_cases,
    "spark_sql": spark_sql_cases,
    "spark_container_sql": lambda request, tag: spark_sql_cases(request, tag, "warm"),
    "dbt": dbt_cases,
}
SLOW = {"dbt": pytest.param("dbt", marks=pytest.mark.wide)}  # tests/integration/dbt has the like


def has_process(tag):
    return any(tag in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))


@pytest.fixture(
    params=[*(SLOW.get(each, each) for each in TYPES), "bash on a node", "python on a node"]
)
def subject(request):
    return request.param


@pytest.fixture
def kind(subject):
    return subject.split()[0]


@pytest.fixture(scope="module")
def warm_api(stack):
    with closing(stack.api()) as client:
        yield client
        client.post("containers/warm/stop")


@pytest.fixture
def api(api, request, kind):
    """The cases of a container share a workspace, and so its start."""
    return request.getfixturevalue("warm_api") if kind == "spark_container_sql" else api


@pytest.fixture
def cases(request, subject, kind):
    made = MAKERS[kind](request, uuid.uuid4().hex)
    if subject.endswith("on a node"):
        request.getfixturevalue("node")
        for keys in (made.succeeds, made.fails, made.hangs, made.tells, made.fails_telling):
            keys["node"] = "box"
    return made


def test_it_succeeds(api, do, kind, cases):
    done = do(kind, **cases.succeeds)
    assert (done["state"], done["output"]) == ("succeeded", cases.output)
    assert api.logs(done["run"], "j", stream="submit").strip()
    assert api.logs(done["run"], "j", stream="run").strip()


def test_it_fails_and_says_why(do, kind, cases):
    done = do(kind, **cases.fails)
    assert (done["state"], done["failure"]) == ("failed", "error")
    assert "broken" in done["error"]


def test_it_times_out(do, kind, cases):
    done = do(kind, timeout="1s", **cases.hangs)
    assert (done["state"], done["failure"]) == ("failed", "timeout")
    eventually(lambda: not cases.at_work(), 2)


def test_it_is_cancelled(api, kind, cases):
    api.apply(workflow({"name": "j", "type": kind, **cases.hangs}))
    run = api.start()
    eventually(cases.at_work, 150)
    api.command(run, "cancel")
    assert job(api.finish(run), "j")["state"] == "cancelled"
    eventually(lambda: not cases.at_work(), 2)


@pytest.mark.parametrize("ending", ["succeeded", "failed"])
def test_it_leaks_no_secret(api, do, kind, cases, ending):
    api.secret("s", SECRET)
    done = do(kind, **(cases.tells if ending == "succeeded" else cases.fails_telling))
    assert done["state"] == ending
    logs = api.logs(done["run"], "j")
    table = api.get(f"runs/{done['run']['id']}/jobs/j/result").text
    assert "***" in (done["error"] or logs)
    assert SECRET not in json.dumps(done) + logs + table
