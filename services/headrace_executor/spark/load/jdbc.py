"""Tells Spark's driver how to reach a database by JDBC, and what to read there."""

from typing import Any

from headrace.definitions.kinds.connection import Connection
from headrace.sqltext.dialects import dialect_of
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.spark_access import SparkAccess
from headrace_executor.databases.registry import engine_of
from headrace_executor.loading.from_database.database_source import (
    DatabaseSource,
    explaining_source_errors,
)
from headrace_executor.rows.source import Pair


def may_read(connection: Connection) -> bool:
    dialect = dialect_of(connection.url)
    return dialect is not None and engine_of(dialect).spark_jar is not None


def is_reachable(session: Session) -> bool:
    return engine_of(session.dialect).spark_jar is not None and access_of(session).is_possible()


def access_of(session: Session) -> SparkAccess:
    return engine_of(session.dialect).spark_access()(session)


async def login_to(session: Session) -> dict[str, Any]:
    jar = engine_of(session.dialect).spark_jar
    assert jar is not None
    url, properties = await access_of(session).login()
    return {
        "dialect": session.dialect.name,
        "driver": jar.class_name,
        "url": url,
        "properties": properties | {"password": session.address.password},
    }


async def reads_of(source: DatabaseSource, pairs: list[Pair]) -> dict[str, Any]:
    """What the driver needs to read those cells."""
    reader, access = source.reader, access_of(source.reader.session)
    cells = ", ".join(f"{reader.text_of(p.source)} AS c{n}" for n, p in enumerate(pairs))
    with explaining_source_errors():
        login = await login_to(reader.session)
        start, snapshot = await access.task_start()
        await reader.begin([], source.rows)
        splits = bool(snapshot) and source.count > 1
        shared = splits and await reader.sessions_for(source.count, source.rows, None) > 0
        parts = await source.parts(reader, shared=shared)
    return login | {
        "start": start,
        "snapshot": snapshot,
        "queries": [access.escaped(f"SELECT {cells} FROM {rows}") for rows in parts],
        "concurrency": source.at_once,
    }
