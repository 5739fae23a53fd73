"""Records who has worked on a draft, and how it ended. Its content never changes."""

import json
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import update

from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.tables import NOW, versions

Ending = Literal["replaced", "submitted", "discarded", "deleted"]

END = Query(
    update(versions)
    .where(versions.c.id == any_of("ids", versions.c.id))
    .values(
        ending=given("how", versions.c.ending),
        ended_by=given("who", versions.c.ended_by),
        ended_at=NOW,
    )
)


class Author(BaseModel, use_attribute_docstrings=True):
    name: str
    saved_at: datetime
    """When they last saved it."""


class Draft(BaseModel, use_attribute_docstrings=True):
    id: int
    based_on: int | None
    """The version that it was begun from."""
    authors: list[Author]
    """All whose work is in it. The last one saved it."""


def authors_of(row: Row) -> list[Author]:
    """The row has `draft_by`, `draft_at` and `earlier_authors`."""
    earlier = (Author(**each) for each in json.loads(row["earlier_authors"] or "[]"))
    last = Author(name=row["draft_by"], saved_at=row["draft_at"])
    return [*(each for each in earlier if each.name != last.name), last]


def authors_to_keep(row: Row) -> str:
    return json.dumps([each.model_dump(mode="json") for each in authors_of(row)])


def names_of_authors(row: Row) -> str:
    return " and ".join(each.name for each in authors_of(row))


async def end_drafts(db: Db, rows: list[Row], how: Ending, who: str) -> None:
    """Retention keeps a draft for its full time from here on."""
    if ids := [row["draft_id"] for row in rows if row["draft_id"]]:
        await END.run(db, ids=ids, how=how, who=who)
