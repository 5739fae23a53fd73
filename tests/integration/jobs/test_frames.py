"""A frame is its job's whole table, for every reader."""

import hashlib
import io
import pickle
import re
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import psutil
import pyarrow.parquet as pq
import pytest

from tests.integration.loading.test_from_jobs import VALUES, load
from tests.support.api import bash, error_of, job, ok, query, workflow
from tests.support.libraries import lend
from tests.support.mail import files_of
from tests.support.stack import ask

MODULE = """
import hashlib, os
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from time import sleep
import pyarrow as pa

def many():
    return pa.table({"id": range(2500), "note": ["=1,2", None] * 1250})

def typed():
    return pa.table({
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "exact": [Decimal("12345678901234567890.123456789")],
        "words": ["a\\tb\\\\N\\n"],
        "day": [date(2027, 1, 4)],
        "hour": [time(2, 30)],
        "instant": [datetime(2027, 1, 4, 2, 30, 0, 1, UTC)],
        "took": pa.array([1500], pa.duration("ms")),
        "bytes": [b"\\0"],
        "list": [[1, None]],
        "struct": [{"a": "b"}],
        "alike": [[{"id": 1, "ID": 2}]],
        "wide": [Decimal("1" * 40)],
    })

def large():
    return pa.table({"noise": [os.urandom(1000) for _ in range(9000)]})

def long():
    return pa.table({"text": [os.urandom(500).hex() for _ in range(600_000)]})

def spoil(table: Path):
    digest = hashlib.md5(table.read_bytes()).hexdigest()
    table.write_bytes(b"spoilt")
    return digest

def late(gate):
    while not os.path.exists(gate):
        sleep(0.05)
    return pa.table({"a": [1]})

def count(rows: list[dict] | None):
    return len(rows or ())

def copy(table: Path):
    Path("table.parquet").write_bytes(table.read_bytes())
"""


@pytest.fixture
def call(api, scratch):
    ok(api.put("files/frames.py", content=MODULE))
    keys = {"type": "python", "files": "frames.py", "env": lend(scratch, "pyarrow")}
    return lambda name, **more: {"name": name, "call": f"frames:{name}"} | keys | more


def test_every_reader_of_a_large_frame_gets_all_of_it_or_an_error(api, call, warehouse, mail):
    api.apply({"kind": "Notifier", "name": "team", "url": mail.url()})
    tell = {"name": "tell", "type": "notify", "notifier": "team", "attach": [{"job": "many"}]}
    run = api.run_jobs(
        call("many"),
        load("load", "many"),
        tell | {"after": "many"},
        bash("each", for_each="#{Job.getNodeRows('many')}", after="many"),
    )
    assert (job(run, "many")["output"], job(run, "load")["output"]) == (2500, 2500)
    assert ask(warehouse, "select max(id), count(note) from t") == [(2499, 1250)]
    assert "a frame of 2,500 rows" in error_of(run, "each")
    preview = api.result(run, "many")
    assert (len(preview["rows"]), preview["truncated"], preview["total_rows"]) == (1000, True, 2500)

    def download(form):
        return api.get(f"runs/{run['id']}/jobs/many/result", params={"format": form})

    assert pq.read_table(io.BytesIO(download("parquet").content)).num_rows == 2500
    text = download("csv").text
    assert text.startswith('id,note\r\n0,"\'=1,2"\r\n1,\r\n') and text.endswith("\r\n2499,\r\n")
    assert files_of(mail.received[0]) == {"many.csv": text}
    assert download("xlsx").status_code == 422
    assert len(ok(api.get("audit", params={"action": "frame.download"}))["items"]) == 2


def test_a_frame_is_loaded_with_its_types_or_not_at_all(api, call, warehouse):
    names = [
        "unsigned",
        "exact",
        "words",
        "day",
        "hour",
        "instant",
        "took",
        "bytes",
        "list",
        "struct",
    ]
    run = api.run_jobs(
        call("typed"),
        load("load", "typed", columns=names),
        *(load(name, "typed", name, columns=[name]) for name in ("wide", "alike")),
    )
    assert job(run, "load")["output"] == 1, job(run, "load")["reason"]
    assert ask(warehouse, "select * from t") == [
        (
            *(2**64 - 1, Decimal("12345678901234567890.123456789"), "a\tb\\N\n"),
            *(date(2027, 1, 4), time(2, 30), datetime(2027, 1, 4, 2, 30, 0, 1, UTC)),
            *(timedelta(seconds=1.5), b"\0", [1, None], {"a": "b"}),
        )
    ]
    assert "more than 38 digits" in error_of(run, "wide")
    assert "keys that differ only in letter case" in error_of(run, "alike")


def test_no_reader_changes_the_frame_that_the_next_one_gets(api, call):
    spoil = call("spoil", **{"with": {"table": "${jobs.large.table}"}})
    run = api.run_jobs(
        call("large"), spoil | {"after": "large"}, spoil | {"name": "next", "after": "spoil"}
    )
    stored = api.get(f"runs/{run['id']}/jobs/large/result", params={"format": "parquet"}).content
    assert (
        job(run, "spoil")["output"] == job(run, "next")["output"] == hashlib.md5(stored).hexdigest()
    )


def test_a_result_that_is_late_or_left_out_never_reaches_a_job_as_none(api, call, scratch):
    (scratch / "open").touch()
    run = api.run_jobs(
        call("late", **{"with": {"gate": str(scratch / "open")}}),
        bash("between", after="late"),
        call("count", after="between", **{"with": {"rows": "${jobs.late.table}"}}),
        bash("echo", "echo ${jobs.late.output}", after="between"),
    )
    assert job(run, "count")["output"] == 1
    assert 'does not wait for job "late"' in error_of(api.run(only=["count"]), "count")
    (scratch / "open").unlink()
    api.command(run, "rerun", jobs=["late", "count", "echo"], downstream=False)
    for name in ("count", "echo"):
        assert 'job "late" has not ended' in api.job_when(run, name, "failed")["reason"]
    (scratch / "open").touch()
    api.finish(run)


def test_a_frame_comes_back_from_a_node(api, call, node):
    run = api.run_jobs(call("many", node="box"))
    assert job(run, "many")["output"] == 2500, run["reason"]


@pytest.mark.wide
def test_a_frame_is_loaded_and_written_as_csv_in_flat_memory(stack, api, call, warehouse):
    def most_memory(work):
        most, stack_process = 0, psutil.Process(stack.process.pid)
        with ThreadPoolExecutor() as pool:
            done = pool.submit(work)
            while not wait([done], timeout=0.1).done:
                for process in stack_process.children(recursive=True):
                    with suppress(psutil.Error):
                        if re.search("child_main|frame_csv|serve", " ".join(process.cmdline())):
                            most = max(most, process.memory_info().rss)
        return done.result(), most

    def csv_size():
        route = f"runs/{run['id']}/jobs/long/result"
        with api.stream("GET", route, params={"format": "exact-csv"}) as answer:
            return sum(map(len, answer.iter_bytes()))

    api.apply(workflow(call("long"), load("load", "long")))
    run, loading = most_memory(api.run)
    size, writing = most_memory(csv_size)
    assert (job(run, "load")["output"], size) == (600_000, len("text\r\n") + 600_000 * 1002)
    assert max(loading, writing) < size * 2 // 3


def test_a_querys_table_reaches_a_function_as_parquet_with_its_types(api, call, warehouse):
    keys = {"with": {"table": "${jobs.q.table}"}, "after": "q", "artifacts": "table.parquet"}
    run = api.run_jobs(query("q", f"{VALUES}, 1.50 as price"), call("copy", **keys))
    assert run["state"] == "succeeded", run["reason"]
    copied = api.get(f"runs/{run['id']}/jobs/copy/artifacts/table.parquet").content
    table = pq.read_table(io.BytesIO(copied))
    [row] = table.to_pylist()
    assert str(table.schema.field("day").type) == "date32[day]"
    assert (
        row.items()
        >= {
            "big": 9007199254740993,
            "exact": "12345678901234567890123456789012345678901.50",
            "price": Decimal("1.50"),
            "flag": True,
            "words": "a\tb\\N\n",
            "empty": "",
            "at": datetime(2027, 1, 4, 2, 30, 0, 123456),  # noqa: DTZ001
            "instant": datetime(2027, 1, 3, 21, tzinfo=UTC),
            "bytes": b"\0\xff",
            "list": ['a"', None],
        }.items()
    )


def test_a_querys_rows_need_no_package_and_are_those_of_its_parquet_file(api, call, warehouse):
    source = """
import dataclasses, importlib.util, pathlib, pickle

def bare(rows: list[dict]):
    assert not any(map(importlib.util.find_spec, ("pyarrow", "polars")))
    pathlib.Path("rows").write_bytes(pickle.dumps(rows))

def typed(rows: list[dataclasses.make_dataclass("Row", [("n", int)])]):
    return sum(row.n for row in rows)
"""
    ok(api.put("files/rows.py", content=source))
    more = "1.50 as price, array[1, null] as ns, array[true, false] as bs, '{}'::date[] as days"
    plain = {"type": "python", "files": "rows.py", "after": ["q", "ns"]}
    of_q, of_ns = "${jobs.q.table}", "${jobs.ns.table}"
    run = api.run_jobs(
        query("q", f"{VALUES}, {more}, current_date as today"),
        query("ns", "select generate_series(1, 3) as n"),
        call("copy", after="q", artifacts="table.parquet", **{"with": {"table": of_q}}),
        plain | {"name": "bare", "call": "rows:bare", "with": {"rows": of_q}, "artifacts": "rows"},
        plain | {"name": "typed", "call": "rows:typed", "with": {"rows": of_ns}},
    )
    assert run["state"] == "succeeded", run["reason"]
    jobs = f"runs/{run['id']}/jobs"
    [row] = pickle.loads(api.get(f"{jobs}/bare/artifacts/rows").content)
    file = io.BytesIO(api.get(f"{jobs}/copy/artifacts/table.parquet").content)
    [expected] = pq.read_table(file).to_pylist()
    assert (str(row.pop("nan")), row.pop("single")) == ("nan", 0.1)
    del expected["nan"], expected["single"]
    assert row == expected
    assert list(map(type, row.values())) == list(map(type, expected.values()))
    assert str(job(run, "typed")["output"]) == "6"
