"""What checks need of a database, beyond queries. The defaults suit one that offers nothing."""

import contextlib
from collections.abc import AsyncIterator, Collection

from headrace_executor.databases.generic.session import Session

Name = tuple[str, ...]
"""A table's name in parts, as the database keeps them."""


class CheckSupport:
    links = ""
    """A query for the ways in which a write spreads: `view`, `trigger` or `routine`; the schema and
    name of that view, of the trigger's table or of the routine; and its SQL. Or `cascade`, a
    table, and one whose foreign key follows its changes. `{schemas}` and `{names}` stand for lists
    of texts in lower case, those of the tables in question."""
    sees_writes = False
    """Whether `written` can tell."""
    turn_ends_with_transaction = False
    has_limit = False
    """A query may end with LIMIT."""
    has_correlated_queries = True

    def __init__(self, session: Session) -> None:
        self.session = session

    async def search_path(self) -> list[str]:
        """Where only a session can tell: the schemas in which it looks for a short name."""
        return []

    async def existing(self, names: Collection[str]) -> set[Name]:
        """The schemas and names of such tables, where a short name may be in several schemas."""
        return set()

    async def begin(self) -> None:
        """A transaction that will write a checked table."""
        await self.session.begin()

    async def take_turn(self, table: Name) -> None:
        """Waits until no other job writes this checked table."""

    async def keeps_its_snapshot(self) -> bool:
        """Whether its transactions miss what is committed while they wait for their turn."""
        return False

    async def written(self, tables: list[Name]) -> set[Name]:
        """Those whose rows the open transaction has changed, by whatever means."""
        return set()

    @contextlib.asynccontextmanager
    async def reading(self, schemas: list[str]) -> AsyncIterator[None]:
        """Within it nothing is written, and a short name is looked for in these schemas."""
        yield

    async def may_stage(self, table: str, columns: Collection[str]) -> bool:
        """Whether an append can go through a temporary table of these columns."""
        return False
