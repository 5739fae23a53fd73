"""The lineage of a load, from its two ends."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from headrace.definitions.ends.source import Source
from headrace.definitions.fields import Language
from headrace.definitions.jobs.excel import ExcelJob
from headrace.definitions.jobs.load import ColumnMapping, LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.job_lineage.merging import merged
from headrace.job_lineage.surroundings import Surroundings
from headrace.job_lineage.values import Values
from headrace.sql_lineage.model import Dataset, Lineage, Origin, Origins, Unknown, Write
from headrace.sql_lineage.namespace import OPEN, Namespace, located, spark_namespace
from headrace.sql_lineage.rows import combined
from headrace.sqltext.table_names import Part, parts_of
from headrace.sqltext.table_patterns import TableName, TablePattern

NO_SCHEMA = Part("", quoted=False)


@dataclass(frozen=True, slots=True)
class LoadEnds:
    job: LoadJob
    values: Values
    around: Surroundings
    others: Mapping[str, Lineage]
    """Those of the jobs whose tables it may read."""

    def lineage(self) -> Lineage:
        """Raises ValueError for a template that gives no table's name."""
        job = self.job
        if isinstance(job, SyncJob) and job.source.tables:
            return merged(self._many_tables(job.source))
        if job.target.file:
            target = located("file", self.values.text(job.target.file))
        else:
            target = self._namespace(job.target.database).named(
                self.values.text(job.target.table_name)
            )
        if isinstance(job, SyncJob):
            return self._into(target, *self._source(job.source))
        assert isinstance(job, ExcelJob)
        return self._into(target, *self._whole(located("file", self.values.text(job.file))))

    def _namespace(self, connection: str) -> Namespace:
        return self.around.namespace(self.values.text(connection))

    def _source(self, source: Source) -> tuple[Lineage, Dataset | None]:
        """With the one dataset that any column is from, if there is one."""
        match source.kind:
            case "file":
                return self._whole(located("file", self.values.text(source.file or "")))
            case "http":
                url = self.values.text(source.url, Language.URL)
                return self._whole(located("api", url, self.values.text(source.connection or "")))
            case "job":
                other = self.others.get(source.job or "", Lineage())
                reason = Unknown(f'where the job "{source.job}" gets its rows', may_write=False)
                is_known = other.result and not other.unknown
                sources = other.result.sources if other.result else frozenset()
                return Lineage(
                    sources, result=other.result, unknown=() if is_known else (reason,)
                ), None
        namespace = self._namespace(source.database)
        if source.sql:
            query = self.around.read(self.values.sql(source.sql, namespace.dialect), namespace)
            return self._filtered(query, source.where, namespace), None
        return self._table(parts_of(self.values.text(source.table or "")), source.where, namespace)

    def _table(
        self, parts: list[Part], where: str | None, namespace: Namespace
    ) -> tuple[Lineage, Dataset]:
        table = namespace.table(parts)
        found, _ = self._whole(table)
        if table in self.around.views:
            name = ".".join(
                map(
                    namespace.dialect.quote_name,
                    filter(None, (table.database, table.schema, table.name)),
                )
            )
            found = self.around.read(f"SELECT * FROM {name}", namespace)
        return self._filtered(found, where, namespace), table

    def _whole(self, dataset: Dataset) -> tuple[Lineage, Dataset]:
        names, itself = self.around.columns.get(dataset, ()), frozenset({dataset})
        columns = {name: frozenset({Origin(dataset, name)}) for name in names}
        wanted = itself if dataset.kind == "table" and not dataset.is_pattern else frozenset()
        return Lineage(itself, result=Write(itself, columns, not names), wanted=wanted), dataset

    def _filtered(self, found: Lineage, where: str | None, namespace: Namespace) -> Lineage:
        """A load cannot write its source, whatever that calls."""
        if where and "select" in where.lower():
            condition = self.around.read(
                f"SELECT 1 WHERE {self.values.sql(where, namespace.dialect)}", namespace
            )
            found = merged([found, replace(condition, result=Write(condition.reads))])
        return replace(
            found, unknown=tuple(each._replace(may_write=False) for each in found.unknown)
        )

    def _many_tables(self, source: Source) -> Iterator[Lineage]:
        origin = self._namespace(source.database)
        patterns = [TablePattern.parse(self.values.text(each)) for each in source.tables]
        excluding = [each for each in patterns if each.excludes]
        for pattern in (each for each in patterns if not each.excludes):
            parts = [opened(pattern.schema or NO_SCHEMA), opened(pattern.table)]
            found, table = self._table(parts, source.where, origin)
            name = TableName(table.schema, table.name)
            if table.is_pattern or not any(each.matches(name, "") for each in excluding):
                yield self._into(self._copy_of(table), found, table)

    def _copy_of(self, table: Dataset) -> Dataset:
        namespace, wildcard = (
            self._namespace(self.job.target.database),
            OPEN if table.is_pattern else "*",
        )
        written = self.job.target.schema_
        schema = namespace.folded(parts_of(self.values.text(written))[-1]) if written else ""
        parts = (schema.replace("*", table.schema), table.name)
        return namespace.table([Part(each.replace("*", wildcard), True) for each in parts])

    def _into(self, target: Dataset, source: Lineage, whole: Dataset | None) -> Lineage:
        rows = source.result or Write(has_unknown_columns=True)
        known = {name.lower(): origins for name, origins in rows.columns.items()}

        def origins(name: str) -> Origins:
            return known.get(name.lower(), whole and frozenset({Origin(whole, name)}))

        columns = dict(rows.columns)
        if self.job.columns:
            columns = {
                each.name: combined(map(origins, names))
                if (names := self._used(each)) is not None
                else None
                for each in self.job.columns
            }
        spelt = {name.lower(): name for name in self.around.columns.get(target, ())}
        columns = {spelt.get(name.lower(), name): each for name, each in columns.items()}
        write = Write(rows.sources, columns, rows.has_unknown_columns and not self.job.columns)
        return Lineage(source.reads, {target: write}, unknown=source.unknown, wanted=source.wanted)

    def _used(self, column: ColumnMapping) -> list[str] | None:
        """The source's columns that it is made from."""
        if not column.transform:
            return [column.from_ or ""]
        spark = spark_namespace("")
        sql = f"SELECT (\n{self.values.sql(column.transform, spark.dialect)}\n) AS x FROM source"
        result = self.around.read(sql, spark).result
        origins = result.columns.get("x") if result else None
        return None if origins is None else [each.column for each in origins]


def opened(part: Part) -> Part:
    return part if part.quoted else Part(part.name.replace("*", OPEN).replace("?", OPEN), False)
