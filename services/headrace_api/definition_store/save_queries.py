"""The statements that write definitions and their versions."""

from sqlalchemy import ColumnElement, func, null, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.query import Query, any_of, given
from headrace.store.tables import NOW, definitions, versions


def is_within(source: ColumnElement[str], folder: ColumnElement[str]) -> ColumnElement[bool]:
    """One file of a folder, applied alone, does not take its definitions away from the folder."""
    return func.starts_with(source, func.rtrim(folder, "/").concat("/"))


_this = definitions.c.id == given("definition", definitions.c.id)
_these = definitions.c.id == any_of("ids", definitions.c.id)
# In id order, as admission locks them.
LOCK = Query(
    select(definitions.c.id)
    .where(_these)
    .order_by(definitions.c.id)
    .with_for_update(key_share=True)
)
_named = insert(definitions).values(
    {
        each: given(each.name, each)
        for each in definitions.c["workspace_id", "kind", "name", "creator"]
    }
)
CLAIM = Query(
    _named.on_conflict_do_update(
        index_elements=["workspace_id", "kind", "name"],
        set_={"updated_at": NOW},
    ).returning(definitions.c.id)
)
LAST_NUMBER = Query(
    select(func.coalesce(func.max(versions.c.number), 0)).where(
        versions.c.definition_id == given("definition", versions.c.definition_id)
    )
)
_stated = (
    *versions.c["definition_id", "number", "based_on", "body", "note", "run_as", "created_by"],
    *versions.c["earlier_authors", "snapshot", "commit", "clean"],
)
ADD_VERSION = Query(
    insert(versions)
    .values({each: given(each.name, each) for each in _stated})
    .returning(versions.c.id)
)
REVISED = {
    "revision": definitions.c.revision + 1,
    "updated_at": NOW,
    "updated_by": given("who", definitions.c.updated_by),
}
_pointed = definitions.c["version_id", "draft_id", "summary", "mentions", "max_active_runs"]
SET_CURRENT = Query(
    update(definitions)
    .where(_this)
    .values({each: given(f"new_{each.name}", each) for each in _pointed})
    .values(REVISED)
)
_source = given("new", definitions.c.source)
_within = is_within(_source, definitions.c.source)
_set_source = update(definitions).where(_these).values(source=_source)
SET_SOURCE = Query(_set_source.where(_within.is_not(True)))
SET_PROJECT_SOURCE = Query(_set_source)  # a project is no part of the folder that it lies in
REMOVE = Query(
    update(definitions)
    .where(_these)
    .values(
        version_id=null(),
        draft_id=null(),
        source=null(),
        stopped_by=null(),
        mentions=[],
        **REVISED,
    )
)
