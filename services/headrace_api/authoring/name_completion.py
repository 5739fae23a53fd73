"""Lists the names that a definition can use, for pickers and for completion in code."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Select, select

from headrace.access.roles import Role
from headrace.definitions.fields import SEALED_PREFIX
from headrace.definitions.kinds.cluster import LOCAL
from headrace.definitions.kinds.registry import PLURALS
from headrace.definitions.problems import listed
from headrace.store.db.query import Query
from headrace.store.files import is_present
from headrace.store.tables import definitions, files, secrets
from headrace.store.version_cache import is_defined
from headrace.templates.functions.catalog import BY_CALENDAR, FUNCTIONS, PROPERTIES, SAMPLED
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.approvers import possible_approvers
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid

KINDS = (*PLURALS.values(), "File", "Secret", "Member", "Expression")

router = new_router("definitions")


class Named(BaseModel, use_attribute_docstrings=True):
    name: str
    description: str | None = None
    arguments: list[str] | None = None
    """Of a function in expressions."""


@router.get("/names")
@needs(Role.VIEWER)
async def list_names(
    caller: TheCaller, kind: str, search: Search = "", limit: Limit = PAGE, cursor: str = ""
) -> Page[Named]:
    """Those of a kind of definition, of `Secret`, or with `Expression` those that `#{…}` knows."""
    if kind not in KINDS:
        raise invalid([f"kind: must be {listed(KINDS)}"])
    found = {
        each.name: each
        for each in built_in(kind)
        if each.name > cursor and search.strip().lower() in each.name.lower()
    }
    if kind != "Expression":
        stored = stored_names(caller, kind)
        name = stored.selected_columns.name.collate("C")
        stored = stored.where(name > cursor, contains(search, stored.selected_columns.name))
        async with caller.database.connection() as db:
            rows = await Query(stored.order_by(name).limit(limit + 1)).all(db)
        found |= {row["name"]: Named(**row) for row in rows}
    return page_of([found[name] for name in sorted(found)], limit, lambda each: each.name)


def stored_names(caller: Caller, kind: str) -> Select[Any]:
    if kind == "Member":
        caller.who.require(Role.EDITOR, "listing those who can be approvers")
        return possible_approvers(caller.workspace)
    if kind in PLURALS.values():
        description = definitions.c.summary["description"].astext.label("description")
        return select(definitions.c.name, description).where(
            definitions.c.workspace_id == caller.workspace,
            definitions.c.kind == kind,
            is_defined,
        )
    table = files if kind == "File" else secrets
    return select(table.c.name).where(
        table.c.workspace_id == caller.workspace,
        is_present if kind == "File" else ~secrets.c.name.startswith(SEALED_PREFIX),
    )


def built_in(kind: str) -> Iterator[Named]:
    if kind == LOCAL.kind:
        yield Named(name=LOCAL.name, description="Spark on the executor's own machine")
    if kind == "Expression":
        yield from (Named(name=name) for name in PROPERTIES)
        by_calendar = {name: named for name, (_, named) in BY_CALENDAR.items()}
        for name, function in {**FUNCTIONS, **SAMPLED, **by_calendar}.items():
            yield Named(name=name, arguments=function.argument_names)
