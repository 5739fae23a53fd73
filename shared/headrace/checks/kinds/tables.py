"""Checks a Table's connection, its name in the database, and the form of its checks."""

from collections.abc import Iterator
from datetime import timedelta

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.kinds.notifiers import check_alerts
from headrace.checks.uses import check_connection
from headrace.definitions.jobs.load import is_hive
from headrace.definitions.kinds.table import Table
from headrace.definitions.problems import Path, quoted
from headrace.definitions.sections.check import check_faults
from headrace.definitions.url_schemes import DATABASE
from headrace.sqltext.table_names import parts_of


def check_table(
    table: Table, subject: str, known: KnownDefinitions, *, whole: bool
) -> Iterator[Finding]:
    texts: dict[Path, str | None] = {("connection",): table.connection, ("table",): table.table}
    texts |= {("checks", at, "sql"): check.sql for at, check in enumerate(table.checks)}
    for path in (path for path, text in texts.items() if "${" in (text or "")):
        advice = "A Table belongs to no run, so write the value itself"
        yield Finding(path, f'{subject} has a template in "{path[-1]}"', advice=advice)
    connection = known.catalog.connections.get(table.connection)
    if not (connection and is_hive(connection.url)):
        yield from check_connection("connection", subject, table.connection, DATABASE, known)
    try:
        parts_of(table.table)
    except ValueError as error:
        yield Finding(("table",), f"{subject} has the table {quoted(table.table)}, which {error}")
    if table.fresh_within == timedelta(0):
        message = f'{subject} has "fresh_within: 0", so it would always be stale'
        yield Finding(("fresh_within",), message, advice="Write a time such as 26h")
    yield from check_alerts(table.alerts or [], ("alerts",), known)
    for path, message, advice in check_faults(table.checks) if whole else ():
        yield Finding(path, f"{subject} {message}", advice=advice)
