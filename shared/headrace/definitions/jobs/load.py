"""What the jobs that load a table share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import Language, Model, Text, Texts, as_lower
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.sections.spark import Sized, WithFunctions
from headrace.definitions.sections.uses import Use, of_spark

Mode = Literal["append", "overwrite", "upsert"]
NO_UPSERT = (
    "Hive has no transactions, so it cannot update rows all or nothing. Replace whole partitions, "
    "with `replace_where`"
)
NO_STAGE = (
    "that needs a temporary table, which Headrace cannot make in this database. Load another "
    "table, and merge it in a sql job"
)
NEEDS_JAR = (
    "{} is loaded only through its JDBC driver. Upload that jar, and give the connection a "
    '"jdbc:" URL and "driver"'
)
NO_ROWS = (
    "the source has no rows, so the load would only delete. If that is meant, add "
    "`allow_empty: true`"
)
ONE_METASTORE = "the source and the target are in two Hive metastores, and Spark reaches only one"


def is_hive(url: str) -> bool:
    return url.lstrip().lower().startswith("thrift://")


def as_mapping(value: object) -> object:
    return {"from": value} if isinstance(value, str | int) else value


class Target(Model):
    """The table that a job loads."""

    connection: Annotated[Text, Language.NAME, Names("Connection")]
    """The Connection to the target database."""
    table: Annotated[Text, Language.TABLE]
    """`TABLE` or `SCHEMA.TABLE`."""
    create: Annotated[bool, Hint.MAIN] = False
    """Creates the table if it is missing, with the source's columns and `keys` as its primary
    key."""
    replace_where: Annotated[Text | None, Language.SQL] = None
    """A SQL condition. Target rows that meet it are deleted, in the same transaction as the
    load."""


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

    target: Target
    """The table to load."""
    mode: Annotated[Mode, BeforeValidator(as_lower), Hint.MAIN] = "append"
    """`overwrite` replaces the table's rows; `upsert` updates those with the same `keys`."""
    allow_empty: bool = False
    """Lets an empty source delete the target's rows. Without this, such a load fails."""
    keys: Annotated[Texts, Hint.MAIN] = []
    """The target's columns that identify a row."""
    columns: list[Annotated[ColumnMapping, BeforeValidator(as_mapping)]] = []
    """The columns to load. Default: every source column, into the target column of the same
    name."""
    cluster: Annotated[Text | None, Language.NAME, Names("Cluster")] = None
    """The Spark Cluster to load through. Default: `local` for a `transform` or Hive, else none."""

    @property
    def deletes(self) -> bool:
        return self.mode == "overwrite" or self.target.replace_where is not None

    @property
    def takes_turns(self) -> bool:
        """With the other loads of its table."""
        return self.deletes or self.mode == "upsert"

    @property
    def spark_cluster(self) -> str | None:
        return self.cluster or ("local" if any(each.transform for each in self.columns) else None)

    def uses(self) -> list[Use]:
        return of_spark(self.spark_cluster, self.functions) if self.spark_cluster else []

    def connection_names(self) -> list[str]:
        return [self.target.connection]
