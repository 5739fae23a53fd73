"""Works out which runs a backfill makes: of its workflow, and of the dependants that it takes."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import except_, select

from headrace.runs.states import State
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.launch.targets import TARGETS
from headrace.store.tables import (
    among,
    definitions,
    periods,
    run_is_whole,
    runs,
    table_updates,
    upstream_inputs,
)
from headrace.store.tables.lineage import UpdateKind
from headrace.store.upstream.graph import sources_in, start_graph
from headrace.upstream.backfill import PlannedRun, plan_runs
from headrace.upstream.graph import StartGraph
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.problems import invalid

_workflow = given("workflow", runs.c.definition_id)
_range = given("first", runs.c.plan_time), given("last", runs.c.plan_time)
_runs, _past = (
    select(table.c.plan_time).where(
        table.c.definition_id == _workflow, table.c.plan_time.between(*_range)
    )
    for table in (runs, periods)
)
_ran = runs.c.started_at.is_not(None) | runs.c.ended_at.is_(None)
_have_run = _runs.where(run_is_whole, _ran).union_all(_past.where(periods.c.started))
_unsuccessful = among(runs.c.state, State.FAILED, State.CANCELLED)
_long_succeeded = _past.where(among(periods.c.state, State.SUCCEEDED))
_sound = _runs.where(run_is_whole, ~_unsuccessful).union_all(_long_succeeded)
RAN, FAILED = Query(_have_run), Query(except_(_have_run, _sound))
SUCCEEDED = Query(
    _runs.where(run_is_whole, among(runs.c.state, State.SUCCEEDED)).union_all(_long_succeeded)
)
STOPPED = Query(
    select(definitions.c.name).where(
        definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
        among(definitions.c.kind, "Workflow"),
        definitions.c.stopped_by.is_not(None),
    )
)
_parent = runs.alias("parent")
WRITTEN_FOR_PARENTS = Query(
    select(_parent.c.workflow, runs.c.workflow, definitions.c.name, upstream_inputs.c.name)
    .select_from(table_updates.join(runs, runs.c.id == table_updates.c.run_id))
    .join(_parent, _parent.c.id == runs.c.parent_run_id)
    .outerjoin(upstream_inputs, upstream_inputs.c.table_id == table_updates.c.table_id)
    .outerjoin(definitions, definitions.c.id == upstream_inputs.c.definition_id)
    .where(
        table_updates.c.workspace_id == given("workspace", table_updates.c.workspace_id),
        runs.c.workflow == any_of("names", runs.c.workflow),
        ~among(table_updates.c.kind, UpdateKind.TRIAL),
    )
    .distinct()
)


class BackfillPlan:
    def __init__(self, store: DefinitionStore, target: Row) -> None:
        self._store = store
        self._name: str = target["name"]
        self._order: dict[str, set[str]] = {self._name: set()}
        self.targets = {self._name: target}
        self.stopped: list[str] = []
        """The dependants that are left out."""

    @property
    def dependants(self) -> list[str]:
        return list(self._order)[1:]

    async def add_dependants(self) -> None:
        store = self._store
        graph = await start_graph(store.db, store.cache, store.workspace)
        unknown = await self._credit_parents(graph)
        stopped = {row[0] for row in await STOPPED.all(store.db, workspace=store.workspace)}
        self._order = graph.dependants_in_order(self._name, without=stopped)
        for parent, child in unknown:
            if parent in self._order:
                message = f'no run shows yet which tables "{child}" writes for "{parent}"'
                raise invalid([f'{message}, and so what follows it. Run "{parent}" once'])
        every = graph.dependants_in_order(self._name)
        self.stopped = [name for name in every if name in stopped and name != self._name]
        rows = await store.rows(("Workflow", name) for name in self.dependants)
        found = await TARGETS.all(store.db, ids=[row["id"] for row in rows.values()])
        self.targets |= {target["name"]: target for target in found}

    async def _credit_parents(self, graph: StartGraph) -> list[tuple[str, str]]:
        """A shared sub-workflow may write another table for each parent, which its runs show.

        Returns each parent, with its sub-workflow, for which no run shows it yet.
        """
        db, workspace = self._store.db, self._store.workspace
        shared = {name for name, parents in graph.parents.items() if len(parents) > 1}
        if not (shared := shared - {self._name}):
            return []
        varying = set()
        graph.sources.clear()
        for each in await sources_in(db, workspace):
            if each.may_vary and each.workflow in shared:
                varying.add(each.workflow)
            else:
                graph.add_source(each.dependant, each.input, each.workflow)
        unknown = {(parent, child) for child in varying for parent in graph.parents[child]}
        rows = await WRITTEN_FOR_PARENTS.all(db, workspace=workspace, names=list(shared))
        for parent, child, dependant, table in rows:
            unknown.discard((parent, child))
            if dependant and parent in graph.parents[child]:
                graph.add_source(dependant, table, parent)
        return sorted(unknown)

    async def runs(self, wanted: list[datetime], existing: str, at_once: int) -> list[PlannedRun]:
        db = self._store.db
        chosen: dict[str, Collection[datetime]] = {}
        succeeded: dict[str, Collection[datetime]] = {}
        for name, target in self.targets.items() if wanted else ():
            chosen[name] = await chosen_of(db, target, wanted, existing)
            if self.dependants:
                succeeded[name] = await found_by(db, SUCCEEDED, target, wanted)
        return list(plan_runs(self._order, wanted, chosen, succeeded, at_once))


async def chosen_of(db: Db, target: Row, wanted: list[datetime], existing: str) -> set[datetime]:
    if existing == "all":
        return set(wanted)
    if existing == "failed":
        return await found_by(db, FAILED, target, wanted)
    return set(wanted) - await found_by(db, RAN, target, wanted)


async def found_by(db: Db, query: Query, target: Row, wanted: list[datetime]) -> set[datetime]:
    rows = await query.all(db, workflow=target["id"], first=min(wanted), last=max(wanted))
    return {row[0] for row in rows}
