"""Whether each Table with `fresh_within` is stale, and when to look at it again."""

from sqlalchemy import BigInteger, Column, Index, Interval, Table, Text

from headrace.store.tables.columns import NOW, Time, metadata, part_of, required

table_freshness = Table(
    "table_freshness",
    metadata,
    part_of("definition", key=True),
    required("workspace_id", BigInteger),
    required("name", Text),  # the table's id, by the definition's connection
    required("within", Interval),
    Column("table_id", BigInteger),  # null until the first look
    required("since", Time, NOW),  # when it began to be watched
    Column("as_of", Time),  # the latest plan time that its rows stood for at the last look
    Column("stale_since", Time),  # when its alert was raised
    required("due_at", Time, NOW),
    Index("table_freshness_by_table", "table_id"),
    Index("table_freshness_due", "due_at"),
)
is_stale = table_freshness.c.stale_since.is_not(None)
Index(
    "table_freshness_stale",
    *table_freshness.c["workspace_id", "stale_since"],
    postgresql_where=is_stale,
)
