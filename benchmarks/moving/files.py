"""Postgres to Parquet, and Parquet and gzip CSV to Postgres."""

import shlex
import shutil
import subprocess
from pathlib import Path

import duckdb

from benchmarks.moving.bench import Bench, Figures
from benchmarks.moving.postgres import FROM_ORDERS, TO_ORDERS
from tests.support.api import ok

TYPES = {
    "id": "bigint",
    "customer": "integer",
    "amount": "decimal(12, 2)",
    "ratio": "double",
    "name": "varchar",
    "note": "varchar",
    "day": "date",
    "seen": "timestamp",
}


def csv_of(bench: Bench) -> Path:
    path = bench.folder / "orders.csv.gz"
    if not path.exists():
        copy = shlex.join(["psql", "-X", bench.source, "-c", "copy orders to stdout csv header"])
        with path.open("wb") as file:
            subprocess.run(f"{copy} | gzip -1", shell=True, stdout=file, check=True)
    return path


def csv_rows(bench: Bench) -> str:
    return f"read_csv('{csv_of(bench)}', header = true, columns = {TYPES})"


def checksum_of(rows: str) -> object:
    values = ", ".join(f"{name}::{kind}" for name, kind in TYPES.items())
    with duckdb.connect() as database:
        database.execute("set TimeZone = 'UTC'")
        return database.execute(f"select count(*), sum(hash({values})) from {rows}").fetchone()


def into_postgres(bench: Bench, path: Path) -> list[Figures]:
    """Headrace reads it as an uploaded file, so its time includes fetching it from the api."""
    if bench.wants("headrace"):
        with path.open("rb") as file:
            ok(bench.api.put(f"files/{path.name}", content=file))
    return bench.race(
        headrace=bench.sync({"file": path.name}),
        sling=bench.peers.sling("--src-stream", f"file://{path}", *TO_ORDERS, target=bench.target),
        dlt=bench.peers.dlt(str(path), bench.target),
    )


def csv_to_postgres(bench: Bench) -> list[Figures]:
    return into_postgres(bench, csv_of(bench))


def parquet_to_postgres(bench: Bench) -> list[Figures]:
    path = bench.folder / "orders.parquet"
    with duckdb.connect() as database:
        database.execute(f"copy (from {csv_rows(bench)}) to '{path}'")
    return into_postgres(bench, path)


def postgres_to_parquet(bench: Bench) -> list[Figures]:
    """Headrace writes an uploaded file, so its time includes sending it to the api."""
    folder, expected = bench.folder / "written", checksum_of(csv_rows(bench))
    path = folder / "orders.parquet"

    def reset() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        bench.api.delete("files/written.parquet")

    def is_exact(tool: str) -> bool:
        if tool == "headrace":
            with bench.api.stream("GET", "files/written.parquet") as got, path.open("wb") as file:
                file.writelines(got.raise_for_status().iter_bytes())
        found = checksum_of(f"read_parquet('{folder}/**/*.parquet')")
        assert found[0] == bench.rows, f"{tool} has written {found[0]} rows"
        return found == expected

    return bench.race(
        reset,
        is_exact,
        headrace=bench.sync(
            {"connection": "source", "table": "orders"}, {"file": "written.parquet"}
        ),
        sling=bench.peers.sling(
            *FROM_ORDERS,
            "--tgt-object",
            f"file://{path}",
            source=bench.source,
            SLING_DUCKDB_COMPUTE="false",  # to write with DuckDB, it would download an extension
        ),
        dlt=bench.peers.dlt(bench.source, str(folder)),
    )
