"""What the jobs that load a table share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, TypeGuard

from pydantic import BeforeValidator, Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.target import Target
from headrace.definitions.fields import Language, Model, Text, Texts, as_lower
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.problems import Fault, quoted
from headrace.definitions.sections.check import Checks, check_faults
from headrace.definitions.sections.spark import Sized, WithFunctions
from headrace.definitions.url_schemes import DATABASE
from headrace.definitions.uses import Use

Mode = Literal["append", "overwrite", "upsert", "replicate"]
NO_UPSERT = (
    "Hive has no transactions, so it cannot update rows all or nothing. Replace whole partitions, "
    "with `replace_where`"
)
NO_ROWS = (
    "the source has no rows, so the load would only delete. If that is meant, add "
    "`allow_empty: true`"
)
ONE_METASTORE = "the source and the target are in two Hive metastores, and Spark reaches only one"
LOCAL_CLUSTER = Use("Cluster", "local", ("cluster",))


def is_hive(url: str) -> bool:
    return url.lstrip().lower().startswith("thrift://")


def as_mapping(value: object) -> object:
    return {"from": value} if isinstance(value, str | int) else value


class ColumnMapping(Model):
    """A column to load. A name alone stands for `{from: NAME}`."""

    from_: Annotated[Text | None, Names("Column")] = Field(default=None, alias="from")
    """The column's name in the source. A column that a `transform` computes needs only `to`."""
    to: Text | None = None
    """The column's name in the target, if it differs."""
    transform: Annotated[Text | None, Language.SQL] = None
    """A Spark SQL expression over the source's columns, whose value is loaded instead."""

    @property
    def name(self) -> str:
        """In the target."""
        return self.to or self.from_ or ""


class LoadJob(WithFunctions, Sized, Job):
    """A job that loads a table, all or nothing."""

    uses_agency = True
    opens_sessions = True

    target: Target
    """Where the rows go."""
    mode: Annotated[Mode, BeforeValidator(as_lower), Hint.MAIN] = "append"
    """`overwrite` replaces the table's rows; `upsert` updates those with the same `keys`. In a
    `sync` job, [`replicate`](replication.md) keeps the target equal to a Postgres source."""
    allow_empty: bool = False
    """Lets an empty source delete the target's rows. Without this, such a load fails. With
    [`once`](once.md#when-the-table-changes), it lets the job go on in a table that was emptied."""
    keys: Annotated[Texts, Hint.MAIN] = []
    """The target's columns that identify a row."""
    columns: list[Annotated[ColumnMapping, BeforeValidator(as_mapping)]] = []
    """The columns to load. Default: every source column, into the target column of the same
    name."""
    checks: Checks = []
    """The [checks](checks.md) that the target must pass before the load commits."""
    cluster: Annotated[Text | None, Language.NAME, Names("Cluster")] = None
    """The Spark Cluster to load through. Default: `local` for a `transform` or Hive, else none."""

    @property
    def deletes(self) -> bool:
        return self.mode == "overwrite" or self.target.replace_where is not None

    @property
    def has_many_tables(self) -> bool:
        return False

    @property
    def loads_once(self) -> bool:
        return False

    @property
    def target_connection(self) -> str | None:
        return self.target.connection

    @property
    def replaces_rows(self) -> bool:
        return self.deletes or self.mode in ("upsert", "replicate")

    @property
    def spark_cluster(self) -> str | None:
        return self.cluster or ("local" if any(each.transform for each in self.columns) else None)

    @property
    def ends(self) -> dict[str, str]:
        """The connection under each of the keys `source` and `target` that is a database."""
        return {"target": self.target.connection} if self.target.connection else {}

    def uses(self) -> list[Use]:
        """The target's connection is last, after the source's."""
        named = sorted(super().uses(), key=lambda use: use.path[0] == "target")
        return [LOCAL_CLUSTER, *named] if self.spark_cluster and not self.cluster else named

    def implied_uses(self, urls: Iterable[str]) -> list[Use]:
        return [LOCAL_CLUSTER] if not self.spark_cluster and any(map(is_hive, urls)) else []

    def check(self, checker: Checker) -> None:
        super().check(checker)
        for end, name in self.ends.items():
            if not is_hive(checker.url_of(name) or ""):
                checker.require_scheme((end, "connection"), name, DATABASE)
        for fault in self._faults(checker) if checker.is_whole else ():
            checker.refuse(*fault)

    def _faults(self, checker: Checker) -> Iterator[Fault]:
        urls = {end: checker.url_of(name) for end, name in self.ends.items()}
        hives = {end: url for end, url in urls.items() if url and is_hive(url)}
        yield from self.target.faults(self, checker)
        yield from self._emptying_faults()
        yield from self._column_faults()
        yield from self._spark_faults(may_be_hive=bool(hives) or None in urls.values())
        yield from self._hive_faults(hives)
        yield from self._check_faults(into_hive="target" in hives)

    def _check_faults(self, *, into_hive: bool) -> Iterator[Fault]:
        if self.checks and self.target.file:
            advice = "Load a table, such as one in DuckDB, and export that in a later job"
            yield ("checks",), 'has "checks", which need a table as its target', advice
        elif self.checks and self.has_many_tables:
            advice = 'Give a table its checks in a document with "kind: Table"'
            yield ("checks",), 'copies many tables, so it cannot have "checks"', advice
        elif into_hive and any(check.rows and check.rows.max_change for check in self.checks):
            advice = 'Put that check in a document with "kind: Table", whose counts are kept'
            yield ("checks",), 'has "max_change", but Hive gives it no earlier count', advice
        else:
            yield from check_faults(self.checks)

    def _emptying_faults(self) -> Iterator[Fault]:
        may_delete = self.deletes or (self.has_many_tables and self.mode == "upsert")
        if self.allow_empty and not (may_delete or self.target.file or self.loads_once):
            message = 'has "allow_empty", but deletes no rows'
            yield ("allow_empty",), message, 'It goes with "mode: overwrite" or "replace_where"'

    def _column_faults(self) -> Iterator[Fault]:
        loaded = [column.name for column in self.columns if column.name]
        for key, names in (("columns", loaded), ("keys", self.keys)):
            for name, count in Counter(names).items():
                if count > 1:
                    message = f'has the column {quoted(name)} twice in "{key}"'
                    yield (key, names.index(name)), message, "Keep one of them"
        folded = {name.strip().casefold() for name in loaded}
        for index, key in enumerate(self.keys):
            if loaded and key.strip().casefold() not in folded:
                message = f'has the key {quoted(key)}, which "columns" does not load'
                yield ("keys", index), message, "A key is named as it is in the target"

    def _spark_faults(self, *, may_be_hive: bool) -> Iterator[Fault]:
        if self.size and not (self.spark_cluster or may_be_hive):
            yield ("size",), 'has "size", but does not run on Spark', 'Add "cluster", or remove it'
        if self.functions and not any(column.transform for column in self.columns):
            yield ("functions",), 'has "functions", but no "transform" that could call them', ""
        for index, column in enumerate(self.columns):
            if column.transform is not None and not column.transform.strip():
                advice = "Write an expression, or remove the key"
                yield ("columns", index, "transform"), 'has an empty "transform"', advice
            elif not (column.from_ or (column.to and column.transform)):
                yield ("columns", index), 'needs "from" in each column, or "to" and "transform"', ""

    def _hive_faults(self, urls: dict[str, str]) -> Iterator[Fault]:
        if "target" in urls and self.mode == "upsert":
            yield ("mode",), f"cannot upsert: {NO_UPSERT}", ""
        elif "target" in urls and self.keys:
            yield ("keys",), 'has "keys", but a Hive table has no primary key', "Remove them"
        if len(set(urls.values())) > 1:
            yield ("target", "connection"), f"cannot run: {ONE_METASTORE}", ""


def deletes_rows(job: Job | None) -> TypeGuard[LoadJob]:
    """Or writes one file. Either way, two such loads of one target cannot both keep their rows."""
    return isinstance(job, LoadJob) and (job.deletes or job.target.is_one_file)
