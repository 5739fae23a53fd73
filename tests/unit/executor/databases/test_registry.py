"""What every database's package must do, whichever database it is."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from headrace.sqltext.dialects import SCHEMES
from headrace_executor import databases
from headrace_executor.databases.engine import Engine
from headrace_executor.databases.registry import ENGINES

LIBRARIES = {
    *("asyncmy", "asyncpg", "clickhouse_connect", "duckdb", "jpype"),
    *("oracledb", "pymssql", "sqlite3", "trino"),
}


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_every_dialect_that_a_url_can_name_has_a_package_in_the_registry():
    packages = {each.parent.name for each in Path(*databases.__path__).glob("*/__init__.py")}
    named = {dialect.name for dialect in SCHEMES.values()} | {"unknown"}
    for_all = {"child", "data_checks", "generic", "jdbc", "lineage", "sql_analysis"}
    assert set(ENGINES) == named == packages - for_all


@pytest.mark.parametrize("name", ENGINES)
def test_each_part_that_an_engine_names_is_there(name):
    engine = ENGINES[name]
    parts = [engine.jar_driver, engine.reader, engine.writer, engine.prover]
    if name != "unknown":
        parts.append(engine.connector if engine.in_process else engine.driver)
    if engine.spark_jar:
        parts.append(engine.spark_access)
    for part in parts:
        assert not getattr(part(), "__abstractmethods__", None), part


def test_a_new_engine_that_overrides_nothing_can_read_write_and_prove_through_a_jar():
    engine = Engine()
    for part in (engine.jar_driver, engine.reader, engine.writer, engine.prover):
        assert inspect.isclass(part()), part
        assert not inspect.isabstract(part()), part


def test_the_runners_load_no_library_of_a_database():
    assert not LIBRARIES & modules_after("from headrace_executor.jobs import sql, sync")


def test_a_drivers_process_loads_only_its_own_library_and_no_definitions():
    loaded = modules_after(
        "from headrace_executor.databases.child_main import load_driver; load_driver('sqlite')"
    )
    assert loaded & {*LIBRARIES, "asyncio", "pydantic"} == {"sqlite3"}
