"""Do the keys of a job that loads a table fit together?"""

from collections import Counter
from collections.abc import Iterator

from headrace.checks.findings import Finding, KnownDefinitions, job_title
from headrace.checks.jobs.load_items import item_clash
from headrace.checks.kinds.connections import DATABASE, SCHEME, check_reference
from headrace.definitions.jobs.load import (
    NEEDS_JAR,
    NO_STAGE,
    NO_UPSERT,
    ONE_METASTORE,
    LoadJob,
    is_hive,
)
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, quoted
from headrace.sqltext.dialects import dialect_of
from headrace.sqltext.table_names import parts_of
from headrace.templates.scanner import is_plain

Fault = tuple[Path, str, str]
"""The key, what the job has, and what to do."""


def check_load(
    document: Document, index: int, job: LoadJob, known: KnownDefinitions
) -> Iterator[Finding]:
    at, subject = ("jobs", index), job_title(document, index, job.name)
    ends = {"target": job.target.connection}
    faults = [*_target(job), *_columns(job), *_through_jar(job, known)]
    if job.for_each is not None and (clash := item_clash(job, known.catalog.variable_format)):
        faults.append(clash)
    if isinstance(job, SyncJob):
        ends["source"] = job.source.connection
        faults += [*_source(job), *_reading(job)]
    urls = {end: _url_of(name, known) for end, name in ends.items()}
    hives = {end: url for end, url in urls.items() if url and is_hive(url)}
    faults += [*_spark(job, may_be_hive=bool(hives) or None in urls.values()), *_hive(job, hives)]
    for end, name in ends.items():
        if end not in hives:
            yield from check_reference((*at, end, "connection"), subject, name, DATABASE, known)
    if not document.has_gaps_in(*at):
        for key, message, advice in faults:
            yield Finding(at + key, f"{subject} {message}", advice=advice)


def _url_of(name: str, known: KnownDefinitions) -> str | None:
    """None where its scheme is not known before the run."""
    connection = known.catalog.connections.get(name)
    return connection.url if connection and SCHEME.match(connection.url) else None


def _spark(job: LoadJob, *, may_be_hive: bool) -> Iterator[Fault]:
    if job.size and not (job.spark_cluster or may_be_hive):
        yield ("size",), 'has "size", but does not run on Spark', 'Add "cluster", or remove it'
    if job.functions and not any(column.transform for column in job.columns):
        yield ("functions",), 'has "functions", but no "transform" that could call them', ""
    for index, column in enumerate(job.columns):
        if column.transform is not None and not column.transform.strip():
            advice = "Write an expression, or remove the key"
            yield ("columns", index, "transform"), 'has an empty "transform"', advice
        elif not (column.from_ or (column.to and column.transform)):
            yield ("columns", index), 'needs "from" in each column, or "to" and "transform"', ""


def _hive(job: LoadJob, urls: dict[str, str]) -> Iterator[Fault]:
    if "target" in urls and job.mode == "upsert":
        yield ("mode",), f"cannot upsert: {NO_UPSERT}", ""
    elif "target" in urls and job.keys:
        yield ("keys",), 'has "keys", but a Hive table has no primary key', "Remove them"
    if "source" in urls and isinstance(job, SyncJob) and job.partition_key:
        message = 'has "partition_key", but Spark splits a Hive table by its files'
        yield ("partition_key",), message, 'Remove it, with "partitions" and "concurrency"'
    if len(set(urls.values())) > 1:
        yield ("target", "connection"), f"cannot run: {ONE_METASTORE}", ""


def _through_jar(job: LoadJob, known: KnownDefinitions) -> Iterator[Fault]:
    connection = known.catalog.connections.get(job.target.connection)
    if not (connection and (dialect := dialect_of(connection.url))):
        return
    if dialect.loads_through_jar and not connection.driver:
        message = f"cannot load {quoted(connection.name)}: {NEEDS_JAR.format(dialect.title)}"
        yield ("target", "connection"), message, ""
    if (dialect.loads_through_jar or dialect.name == "unknown") and job.mode == "upsert":
        yield ("mode",), f"cannot upsert: {NO_STAGE}", ""


def _target(job: LoadJob) -> Iterator[Fault]:
    yield from _table("target", job.target.table)
    if job.mode == "upsert" and not job.keys:
        advice = "List the target's columns that identify a row"
        yield ("mode",), 'has "mode: upsert" but no "keys"', advice
    if job.keys and job.mode != "upsert" and not job.target.create:
        message = f'has "keys", which "mode: {job.mode}" does not use'
        yield ("keys",), message, 'To update the rows with the same keys, add "mode: upsert"'
    if job.allow_empty and not job.deletes:
        message = 'has "allow_empty", but deletes no rows'
        yield ("allow_empty",), message, 'It goes with "mode: overwrite" or "replace_where"'
    yield from _condition(("target", "replace_where"), job.target.replace_where)


def _columns(job: LoadJob) -> Iterator[Fault]:
    loaded = [column.name for column in job.columns if column.name]
    for key, names in (("columns", loaded), ("keys", job.keys)):
        for name, count in Counter(names).items():
            if count > 1:
                message = f'has the column {quoted(name)} twice in "{key}"'
                yield (key, names.index(name)), message, "Keep one of them"
    folded = {name.strip().casefold() for name in loaded}
    for index, key in enumerate(job.keys):
        if loaded and key.strip().casefold() not in folded:
            message = f'has the key {quoted(key)}, which "columns" does not load'
            yield ("keys", index), message, "A key is named as it is in the target"


def _source(job: SyncJob) -> Iterator[Fault]:
    source = job.source
    if source.table is not None and source.sql is not None:
        yield ("source", "sql"), 'has both "table" and "sql" in its source', "Keep one of them"
    elif source.table is not None:
        yield from _table("source", source.table)
    elif not (source.sql or "").strip():
        yield ("source",), 'needs "table" or "sql" in its source', ""
    yield from _condition(("source", "where"), source.where)


def _reading(job: SyncJob) -> Iterator[Fault]:
    for key, count in (("partitions", job.partitions), ("concurrency", job.concurrency)):
        if (count or 1) > 1 and not job.partition_key:
            advice = "Name the column by whose ranges the rows are split"
            yield (key,), f'has "{key}" but no "partition_key"', advice
    if job.incremental and job.mode != "upsert":
        message = 'is incremental, so it needs "mode: upsert" and "keys"'
        yield ("incremental",), message, "They make it harmless to read a row twice"
    if job.incremental and job.target.replace_where:
        message = 'is incremental, so "replace_where" would delete rows that it does not read again'
        yield ("target", "replace_where"), message, "Keep one of them"


def _table(end: str, name: str) -> Iterator[Fault]:
    if is_plain(name):
        try:
            parts_of(name)
        except ValueError as error:
            yield (end, "table"), f"has the {end} table {quoted(name)}, which {error}", ""


def _condition(key: Path, condition: str | None) -> Iterator[Fault]:
    words = (condition or "").lower().split(maxsplit=1)
    if condition is not None and not words:
        yield key, f'has an empty "{key[-1]}"', "Write a condition, or remove the key"
    elif words[:1] == ["where"]:
        yield key, f'has the word WHERE at the start of "{key[-1]}"', "Write only the condition"
