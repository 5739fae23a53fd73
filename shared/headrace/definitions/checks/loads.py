"""Do the keys of a job that loads a table fit together?"""

from collections import Counter
from collections.abc import Iterator

from headrace.definitions.checks.connections import DATABASE, check_reference
from headrace.definitions.checks.findings import Finding, Known, job_title
from headrace.definitions.documents import Document
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import Path, quoted
from headrace.definitions.table_names import parts_of
from headrace.templates.scanning import is_plain

Fault = tuple[Path, str, str]
"""The key, what the job has, and what to do."""


def check_load(document: Document, index: int, job: LoadJob, known: Known) -> Iterator[Finding]:
    at, subject = ("jobs", index), job_title(document, index, job.name)
    ends = {"target": job.target.connection}
    faults = [*_target(job), *_columns(job)]
    if isinstance(job, SyncJob):
        ends["source"] = job.source.connection
        faults += [*_source(job), *_reading(job)]
    for end, name in ends.items():
        yield from check_reference((*at, end, "connection"), subject, name, DATABASE, known)
    if not document.has_gaps_in(*at):
        for key, message, advice in faults:
            yield Finding(at + key, f"{subject} {message}", advice=advice)


def _target(job: LoadJob) -> Iterator[Fault]:
    yield from _table("target", job.target.table)
    if job.mode == "upsert" and not job.keys:
        advice = "List the target's columns that identify a row"
        yield ("mode",), 'has "mode: upsert" but no "keys"', advice
    if job.keys and job.mode != "upsert" and not job.target.create:
        message = f'has "keys", which "mode: {job.mode}" does not use'
        yield ("keys",), message, 'To update the rows with the same keys, add "mode: upsert"'
    yield from _condition(("target", "replace_where"), job.target.replace_where)


def _columns(job: LoadJob) -> Iterator[Fault]:
    loaded = [column.to or column.from_ for column in job.columns]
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
