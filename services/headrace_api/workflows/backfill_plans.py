"""Works out which runs a backfill makes: of its workflow, and of the dependants that it takes."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import except_, select

from headrace.runs.states import State
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.launch.targets import TARGETS
from headrace.store.tables import among, definitions, periods, run_is_whole, runs
from headrace.store.upstream.graph import start_graph
from headrace.upstream.backfill import PlannedRun, plan_runs
from headrace_api.definition_store.store import DefinitionStore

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
        stopped = {row[0] for row in await STOPPED.all(store.db, workspace=store.workspace)}
        self._order = graph.dependants_in_order(self._name, without=stopped)
        every = graph.dependants_in_order(self._name)
        self.stopped = [name for name in every if name in stopped and name != self._name]
        rows = await store.rows(("Workflow", name) for name in self.dependants)
        found = await TARGETS.all(store.db, ids=[row["id"] for row in rows.values()])
        self.targets |= {target["name"]: target for target in found}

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
