"""The lineage graph: around one table or column, or the whole workspace's."""

import json
from collections import defaultdict
from typing import Annotated, Literal

import fastapi
from pydantic import BaseModel, Field
from sqlalchemy import Integer, bindparam, select

from headrace.access.roles import Role
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.tables import datasets, definitions, table_edges
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import Label, new_router
from headrace_api.lineage.summaries import TableSummary, find_table, reading_lineage, summaries_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid

router = new_router("tables")

MOST_TABLES = 5000
Direction = Literal["upstream", "downstream"]
Node = tuple[int, str | None]
"""A table's key, and one of its columns if columns are followed."""


class ColumnEdge(BaseModel):
    from_: str = Field(alias="from")
    to: str


class LineageEdge(BaseModel, use_attribute_docstrings=True):
    from_: str = Field(alias="from")
    to: str
    workflow: str
    job: str
    columns: list[ColumnEdge]
    """Which columns are made from which, as far as that is known."""


class LineageGraph(BaseModel, use_attribute_docstrings=True):
    table: str | None
    """The id of the one that was asked for, as `tables` has it."""
    tables: list[TableSummary]
    """The nearest first."""
    edges: list[LineageEdge]
    truncated: bool
    """`depth` or `limit` has left some out."""


_ids = any_of("ids", datasets.c.id)
_edges = select(table_edges, definitions.c.name).join_from(table_edges, definitions)
INTO = Query(_edges.where(table_edges.c.target_id == _ids))
OUT_OF = Query(_edges.where(table_edges.c.source_id == _ids))
EVERY = Query(
    select(datasets.c.id)
    .where(datasets.c.workspace_id == given("workspace", datasets.c.workspace_id))
    .order_by(datasets.c.kind, datasets.c.label)
    .limit(bindparam("most", type_=Integer))
)


class Walk:
    """Goes out a step at a time, and visits nothing twice, so a cycle ends it."""

    def __init__(self, db: Db, limit: int) -> None:
        self._db, self._limit = db, limit
        self.tables: dict[int, int] = {}
        """Each with its distance."""
        self.edges: dict[tuple[str, str, int, int], set[tuple[str, str]]] = defaultdict(set)
        self.is_truncated = False

    async def around(self, start: Node, directions: list[Direction], depth: int) -> None:
        self.tables[start[0]] = distance = 0
        fronts = {direction: {start} for direction in directions}
        seen = {direction: {start} for direction in directions}
        while any(fronts.values()):
            distance += 1
            for direction, front in fronts.items():
                reached = await self._step(front, direction, distance, distance <= depth)
                fronts[direction] = reached - seen[direction]
                seen[direction] |= reached

    async def everything(self, workspace: int) -> None:
        rows = await EVERY.all(self._db, workspace=workspace, most=self._limit + 1)
        self.tables = {key: 0 for (key,) in rows[: self._limit]}
        self.is_truncated = len(rows) > self._limit
        for row in await INTO.all(self._db, ids=list(self.tables)):
            if row["source_id"] in self.tables:
                self._keep(row, pairs_of(row))

    async def _step(
        self, front: set[Node], direction: Direction, distance: int, may_grow: bool
    ) -> set[Node]:
        is_up = direction == "upstream"
        near, far = ("target_id", "source_id") if is_up else ("source_id", "target_id")
        ids, reached = list({key for key, _ in front}), set[Node]()
        for row in await (INTO if is_up else OUT_OF).all(self._db, ids=ids) if ids else ():
            pairs, found = pairs_of(row), set[Node]([(row[far], None)])
            if (row[near], None) not in front:
                pairs = [each for each in pairs if (row[near], each[is_up].casefold()) in front]
                found = {(row[far], each[not is_up].casefold()) for each in pairs}
            if not found:
                continue
            if row[far] not in self.tables and not (may_grow and len(self.tables) < self._limit):
                self.is_truncated = True
                continue
            self.tables.setdefault(row[far], distance)
            self._keep(row, pairs)
            reached |= found
        return reached

    def _keep(self, row: Row, pairs: list[tuple[str, str]]) -> None:
        self.edges[row["name"], row["job"], row["source_id"], row["target_id"]].update(pairs)


def pairs_of(edge: Row) -> list[tuple[str, str]]:
    return [(one, other) for one, other in json.loads(edge["columns"])]


@router.get("/lineage")
@needs(Role.VIEWER)
async def read_lineage(
    caller: TheCaller,
    table: Label = None,
    column: Label = None,
    direction: Direction | Literal["both"] = "both",
    depth: Annotated[int, fastapi.Query(ge=1, le=MOST_TABLES)] = MOST_TABLES,
    limit: Annotated[int, fastapi.Query(ge=1, le=MOST_TABLES)] = 2000,
) -> LineageGraph:
    """What `table` is made from, and what is made from it. Without `table`, the whole graph.

    With `column`, only the edges through which that column's values flow.
    """
    if column and not table:
        raise invalid(["`column` needs a `table`"])
    async with reading_lineage(caller) as db:
        walk, row = Walk(db, limit), table and await find_table(db, caller.workspace, table)
        if row:
            both: list[Direction] = ["upstream", "downstream"]
            directions = both if direction == "both" else [direction]
            await walk.around((row["id"], column and column.casefold()), directions, depth)
        else:
            await walk.everything(caller.workspace)
        tables = await summaries_of(db, list(walk.tables))
    edges = [
        {
            "from": tables[source].id,
            "to": tables[target].id,
            "workflow": workflow,
            "job": job,
            "columns": [{"from": one, "to": other} for one, other in sorted(pairs)],
        }
        for (workflow, job, source, target), pairs in walk.edges.items()
        if source in tables and target in tables
    ]
    nearest = sorted(tables, key=lambda key: (walk.tables[key], tables[key].id))
    return LineageGraph.model_validate(
        {
            "table": row["label"] if row else None,
            "tables": [tables[key] for key in nearest],
            "edges": sorted(edges, key=lambda e: (e["from"], e["to"], e["workflow"], e["job"])),
            "truncated": walk.is_truncated,
        }
    )
