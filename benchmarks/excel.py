"""Times an `excel` job beside pandas, and prints one line of JSON.

Run it from the checkout with `.venv/bin/python -m benchmarks.excel`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.api import Api, ok, workflow
from tests.support.stack import Stack, ask

PACKAGES = ["pandas", "openpyxl", "sqlalchemy", "psycopg[binary]", "xlsxwriter"]
TABLE = """create table orders (
    id bigint, customer integer, quantity integer, price numeric(10, 2), weight double precision,
    name text, city text, note text, day date, seen timestamp
)"""
# With shared strings and cell references, as Excel saves it.
WORKBOOK = """
import sys
from datetime import datetime, timedelta
import xlsxwriter

start = datetime(2020, 1, 1)
with xlsxwriter.Workbook(sys.argv[1], {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
    sheet = book.add_worksheet()
    sheet.write_row(0, 0, "id customer quantity price weight name city note day seen".split())
    for n in range(1, int(sys.argv[2]) + 1):
        numbers = [n, n % 9973, n % 50, n % 100003 / 100, n / 8]
        texts = [f"customer {n % 9973}", f"city {n % 97}", f"order number {n}"]
        dates = [start + timedelta(days=n % 2000), start + timedelta(minutes=7 * n)]
        sheet.write_row(n, 0, numbers + texts + dates)
"""
# It times itself, so that neither its start nor its imports count.
PANDAS = """
import sys, time
import openpyxl, pandas, psycopg, sqlalchemy

engine = sqlalchemy.create_engine(sys.argv[2].replace("postgresql:", "postgresql+psycopg:", 1))
started = time.monotonic()
pandas.read_excel(sys.argv[1]).to_sql("orders", engine, if_exists="append", index=False)
print(time.monotonic() - started)
"""


def install_pandas(folder: Path) -> Path:
    uv, python = Path(sys.executable).with_name("uv"), folder / "venv/bin/python"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "venv"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, *PACKAGES], check=True)
    return python


def by_headrace(api: Api, book: Path) -> float:
    """From the start of the upload to the reported end."""
    started = time.monotonic()
    ok(api.put("files/orders.xlsx", content=book.read_bytes()))
    run = api.start()
    while not run["ended_at"]:
        run = api.read(run, wait=100)
    assert run["state"] == "succeeded", run
    return time.monotonic() - started


def race(stack: Stack, python: Path, book: Path, rows: int, repeat: int) -> dict[str, float]:
    """The median seconds of each, taken in turns. Both must give the same table."""
    api, url = stack.api(), stack.new_database()
    ask(url, TABLE)
    target = {"connection": "target", "table": "orders"}
    job = {"name": "j", "type": "excel", "file": "orders.xlsx", "target": target}
    api.apply({"kind": "Connection", "name": "target", "url": url}, workflow(job))
    ways = {
        "pandas_s": lambda: float(subprocess.check_output([python, "-c", PANDAS, book, url])),
        "headrace_s": lambda: by_headrace(api, book),
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    sums = set()
    for _ in range(repeat):
        for name, load in ways.items():
            ask(url, "truncate orders")
            seconds[name].append(load())
            sums.update(ask(url, "select count(*), sum(hashtext(o::text)) from orders o"))
    assert [count for count, _ in sums] == [rows], sums
    return {name: round(statistics.median(each), 2) for name, each in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeat", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        python, book = install_pandas(Path(folder)), Path(folder, "orders.xlsx")
        subprocess.run([python, "-c", WORKBOOK, book, str(given.rows)], check=True)
        with Stack() as stack:
            found = race(stack, python, book, given.rows, given.repeat)
    faster = round(found["pandas_s"] / found["headrace_s"], 2)
    print(json.dumps({"rows": given.rows, **found, "times_faster": faster}))


if __name__ == "__main__":
    main()
