"""Puts an errand, and the connections that it needs, in the work of its hidden run."""

from collections.abc import Awaitable, Callable

import orjson

from headrace.broker.messages import Work
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import S3
from headrace.definitions.kinds.registry import to_body
from headrace.runs.errands import ERRAND, SLOT_SOURCE, TendSlot
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import watches
from headrace.store.version_cache import VersionCache
from headrace.store.watches.watch import SEALED, Watch, whole_watches
from headrace.templates.pieces import TemplateError
from headrace.templates.scope import Scope
from headrace_supervisor.assignments.buckets import add_covering
from headrace_supervisor.replication_slots.claims import Rendered
from headrace_supervisor.templates.named_definitions import render_named
from headrace_supervisor.templates.scopes import Templates

SENDER = Query(whole_watches.where(watches.c.run_id == given("run", watches.c.run_id)))


async def add_errand(
    db: Db,
    versions: VersionCache,
    vault: Vault,
    attempt: Row,
    work: Work,
    scope_for: Callable[[Templates], Awaitable[Scope]],
) -> None:
    if not (row := await SENDER.first(db, run=attempt["run_id"])):
        raise TemplateError("nothing waits for this errand any more")
    watch = Watch.of(row)
    errand = ERRAND.validate_json(row["errand"])
    # In place of the job, which an older executor then refuses.
    work.job = {"type": work.job["type"], "errand": errand.kind, **errand.model_dump(mode="json")}
    if isinstance(errand, TendSlot):
        if errand.drop and watch.is_restored:
            raise TemplateError("its drop was begun before the backup that has been restored")
        source = Rendered(**orjson.loads(vault.open(row["sealed"], SEALED, watch.id)))
        work.connections[SLOT_SOURCE] = source.connection
        work.hidden += source.hidden
        return
    if errand.agency and errand.path.startswith(S3):
        agency, hidden = await render_named(
            db, versions, watch.workspace_id, Connection, errand.agency, scope_for
        )
        work.agency, work.connections[errand.agency] = errand.agency, to_body(agency)
        work.hidden += hidden
    await add_covering(db, versions, work, [errand.path], scope_for)
