import json
import textwrap

import pytest

from tests.support.api import bash, error_of, job, ok, query, states, workflow
from tests.support.libraries import lend
from tests.support.snapshots import apply_project
from tests.support.waiting import eventually

TASKS = """
import asyncio, logging, multiprocessing, os, pathlib, sys, time
from datetime import date

def echo(**values):
    print("only logged")
    return values

async def typed(day: date, full: bool, big: int = 2**70):
    await asyncio.sleep(0)
    return {"weekday": day.weekday(), "full": full, "big": big, "half": big / 2**71}

def add_one(big: int):
    return big + 1

def double(n):
    logging.info("doubling %s", n)
    return 2 // n

def pooled(numbers):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.map(double, numbers)

def seen(token):
    started = open("/proc/self/cmdline").read() + open("/proc/self/environ").read()
    files = [path.read_bytes() for path in pathlib.Path().rglob("*") if path.is_file()]
    print(token)
    return [token in started, any(token.encode() in each for each in files), token]

def waits(folder: pathlib.Path):
    print("printed")
    logging.getLogger("tasks").info("logged")
    while not (folder / "go").exists():
        time.sleep(0.02)

def nothing():
    os.chdir("/")
    print("42")

def large():
    return ["x" * 1000] * 2000

async def raises():
    return {}["total"]

def yields():
    yield 1

def exits():
    sys.exit(0)

def vanishes():
    os._exit(0)
"""
FRAMES = """
from __future__ import annotations
from pathlib import Path
import pyarrow as pa

def make(first: int, note: str = "") -> pa.Table:
    return pa.table({"id": range(first, first + 3000), "note": [note] * 3000})

def count(each: list[pa.Table], whole: pa.RecordBatchReader, rows: list[dict], file: Path,
          skipped: pa.Table | None):
    ids = whole.read_all()["id"].to_pylist()
    return [list(map(len, each)), ids == list(range(6000)), repr(rows), file.is_file(), skipped]
"""


@pytest.fixture(autouse=True)
def modules(api):
    for name, text in (("tasks.py", TASKS), ("frames.py", FRAMES)):
        ok(api.put(f"files/{name}", content=textwrap.dedent(text)))


def call(name, function=None, values=None, **keys):
    function = function or f"tasks:{name}"
    files = [function.partition(":")[0] + ".py"]
    written = {"name": name, "type": "python", "call": function, "with": values or {}}
    return written | {"files": files} | keys


def test_a_function_gets_its_arguments_and_returns_its_result(api):
    hostile = "${jobs.typed.table} ${secret.token}'\"); raise SystemExit(1) #"
    api.secret("token", "hunter2-hunter2")
    passed = {"map": "${jobs.typed.output}", "n": "${n}", "text": "${note}", "in": ["n=${n}", 1.0]}
    api.apply(
        workflow(
            call("typed", None, {"day": "${day}", "full": "${full}"}),
            call("echo", None, passed, after=["typed"]),
            call("add_one", None, {"big": str(2**70)}),
            call("pooled", None, {"numbers": [1, 2]}),
            call("seen", None, {"token": "${secret.token}"}),
            call("nothing"),
            call("large"),
            params={
                "day": "2027-01-05",
                "full": "false",
                "note": "",
                "n": {"type": "number", "value": "2.5"},
            },
        )
    )
    run = api.run(params={"note": hostile})
    assert run["state"] == "succeeded", run
    typed = {"weekday": 1, "full": False, "big": str(2**70), "half": 0.5}
    echoed = {"map": typed, "n": 2.5, "text": hostile, "in": ["n=2.5", 1.0]}
    assert job(run, "echo")["output"] == echoed
    assert api.logs(run, "echo", stream="run") == "only logged\n"
    assert job(run, "add_one")["output"] == str(2**70 + 1)
    assert job(run, "pooled")["output"] == [2, 1]
    assert "INFO:root:doubling 2" in api.logs(run, "pooled")
    assert job(run, "seen")["output"] == [False, False, "***"]
    assert "hunter2" not in json.dumps(run) + api.logs(run, "seen")
    assert 'token = "***"' in api.logs(run, "seen", stream="submit")
    assert job(run, "nothing")["output"] is None
    assert "so no job can read it" in api.logs(run, "large", stream="submit")


def test_a_call_that_goes_wrong_says_where_and_why(api):
    run = api.run_jobs(
        call("raises"),
        call("pooled", None, {"numbers": [0]}),
        call("yields"),
        call("exits"),
        call("vanishes"),
        call("typed", None, {"day": "2027-01-05", "full": "perhaps"}),
        call("misspelt", "tasks:eccho"),
        call("absent", "shop.tasks:echo", files=[]),
    )
    line = TASKS.splitlines().index('    return {}["total"]') + 1
    assert error_of(run, "raises") == f"line {line} of tasks.py, in raises: KeyError: 'total'"
    log = api.logs(run, "raises", stream="run")
    assert log.startswith(f'Traceback (most recent call last):\n  File "tasks.py", line {line}')
    assert "headrace" not in log
    assert "of tasks.py, in double: ZeroDivisionError" in error_of(run, "pooled")
    assert error_of(run, "yields").startswith("tasks:yields returned a generator, whose code")
    assert error_of(run, "exits").startswith("sys.exit(0) was called before tasks:exits returned")
    assert error_of(run, "vanishes").startswith("the process ended before tasks:vanishes returned")
    assert error_of(run, "typed") == 'tasks:typed needs true or false as "full", not "perhaps"'
    assert error_of(run, "misspelt").endswith('tasks.py has no "eccho". Did you mean "echo"?')
    assert "No module named 'shop'. List its package" in error_of(run, "absent")


def test_what_a_function_prints_and_logs_is_shown_while_it_runs(api, scratch):
    api.apply(workflow(call("waits", None, {"folder": str(scratch)})))
    run = api.start()
    api.job_when(run, "waits", "running")
    eventually(lambda: {"printed", "INFO:tasks:logged"} <= set(api.logs(run, "waits").split()))
    (scratch / "go").touch()
    assert api.finish(run)["state"] == "succeeded"


def test_frames_and_a_querys_table_reach_the_function_that_asks_for_them(api, warehouse, scratch):
    api.secret("token", "hunter2-hunter2")
    env = lend(scratch, "pyarrow")
    tables = {"each": "make", "whole": "make", "rows": "ask", "file": "ask", "skipped": "never"}
    values = {name: f"${{jobs.{other}.table}}" for name, other in tables.items()}
    after = {"after": ["make", "ask", "never"], "when": "none_failed"}
    run = api.run_jobs(
        call("make", "frames:make", {"first": "${item}"}, for_each=[0, 3000], env=env),
        query("ask", "select 1.10::numeric(5, 2) as price, date '2027-01-04' as day"),
        query("never", "select 1", **{"if": "false"}),
        call("count", "frames:count", values, env=env, **after),
        bash("rows", "echo '${jobs.make.output}'", after=["make"]),
        call("leaks", "frames:make", {"first": 0, "note": "${secret.token}"}, env=env),
    )
    assert states(run)["count"] == "succeeded", error_of(run, "count")
    rows = "[{'price': Decimal('1.10'), 'day': datetime.date(2027, 1, 4)}]"
    assert job(run, "count")["output"] == [[3000, 3000], True, rows, True, None]
    assert job(run, "rows")["output"] == "[3000,3000]"
    assert 'a frame with a secret in its column "note"' in error_of(run, "leaks")


def test_a_projects_function_is_called_and_its_error_names_the_projects_file(api):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/prices.py": "def of(name):\n    return {'tea': '${price}'}[name]",
        "jobs.py": "from shop import prices\ndef price(name):\n    return prices.of(name)",
    }
    jobs = [call(name, "jobs:price", {"name": name}, files=[]) for name in ("tea", "jam")]
    apply_project(api, files, workflow(*jobs, params={"price": "1"}))
    run = api.run()
    assert job(run, "tea")["output"] == "${price}"
    assert error_of(run, "jam") == "line 2 of src/shop/prices.py, in of: KeyError: 'jam'"


def test_a_function_is_called_on_a_node(api, node):
    run = api.run_jobs(call("add_one", None, {"big": "1"}, node="box"), call("raises", node="box"))
    assert job(run, "add_one")["output"] == 2
    assert error_of(run, "raises").endswith("of tasks.py, in raises: KeyError: 'total'")
