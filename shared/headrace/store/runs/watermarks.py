"""The parts of statements that find and add a watermark."""

from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.query import given
from headrace.store.tables import watermarks

KEY = watermarks.c["definition_id", "job", "item_key", "source_key"]
of_item = tuple(
    column == given(column.name, column) for column in KEY if column.name != "source_key"
)
UNCLAIMED = ""
"""The `source_key` of one that the next run takes over."""

STATED = watermarks.c["item", "reads", "value", "notes", "written", "source", "updated_by"]
insert_watermark = insert(watermarks).values(
    {column: given(column.name, column) for column in (*KEY, *STATED)}
)
