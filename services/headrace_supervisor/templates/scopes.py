"""Builds the scope for a job's templates. It reads only the values that they refer to."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256

from cachetools import LRUCache
from sqlalchemy import select

from headrace.definitions.fields import Language
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.runs.plan import Plan, reachable, run_scope
from headrace.runs.run import WHOLE
from headrace.runs.states import ENDED
from headrace.service.long_work import without_stalling
from headrace.store.crypto.run_input import open_input
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.rights import rights_columns, rights_in
from headrace.store.tables import runs
from headrace.templates.analysis.scope_needs import Needs, needs
from headrace.templates.limits import MOST_WORK, TakesLong, briefly
from headrace.templates.pieces import TemplateError
from headrace.templates.scope import Event, Layers, Scope, Upstream
from headrace_supervisor.templates.job_results import ItemResults, read_results

REMEMBERED_NEEDS = 1000

Templates = Iterable[tuple[str, Language]]

# What a scope needs of a run. Statements that select these need no second look at it.
RUN_FACTS = (
    runs.c.id.label("run_id"),
    *runs.c["workspace_id", "definition_id", "version_id", "pins", "input", "plan_time", "cause"],
    runs.c.started_at.label("run_started_at"),
    *rights_columns(runs.c.workspace_id, runs.c.run_as),
)
FACTS = Query(select(*RUN_FACTS).where(runs.c.id == given("run", runs.c.id)))
EVENT = Query(select(runs.c.event).where(runs.c.id == given("run", runs.c.id)))


class Scopes:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._item_results = ItemResults()
        self._long_needs: LRUCache[bytes, Needs] = LRUCache(REMEMBERED_NEEDS)

    async def for_job(
        self, db: Db, facts: Row, plan: Plan, name: str, item: int, templates: Templates
    ) -> tuple[Scope, Needs]:
        run_id = facts["run_id"]
        layers = plan.layers(open_input(self._vault, run_id, facts["input"]), name)
        scope, wanted = await self._with_params(db, facts, plan, layers, templates)
        if wanted.secrets:
            require_permission(facts, (("secret", name) for name in sorted(wanted.secrets)))
        scope.job = name
        names = jobs_read(plan, name, wanted)
        tables = names if wanted.any_table else names & wanted.tables
        if item == WHOLE:
            found = await read_results(db, run_id, names, tables)
        else:
            found, scope.loop = await self._item_results.read(
                db, run_id, (name, item), names, tables, with_items=wanted.loop_items
            )
        absent = {each: Upstream(state="absent") for each in names if each not in plan.jobs}
        scope.jobs, scope.conversion_cache = found.jobs | absent, found.conversion_cache
        if not is_under_way(facts):
            require_ended(plan, name, scope.jobs)
        return scope, wanted

    async def for_workspace(
        self, db: Db, facts: Row, plan: Plan, templates: Templates, sealed: Mapping[str, bytes] = {}
    ) -> Scope:
        """The scope for a Connection or another named definition. It has none of a run's input."""
        layers = Layers(workspace=plan.workspace.params)
        return (await self._with_params(db, facts, plan, layers, templates, sealed))[0]

    async def _needs(self, templates: Templates, layers: Layers, form: VariableFormat) -> Needs:
        """What takes long to work out is remembered, since each item and each run asks again."""
        work = partial(needs, templates, layers, form)
        with suppress(TakesLong):
            return briefly(work)
        key = sha256(ascii((templates, layers.model_dump(), form)).encode()).digest()
        if not (found := self._long_needs.get(key)):
            found = self._long_needs[key] = await without_stalling(work, MOST_WORK)
        return found

    async def _with_params(
        self,
        db: Db,
        facts: Row,
        plan: Plan,
        layers: Layers,
        templates: Templates,
        sealed: Mapping[str, bytes] = {},
    ) -> tuple[Scope, Needs]:
        wanted = await self._needs(list(templates), layers, plan.workspace.variable_format)
        if not wanted.any_param:
            layers = layers.model_copy(
                update={
                    layer: {name: values[name] for name in wanted.params if name in values}
                    for layer, values in layers
                }
            )
        workspace, definition = facts["workspace_id"], facts["definition_id"]
        scope = run_scope(plan, workspace, definition, facts["run_id"], facts["plan_time"], layers)
        scope.start_time = facts["run_started_at"]
        if not wanted.calendars:
            scope.calendars = {}
        if wanted.event and (event := await EVENT.value(db, run=facts["run_id"])):
            scope.event = Event.model_validate_json(event)
        scope.secrets = await read_secrets(db, self._vault, workspace, wanted.secrets, sealed)
        return scope, wanted


def is_under_way(facts: Row) -> bool:
    """Submitted work and an open commit must be polled, stopped or settled, whatever changes."""
    return bool(facts.get("handle") or facts.get("settle_by"))


def require_permission(facts: Row, wanted: Iterable[tuple[str, str]]) -> None:
    """Raise unless the run's identity has a grant for each `(kind, name)`."""
    if not is_under_way(facts) and (refusal := rights_in(facts).refusal(wanted)):
        raise TemplateError(refusal)


def require_ended(plan: Plan, name: str, read: dict[str, Upstream]) -> None:
    """A rerun that leaves out the jobs between can start a job while one that it reads runs."""
    for other, job in read.items():
        if job.state not in ENDED and other != name and other in reachable(plan.upstream, [name]):
            raise TemplateError(f'job "{other}" has not ended. Rerun this job once it has')


def jobs_read(plan: Plan, name: str, wanted: Needs) -> set[str]:
    """Not the job itself, whose result only `fail_if` may read, and is given."""
    names = wanted.jobs | wanted.tables
    if wanted.any_job or wanted.any_table:
        names |= reachable({job.name: job.after for job in plan.workflow.jobs}, [name])
    return names - {name}
