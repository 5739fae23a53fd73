"""What the source's catalog says of a table, and which changes of that call for a new copy.

The log has no DDL. So the catalog is compared with what it was when the table was last written.
"""

from functools import cached_property

from pydantic import BaseModel

from headrace.definitions.problems import listed, quoted

REFUSES_GENERATED_IDENTITY = 18


class ShapeColumn(BaseModel):
    number: int
    name: str
    type: int
    modifier: int
    is_generated: bool
    labels: list[str]
    """Those of an enum, or the fields of a composite type. They are part of a value's text."""
    formula: int = 0
    """Stands for the expression of a generated column. A virtual one changes with no rewrite."""


class Part(BaseModel):
    """The table itself, or one of its partitions. The log names these."""

    name: str
    kind: str
    is_logged: bool
    is_heir: bool
    """It inherits from the table, and is no partition."""
    file: int
    """TRUNCATE, VACUUM FULL, ALTER TYPE and SET LOGGED give it another."""
    column_versions: str
    """It changes with any ALTER of a column."""
    order: list[str]
    """The columns that the log has, in its order."""
    defaulted: list[str]
    """The columns that were added with a default, which older rows show but do not hold."""
    identity: list[str]
    """The columns by which the log names a changed row."""
    attachment: str
    """The transaction that made it a partition."""


class Shape(BaseModel):
    oid: int
    name: str
    """In full, as SQL."""
    columns: list[ShapeColumn]
    last_number: int
    """Of all columns that it has had."""
    key: list[str]
    is_deferrable: bool
    membership: int
    """Stands for its place in the publication. 0 if not all of its changes are published."""
    parts: dict[int, Part]

    @property
    def is_partitioned(self) -> bool:
        return self.parts[self.oid].kind == "p"

    @cached_property
    def leaves(self) -> dict[int, Part]:
        return {oid: part for oid, part in self.parts.items() if part.kind != "p"}

    @cached_property
    def logged(self) -> list[str]:
        """The columns that the log has."""
        return [column.name for column in self.columns if not column.is_generated]


def why_unfit(shape: Shape, version: int) -> str | None:
    """As a comment, with the commands that mend it. `version` is the server's."""
    name, key = shape.name, set(shape.key)
    if heirs := [part.name for part in shape.parts.values() if part.is_heir]:
        return (
            f"-- The rows of {name} are partly in {listed(heirs, 'and')}. Replicate those instead"
        )
    if not key:
        index = f"ALTER TABLE {name} REPLICA IDENTITY USING INDEX index_name;"
        other = "" if shape.is_partitioned else f"\n-- or, if it has a unique index: {index}"
        adding = f"ALTER TABLE {name} ADD PRIMARY KEY (column_name);"
        return f"-- {name} has no primary key\n{adding}{other}"
    if generated := sorted(key - set(shape.logged)):
        return f"-- The key of {name} has the generated column {generated[0]}, which the log lacks"
    if shape.is_deferrable and shape.is_partitioned:
        return (
            f"-- The primary key of {name} is DEFERRABLE, so a new partition could not be updated"
        )
    for part in shape.leaves.values() if version >= REFUSES_GENERATED_IDENTITY else ():
        if not set(part.identity) <= set(shape.logged):
            return (
                f"-- {part.name} has a generated column in its replica identity, so it could not "
                f"be updated\nALTER TABLE {part.name} REPLICA IDENTITY DEFAULT;"
            )
    return next(filter(None, (_why_part_unfit(part, key) for part in shape.leaves.values())), None)


def _why_part_unfit(part: Part, key: set[str]) -> str | None:
    if part.kind == "f":
        return f"-- The partition {part.name} is a foreign table, whose changes are not in the log"
    if not part.is_logged:
        return f"-- {part.name} is unlogged\nALTER TABLE {part.name} SET LOGGED;"
    if not key <= set(part.identity):
        why = "its key is DEFERRABLE, or its replica identity is another"
        return (
            f"-- The log does not name the rows of {part.name} by their key: {why}\n"
            f"ALTER TABLE {part.name} REPLICA IDENTITY FULL;"
        )
    return None


def why_copy(before: Shape, now: Shape) -> str | None:
    """None if the log tells all that has happened to the rows outside its new partitions."""
    if before.oid != now.oid:
        return "it is another table of the same name"
    if before.membership != now.membership:
        return "its changes have not been published all the time"
    if (before.key, before.is_deferrable) != (now.key, now.is_deferrable):
        return "its key has changed"
    return _column_change(before, now) or _part_change(before, now)


def new_partitions(before: Shape, now: Shape) -> list[int]:
    """Their rows are read from the table. The log lacks those from before they were attached, and
    nothing that lasts in the catalog tells whether there were any."""
    return [oid for oid in now.leaves if oid not in before.parts]


def added_columns(before: Shape, now: Shape) -> list[ShapeColumn]:
    return [column for column in now.columns if column.number > before.last_number]


def _column_change(before: Shape, now: Shape) -> str | None:
    earlier = {column.number: column for column in before.columns}
    for column in now.columns:
        name, old = quoted(column.name), earlier.get(column.number)
        if old is None:
            is_alone = now.last_number - before.last_number == len(added_columns(before, now))
            if not is_alone or column.name in (each.name for each in before.columns):
                return f"the column {name} was added, and one was dropped"
            is_defaulted = any(column.name in part.defaulted for part in now.parts.values())
            if is_defaulted or column.is_generated:
                return f"the column {name} was added with values for the rows that were there"
        elif old.name != column.name:
            return f"the column {quoted(old.name)} was renamed to {name}"
        elif (old.type, old.is_generated) != (column.type, column.is_generated):
            return f"the type of the column {name} has changed"
        elif old.formula != column.formula:
            return f"the column {name} is computed in another way"
        elif not set(old.labels) <= set(column.labels):
            return f"the type of the column {name} was altered"
    return None


def _part_change(before: Shape, now: Shape) -> str | None:
    for oid, old in before.parts.items():
        part = now.parts.get(oid)
        if part is None or part.attachment != old.attachment:
            return f"the partition {old.name} was detached or dropped"
        if part.file != old.file and part.column_versions != old.column_versions:
            return "it was altered and its rows were written anew"
        # A partition can be unlogged for a while, and only its new file tells of that.
        if part.file != old.file and now.is_partitioned:
            return f"the partition {part.name} was truncated or written anew"
    return None
